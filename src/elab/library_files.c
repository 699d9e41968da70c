#include "elab/library_files.h"

#include "base/text.h"
#include "syntax/parse.h"

#include <ctype.h>
#include <string.h>

#define LIBRARY_FOLDER "runtime/lib/"

/* In the library, a declaration begins its line, and the lines within it are indented. */
static const char *declared_name(Context *cx, const char *line) {
    if (!islower((unsigned char)*line)) return NULL;
    const char *name = strchr(line, ' ') + 1;
    if (strncmp(name, "fn ", strlen("fn ")) == 0) name += strlen("fn ");
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_') end++;
    return copy_string(cx, name, (size_t)(end - name));
}

const Library *index_library(Context *cx) {
    Library *library = NEW(cx, Library);
    library->cx = cx;
    for (const EmbeddedFile *text = embedded_files; text->path; text++) {
        if (strncmp(text->path, LIBRARY_FOLDER, strlen(LIBRARY_FOLDER)) != 0) continue;
        LibraryFile *file = NEW(cx, LibraryFile);
        file->text = text;
        PUSH(cx, library->files, file);
        for (const char *line = text->text; *line; line += *line == '\n') {
            const char *name = declared_name(cx, line);
            if (name) name_put(cx, &library->file_by_name, name, file);
            line = strchrnul(line, '\n');
        }
    }
    return library;
}

const AstFile *parse_library_file(const Library *library, LibraryFile *file) {
    if (file->parsed) return file->parsed;
    const char *name = file->text->path + strlen(LIBRARY_FOLDER);
    const Source *source = new_source(library->cx, name, file->text->text, file->text->length);
    file->parsed = parse(library->cx, source, PARSE_LIBRARY);
    return file->parsed;
}
