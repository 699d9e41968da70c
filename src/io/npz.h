/* NumPy's .npz: a zip archive of .npy files. */
#ifndef GRADC_IO_NPZ_H
#define GRADC_IO_NPZ_H

#include "io/collection.h"
#include "io/file.h"

/* Its contents, unpacked, count against the limit on data files. */
NamedArrays select_npz(Context *cx, const char *path, Bytes bytes, const EntryFilter *selection);

/* An archive of those files, stored as they are and with no date. */
Bytes encode_zip(Context *cx, const OutputFile *members, int count);

#endif
