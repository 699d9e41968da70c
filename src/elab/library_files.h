/* The files of runtime/lib. Each is parsed when one of its names is first wanted, so that a model
 * pays only for what it uses. A rule must therefore be in the file of its function. */
#ifndef GRADC_ELAB_LIBRARY_FILES_H
#define GRADC_ELAB_LIBRARY_FILES_H

#include "base/embedded.h"
#include "elab/elab.h"
#include "syntax/ast.h"

typedef struct {
    const EmbeddedFile *text;
    const AstFile *parsed; /* NULL so far */
} LibraryFile;

struct Library {
    Context *cx; /* holds what is parsed, for every module that shares the library */
    VECTOR(LibraryFile *) files;
    NameMap file_by_name;
};

const AstFile *parse_library_file(const Library *library, LibraryFile *file);

#endif
