#include "cli/given.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/csv.h"
#include "io/encoding.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/npz.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEADINGS_LISTED = 12 };

static void give(Context *cx, Inputs *inputs, Given value) {
    Given *given = name_get(&inputs->by_name, value.name);
    if (!given) {
        given = NEW(cx, Given);
        name_put(cx, &inputs->by_name, value.name, given);
        PUSH(cx, inputs->values, given);
    }
    *given = value;
}

const Leaf *find_argument(const Inputs *inputs, const char *name) {
    for (int i = 0; i < inputs->arguments.count; i++)
        if (strcmp(inputs->arguments.items[i].path, name) == 0) return &inputs->arguments.items[i];
    return NULL;
}

static Bytes read_data_file(Context *cx, const char *path) {
    return read_file(cx, NOWHERE, path, LIMIT_DATA_FILE_BYTES);
}

static bool is_table_path(const char *path) {
    static const char *const EXTENSIONS[] = {".csv", ".tsv", ".txt", ".dat"};
    for (int i = 0; i < COUNT_OF(EXTENSIONS); i++)
        if (has_extension(path, EXTENSIONS[i])) return true;
    return false;
}

static bool is_collection_path(const char *path) {
    return has_extension(path, ".npz") || has_extension(path, ".json");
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
        Given given = {
            .name = format(cx, "%s%.*s", prefix, (int)strlen(file) - 4, file),
            .path = format(cx, "%s%s%s", folder, has_extension(folder, "/") ? "" : "/", file),
            .provenance = FROM_FOLDER};
        /* A folder may hold much else, which is only named. */
        if (find_argument(inputs, given.name) || strncmp(given.name, "d_", 2) == 0)
            given.array = read_npy(cx, NOWHERE, given.path);
        give(cx, inputs, given);
    }
}

static void read_prefixed(Context *cx, Inputs *inputs, const char *path, const char *prefix) {
    if (is_folder(path)) {
        read_folder(cx, inputs, path, prefix);
        return;
    }
    if (has_extension(path, ".npy") || is_table_path(path))
        fail_at(cx, NOWHERE,
                "--inputs takes a .json, a .npz or a folder, not '%s'\nhelp: write %s%s", path,
                is_table_path(path) ? "--data " : "NAME=", path);
    NamedArrays arrays = has_extension(path, ".npz")
                             ? parse_npz(cx, path, read_data_file(cx, path))
                             : parse_json(cx, path, read_file(cx, NOWHERE, path, LIMIT_JSON_BYTES));
    FOR_EACH(entry, arrays)
        give(cx, inputs,
             (Given){format(cx, "%s%s", prefix, entry.name), entry.array, path, FROM_COLLECTION,
                     false});
}

void read_collection(Context *cx, Inputs *inputs, const char *path) {
    read_prefixed(cx, inputs, path, "");
}

static const char *headings_text(Context *cx, const Table *table) {
    if (table->headings.count == 0) return format(cx, "'%s' has no header", table->path);
    Strings shown = {0};
    FOR_EACH(heading, table->headings)
        if (heading_at <= HEADINGS_LISTED)
            PUSH(cx, shown,
                 heading_at < HEADINGS_LISTED ? format(cx, "'%s'", printable(cx, heading)) : "...");
    return format(cx, "the header of '%s', in row %d, has %s", table->path, table->header_line,
                  join(cx, shown, ", "));
}

static bool contains(Strings strings, const char *wanted) {
    FOR_EACH(string, strings)
        if (strcmp(string, wanted) == 0) return true;
    return false;
}

static Table read_table_file(Context *cx, const char *path, Strings names) {
    static const char *const WORKBOOKS[] = {".xlsx", ".xls", ".ods"};
    for (int i = 0; i < COUNT_OF(WORKBOOKS); i++)
        if (has_extension(path, WORKBOOKS[i]))
            fail_at(cx, NOWHERE, "'%s' is a workbook\nhelp: save its sheet as CSV", path);
    return find_table(cx, path, read_data_file(cx, path), names);
}

