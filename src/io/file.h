/* Whole files, read at once and written all or nothing. */
#ifndef GRADC_IO_FILE_H
#define GRADC_IO_FILE_H

#include "base/source.h"

typedef struct {
    const char *data;
    size_t length;
} Bytes;

/* Pipes work too. A NUL follows the bytes. Fails at `at` if the file holds more than `limit`. */
Bytes read_file(Context *cx, Span at, const char *path, size_t limit);

#define STANDARD_INPUT "<stdin>"
Bytes read_standard_input(Context *cx, size_t limit);

typedef struct {
    const char *path;
    Bytes contents;
} OutputFile;

/* Every file is written in full beside its place before the first is moved there, so an error
 * leaves all the older files as they were, and a kill leaves none half-written. Signals wait, and
 * so does another process that moves files to the first one's folder. Missing folders are made. A
 * path that names a device or a pipe is written to directly. */
void write_files(Context *cx, const OutputFile *files, int count);

/* Fails now if write_files would, for want of a place or of permission. It changes nothing. */
void check_writable(Context *cx, const char *path);

/* "." for a bare name. */
const char *folder_of(Context *cx, const char *path);

bool is_folder(const char *path);

/* Whether `path` ends in `extension` (".npy"), in any case. */
bool has_extension(const char *path, const char *extension);

#endif
