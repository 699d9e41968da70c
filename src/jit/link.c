#include "jit/link.h"

#include "io/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>

/* A path that neither dlopen searches for nor the compiler takes for a flag. */
static const char *existing_path(Context *cx, const char *path) {
    char *resolved = realpath(path, NULL);
    if (!resolved) fail_at(cx, NOWHERE, "cannot read '%s': %s", path, strerror(errno));
    context_defer(cx, free, resolved);
    return resolved;
}

static bool is_shared_library(const char *path) {
    return has_extension(path, ".so") || strstr(basename(path), ".so.");
}

void link_files(Context *cx, struct Linkage *linkage, Strings paths) {
    Strings objects = {0}, shared = {0};
    FOR_EACH(path, paths) {
        bool is_object = has_extension(path, ".c") || has_extension(path, ".o");
        if (!is_object && !is_shared_library(path))
            fail_at(cx, NOWHERE, "cannot link '%s', which is no .c, .o or .so file", path);
        const char *found = existing_path(cx, path);
        Strings *list = is_object ? &objects : &shared;
        PUSH(cx, *list, is_object && *path != '-' ? path : found);
    }
    FOR_EACH(path, shared) {
        void *library = open_library(cx, path);
        if (!library) fail_at(cx, NOWHERE, "cannot load %s", dlerror());
        PUSH(cx, linkage->libraries, library);
    }
    if (!objects.count) return;
    FOR_EACH(path, shared) PUSH(cx, objects, path);
    void *built = build_library(cx, objects);
    PUSH(cx, linkage->libraries, built);
}

bool has_import(const JitUnit *unit, const char *name) {
    FOR_EACH(import, unit->imports)
        if (strcmp(import.name, name) == 0) return true;
    return false;
}

JitImport resolve_import(Context *cx, const struct Linkage *linkage, const char *name, Span at) {
    void *libm = open_library(cx, LIBM_SO);
    const void *standard = libm ? dlsym(libm, name) : NULL;
    const void *own = linkage ? name_get(&linkage->defined, name) : NULL;
    /* A library also answers for libm, on which it depends. */
    for (int i = 0; linkage && (!own || own == standard) && i < linkage->libraries.count; i++)
        own = dlsym(linkage->libraries.items[i], name);
    if (!own && !standard)
        fail_at(cx, at, "the C function '%s' is not defined%s", name, linkage ? linkage->help : "");
    return (JitImport){name, own ? own : standard, .is_standard = !own || own == standard};
}
