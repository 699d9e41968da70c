/* Files and folders that hold many named tensors. */
#include "base/diagnostic.h"
#include "base/text.h"
#include "cli/read_inputs.h"
#include "io/encoding.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/npz.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES_LISTED = 12 };

/* What a file is read for. */
typedef struct {
    Context *cx;
    const Inputs *inputs;
    const char *prefix; /* of the names in it */
    const char *tensor; /* the argument that takes its only entry, or NULL */
    Strings overridden;
} Purpose;

/* A file may hold much else, which is only named. */
static bool is_of_use(const Inputs *inputs, const char *name) {
    return find_argument(inputs, name) || is_derivative_name(name);
}

/* Whether it is a bare JSON list, or what numpy.savez calls an array that has no name. */
static bool is_nameless(const char *name) {
    return !*name || strcmp(name, "arr_0") == 0;
}

static const char *input_name(const Purpose *purpose, const char *name, int entry_count) {
    const Leaves *arguments = &purpose->inputs->arguments;
    if (entry_count == 1 && purpose->tensor) return purpose->tensor;
    if (entry_count == 1 && is_nameless(name) && arguments->count == 1 && !*purpose->prefix)
        return arguments->items[0].path;
    /* A cotangent may be a struct or a tensor. */
    if (entry_count == 1 && is_nameless(name) && *purpose->prefix)
        return copy_string(purpose->cx, purpose->prefix, strlen(purpose->prefix) - 1);
    return format(purpose->cx, "%s%s", purpose->prefix, name);
}

static bool is_wanted(const void *state, const char *name, int entry_count) {
    const Purpose *purpose = state;
    name = input_name(purpose, name, entry_count);
    if (is_listed(purpose->overridden, name)) return false;
    return purpose->tensor ? strcmp(name, purpose->tensor) == 0 : is_of_use(purpose->inputs, name);
}

static NamedArrays read_entries(const Purpose *purpose, DataFile file) {
    Context *cx = purpose->cx;
    EntryFilter selection = {is_wanted, purpose, purpose->inputs->missing};
    NamedArrays entries = file.format == FORMAT_NPZ
                              ? select_npz(cx, file.path, file.bytes, &selection)
                              : select_json(cx, file.path, file.bytes, &selection);
    FOR_EACH_INDEXED(entry_index, entry, entries) {
        const char *name = input_name(purpose, entry.name, entries.count);
        if (entries.count == 1 && is_nameless(name) && !entry.array.data)
            fail_at(cx, NOWHERE,
                    "'%s' holds one tensor with no name\nhelp: give it to an argument, as NAME=%s",
                    file.path, file.spelling);
        entries.items[entry_index].name = name;
    }
    return entries;
}

static const char *names_text(Context *cx, NamedArrays entries) {
    Strings names = {0};
    FOR_EACH_INDEXED(entry_index, entry, entries)
        if (entry_index <= NAMES_LISTED)
            PUSH(cx, names,
                 entry_index < NAMES_LISTED ? format(cx, "'%s'", printable(cx, entry.name))
                                            : "...");
    return names.count ? join(cx, names, ", ") : "nothing";
}

static int is_npy_entry(const struct dirent *entry) {
    return entry->d_name[0] != '.' && has_extension(entry->d_name, ".npy");
}

static void read_folder(Context *cx, Inputs *inputs, const char *folder, const char *prefix) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_npy_entry, alphasort);
    if (count < 0) fail_at(cx, NOWHERE, "cannot read '%s': %s", folder, strerror(errno));
    context_defer(cx, free, entries);
    for (int i = 0; i < count; i++) context_defer(cx, free, entries[i]);
    if (count == 0) fail_at(cx, NOWHERE, "the folder '%s' holds no .npy file", folder);

    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        GivenInput given = {
            .name = format(cx, "%s%.*s", prefix, (int)strlen(file) - 4, file),
            .path = format(cx, "%s%s%s", folder, has_extension(folder, "/") ? "" : "/", file),
            .provenance = FROM_FOLDER};
        if (is_of_use(inputs, given.name)) given.array = read_npy(cx, NOWHERE, given.path);
        give(cx, inputs, given);
    }
}

void read_collection(Context *cx, Inputs *inputs, const char *path, const char *name) {
    const char *prefix = name ? format(cx, "%s.", name) : "";
    if (is_folder(path)) {
        read_folder(cx, inputs, path, prefix);
        return;
    }
    if (has_extension(path, ".npy") || is_table_path(path))
        fail_at(cx, NOWHERE,
                "--inputs takes a .json, a .npz or a folder, not '%s'\nhelp: write %s%s", path,
                is_table_path(path) ? "--data " : "NAME=", path);
    DataFile file = read_data_file(cx, inputs, path);
    NamedArrays entries = read_entries(&(Purpose){cx, inputs, prefix, NULL, {0}}, file);
    FOR_EACH(entry, entries)
        give(cx, inputs,
             (GivenInput){.name = entry.name,
                          .array = entry.array,
                          .path = file.path,
                          .provenance = FROM_COLLECTION});
}

Array read_one_entry(Context *cx, const Inputs *inputs, const char *name, DataFile file) {
    NamedArrays entries = read_entries(&(Purpose){cx, inputs, "", name, {0}}, file);
    FOR_EACH(entry, entries)
        if (entry.array.data) return entry.array;
    fail_at(cx, NOWHERE, "input '%s' is one tensor, but '%s' holds %s\nhelp: write --inputs %s",
            name, file.path, names_text(cx, entries), file.spelling);
}

void read_records(Context *cx, Inputs *inputs, DataFile file, Strings overridden) {
    NamedArrays entries = read_entries(&(Purpose){cx, inputs, "", NULL, overridden}, file);
    PUSH(cx, inputs->notes, format(cx, "'%s' holds %s", file.path, names_text(cx, entries)));
    bool names_any = false;
    FOR_EACH(entry, entries) {
        if (!find_argument(inputs, entry.name)) continue;
        names_any = true;
        if (!entry.array.data) continue;
        give(cx, inputs,
             (GivenInput){.name = entry.name,
                          .array = entry.array,
                          .path = file.path,
                          .provenance = FROM_COLLECTION});
    }
    if (!names_any) refuse_unrelated_data(cx, inputs, file.path);
}