void read_data(Context *cx, Inputs *inputs, const char *path, Strings overridden) {
    if (is_collection_path(path) || has_extension(path, ".npy") || is_folder(path))
        fail_at(cx, NOWHERE, "--data takes a CSV file, not '%s'\nhelp: write %s%s", path,
                has_extension(path, ".npy") ? "NAME=" : "--inputs ", path);
    Strings names = {0};
    FOR_EACH(argument, inputs->arguments) PUSH(cx, names, argument.path);
    Table table = read_table_file(cx, path, names);
    PUSH(cx, inputs->notes, headings_text(cx, &table));

    VECTOR(TableColumn) columns = {0};
    Strings bound = {0};
    bool names_any = false;
    FOR_EACH(argument, inputs->arguments) {
        int position = table.named_columns[argument_at];
        names_any |= position >= 0;
        if (position < 0 || contains(overridden, argument.path)) continue;
        PUSH(cx, columns, (TableColumn){.position = position, .dtype = argument.type.dtype});
        PUSH(cx, bound, argument.path);
    }
    if (!names_any)
        fail_at(cx, NOWHERE, "no column of '%s' is named for an argument of '%s' (%s)\nnote: %s",
                path, outline_name(inputs->outline), join(cx, names, ", "), LAST(inputs->notes));
    read_columns(cx, &table, columns.items, columns.count);
    FOR_EACH(name, bound)
        give(cx, inputs, (Given){name, columns.items[name_at].values, path, FROM_COLLECTION, true});
}

/* A vector is the column with its name, if there is one. */
static Array read_table(Context *cx, const Inputs *inputs, const char *name, const char *path) {
    const Leaf *argument = find_argument(inputs, name);
    DType dtype = argument ? argument->type.dtype : F64;
    Strings names = {0};
    if (!argument || argument->type.rank <= 1) PUSH(cx, names, name);
    Table table = read_table_file(cx, path, names);
    if (names.count == 0 || table.named_columns[0] < 0) return read_matrix(cx, &table, dtype);
    TableColumn column = {.position = table.named_columns[0], .dtype = dtype};
    read_columns(cx, &table, &column, 1);
    return column.values;
}

bool is_path(const char *value) {
    if (has_extension(value, ".npy") || is_table_path(value) || is_collection_path(value))
        return true;
    /* 1/2, 0.5 and pi are expressions, whatever files there are. */
    const char *dot = strrchr(value, '.');
    if (dot && isalpha((unsigned char)dot[1]) && access(value, F_OK) == 0) return true;
    return value[0] == '/' || strncmp(value, "./", 2) == 0 || strncmp(value, "../", 3) == 0 ||
           (has_extension(value, "/") && is_folder(value));
}

void read_operand(Context *cx, Inputs *inputs, const char *name, const char *value) {
    if (!*value) fail_at(cx, NOWHERE, "input '%s' has nothing after its '='", name);
    Given given = {.name = name, .path = value, .provenance = FROM_OPERAND};
    if (!is_path(value)) {
        NamedArrays leaves = evaluate_input(cx, inputs->outline, name, value);
        FOR_EACH(leaf, leaves)
            give(cx, inputs, (Given){leaf.name, leaf.array, NULL, FROM_OPERAND, false});
    } else if (is_collection_path(value) || is_folder(value)) {
        if (find_argument(inputs, name))
            fail_at(cx, NOWHERE,
                    "input '%s' is one tensor, but '%s' holds named ones\n"
                    "help: write --inputs %s",
                    name, value, value);
        read_prefixed(cx, inputs, value, format(cx, "%s.", name));
    } else {
        given.is_table = !has_extension(value, ".npy");
        given.array =
            given.is_table ? read_table(cx, inputs, name, value) : read_npy(cx, NOWHERE, value);
        give(cx, inputs, given);
    }
}
