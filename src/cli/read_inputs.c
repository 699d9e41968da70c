#include "cli/read_inputs.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/csv.h"
#include "io/encoding.h"
#include "io/formats.h"
#include "io/npy.h"
#include "io/numeral.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { HEADINGS_LISTED = 12 };

void give(Context *cx, Inputs *inputs, GivenInput value) {
    GivenInput *given = name_get(&inputs->by_name, value.name);
    if (!given) {
        given = NEW(cx, GivenInput);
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

bool is_settled(Type type) {
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] < 0) return false;
    return true;
}

bool is_derivative_name(const char *name) {
    return strncmp(name, "d_", 2) == 0;
}

bool is_field_of(const char *path, const char *name) {
    return strncmp(path, name, strlen(name)) == 0 && path[strlen(name)] == '.';
}

const Leaf *first_field(const Inputs *inputs, const char *name) {
    FOR_EACH_INDEXED(argument_index, argument, inputs->arguments)
        if (is_field_of(argument.path, name)) return &inputs->arguments.items[argument_index];
    return NULL;
}

bool is_table_path(const char *path) {
    static const char *const EXTENSIONS[] = {".csv", ".tsv", ".txt", ".dat"};
    for (int i = 0; i < COUNT_OF(EXTENSIONS); i++)
        if (has_extension(path, EXTENSIONS[i])) return true;
    return false;
}

static bool is_collection_path(const char *path) {
    return has_extension(path, ".npz") || has_extension(path, ".json");
}

static bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0;
}

/* Whether it opens as an object or a list does, and not as a title such as "[Log]". */
static bool looks_like_json(Bytes bytes) {
    const char *text = bytes.data + strspn(bytes.data, " \t\r\n");
    if (*text != '{' && *text != '[') return false;
    text += 1 + strspn(text + 1, " \t\r\n");
    return strchr("\"[]{}-0123456789", *text) || strncmp(text, "NaN", 3) == 0;
}

/* A pipe has no extension to go by. */
static DataFormat format_of(const char *path, Bytes bytes) {
    if (has_extension(path, ".json")) return FORMAT_JSON;
    if (has_extension(path, ".npz")) return FORMAT_NPZ;
    if (has_extension(path, ".npy")) return FORMAT_NPY;
    if (strchr(basename(path), '.')) return FORMAT_OTHER;
    if (starts_with(bytes, NPY_MAGIC)) return FORMAT_NPY;
    if (starts_with(bytes, ZIP_MAGIC)) return FORMAT_NPZ;
    return looks_like_json(bytes) ? FORMAT_JSON : FORMAT_OTHER;
}

DataFile read_data_file(Context *cx, Inputs *inputs, const char *path) {
    size_t limit = has_extension(path, ".json") ? LIMIT_JSON_BYTES : LIMIT_DATA_FILE_BYTES;
    DataFile file = {.path = path, .spelling = path};
    if (is_standard_input(path)) {
        if (inputs->has_read_standard_input)
            fail_at(cx, NOWHERE, "'-' is given twice, but standard input can be read only once");
        inputs->has_read_standard_input = true;
        file.path = STANDARD_INPUT;
        file.bytes = read_standard_input(cx, limit);
    } else {
        file.bytes = read_file(cx, NOWHERE, path, limit);
    }
    file.format = format_of(path, file.bytes);
    return file;
}

static const char *headings_text(Context *cx, const Table *table) {
    if (table->headings.count == 0) return format(cx, "'%s' has no header", table->path);
    Strings shown = {0};
    FOR_EACH_INDEXED(heading_index, heading, table->headings)
        if (heading_index <= HEADINGS_LISTED)
            PUSH(cx, shown,
                 heading_index < HEADINGS_LISTED ? format(cx, "'%s'", printable(cx, heading))
                                                 : "...");
    return format(cx, "the header of '%s', in row %d, has %s", table->path, table->header_line,
                  join(cx, shown, ", "));
}

static Table read_table_file(Context *cx, DataFile file, const TableQuery *query) {
    static const char *const WORKBOOKS[] = {".xlsx", ".xls", ".ods"};
    for (int i = 0; i < COUNT_OF(WORKBOOKS); i++)
        if (has_extension(file.path, WORKBOOKS[i])) refuse_binary(cx, file.path, file.bytes);
    return query_table(cx, file.path, file.bytes, query);
}

static Strings argument_names(Context *cx, const Inputs *inputs) {
    Strings names = {0};
    FOR_EACH(argument, inputs->arguments) PUSH(cx, names, argument.path);
    return names;
}

void refuse_unrelated_data(Context *cx, const Inputs *inputs, const char *path) {
    fail_at(cx, NOWHERE, "no column of '%s' is named for an argument of '%s' (%s)\nnote: %s", path,
            unsized_model_name(inputs->unsized_model), join(cx, argument_names(cx, inputs), ", "),
            LAST(inputs->notes));
}

/* Gives each of the `arguments` the column that has the name in its place among `headings`. */
static void bind_columns(Context *cx, Inputs *inputs, DataFile file, Leaves arguments,
                         Strings headings, Strings overridden, Provenance provenance) {
    Table table =
        read_table_file(cx, file, &(TableQuery){.names = headings, .missing = inputs->missing});
    PUSH(cx, inputs->notes, headings_text(cx, &table));

    VECTOR(TableColumn) columns = {0};
    Strings bound = {0};
    bool names_any = false;
    FOR_EACH_INDEXED(argument_index, argument, arguments) {
        int position = table.named_columns[argument_index];
        names_any |= position >= 0;
        if (position < 0 || is_listed(overridden, argument.path)) continue;
        PUSH(cx, columns, (TableColumn){.position = position, .dtype = argument.type.dtype});
        PUSH(cx, bound, argument.path);
    }
    if (!names_any) refuse_unrelated_data(cx, inputs, file.path);
    read_columns(cx, &table, columns.items, columns.count);
    FOR_EACH_INDEXED(name_index, name, bound)
        give(cx, inputs,
             (GivenInput){.name = name,
                          .array = columns.items[name_index].values,
                          .path = file.path,
                          .provenance = provenance,
                          .is_table = true});
}

void read_data(Context *cx, Inputs *inputs, const char *path, Strings overridden) {
    if (has_extension(path, ".npz") || has_extension(path, ".npy") || is_folder(path))
        fail_at(cx, NOWHERE, "--data takes a CSV or JSON file, not '%s'\nhelp: write %s%s", path,
                has_extension(path, ".npy") ? "NAME=" : "--inputs ", path);
    DataFile file = read_data_file(cx, inputs, path);
    if (file.format == FORMAT_JSON) {
        read_records(cx, inputs, file, overridden);
        return;
    }
    bind_columns(cx, inputs, file, inputs->arguments, argument_names(cx, inputs), overridden,
                 FROM_COLLECTION);
}

/* The columns are named for the fields. */
static void read_table_of_structs(Context *cx, Inputs *inputs, const char *name, const char *path) {
    Leaves fields = {0};
    Strings headings = {0};
    FOR_EACH(argument, inputs->arguments) {
        if (!is_field_of(argument.path, name)) continue;
        PUSH(cx, fields, argument);
        PUSH(cx, headings, argument.path + strlen(name) + 1);
    }
    bind_columns(cx, inputs, read_data_file(cx, inputs, path), fields, headings, (Strings){0},
                 FROM_OPERAND);
}

/* A vector is the column with its name, if there is one. */
static Array read_table(Context *cx, const Inputs *inputs, const char *name, DataFile file) {
    const Leaf *argument = find_argument(inputs, name);
    DType dtype = argument ? argument->type.dtype : F64;
    Strings names = {0};
    if (!argument || argument->type.rank <= 1) PUSH(cx, names, name);
    int64_t count = argument && is_settled(argument->type) ? element_count(argument->type) : 0;
    Table table = read_table_file(cx, file, &(TableQuery){names, inputs->missing, count});
    if (names.count == 0 || table.named_columns[0] < 0) return read_matrix(cx, &table, dtype);
    TableColumn column = {.position = table.named_columns[0], .dtype = dtype};
    read_columns(cx, &table, &column, 1);
    return column.values;
}

bool is_path(const char *value) {
    if (has_extension(value, ".npy") || is_table_path(value) || is_collection_path(value) ||
        is_standard_input(value))
        return true;
    /* 1/2, 0.5 and pi are expressions, whatever files there are. */
    const char *dot = strrchr(value, '.');
    if (dot && isalpha((unsigned char)dot[1]) && access(value, F_OK) == 0) return true;
    return value[0] == '/' || strncmp(value, "./", 2) == 0 || strncmp(value, "../", 3) == 0 ||
           (has_extension(value, "/") && is_folder(value));
}

/* Numbers that are only listed, as in x=1,2,3. */
static void refuse_bare_list(Context *cx, const char *name, const char *value) {
    int depth = 0;
    for (const char *at = value; *at && *at != '"' && *at != '#'; at++) {
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        if (*at != ',' || depth != 0) continue;
        bool may_be_decimal = evident_mark(value) == DECIMAL_COMMA;
        fail_at(cx, NOWHERE,
                "input '%s' has a comma outside brackets\nhelp: for a vector, write '%s=[%s]'%s",
                name, name, printable(cx, value),
                may_be_decimal ? "; for a fraction, use a point" : "");
    }
}

/* The operand that names a field most closely wins, whichever came first. */
static void fill_struct(Context *cx, Inputs *inputs, const char *name, Array scalar) {
    FOR_EACH(argument, inputs->arguments) {
        const GivenInput *earlier = name_get(&inputs->by_name, argument.path);
        if (!is_field_of(argument.path, name)) continue;
        if (earlier && earlier->provenance == FROM_OPERAND &&
            (!earlier->fills || strlen(earlier->fills) > strlen(name)))
            continue;
        give(
            cx, inputs,
            (GivenInput){
                .name = argument.path, .array = scalar, .provenance = FROM_OPERAND, .fills = name});
    }
}

static void read_expression(Context *cx, Inputs *inputs, const char *name, const char *text) {
    refuse_bare_list(cx, name, text);
    NamedArrays leaves = evaluate_input(cx, inputs->unsized_model, name, text);
    FOR_EACH(leaf, leaves)
        if (leaf.array.type.rank == 0 && first_field(inputs, leaf.name))
            fill_struct(cx, inputs, leaf.name, leaf.array);
        else
            give(cx, inputs,
                 (GivenInput){.name = leaf.name, .array = leaf.array, .provenance = FROM_OPERAND});
}

static void read_tensor_file(Context *cx, Inputs *inputs, const char *name, const char *path) {
    if (is_folder(path))
        fail_at(cx, NOWHERE,
                "input '%s' is one tensor, but '%s' is a folder\nhelp: write --inputs %s", name,
                path, path);
    DataFile file = read_data_file(cx, inputs, path);
    GivenInput given = {.name = name,
                        .path = file.path,
                        .provenance = FROM_OPERAND,
                        .is_table = file.format == FORMAT_OTHER};
    if (given.is_table)
        given.array = read_table(cx, inputs, name, file);
    else if (file.format == FORMAT_NPY)
        given.array = parse_npy(cx, NOWHERE, file.path, file.bytes);
    else
        given.array = read_one_entry(cx, inputs, name, file);
    give(cx, inputs, given);
}

void read_operand(Context *cx, Inputs *inputs, const char *name, const char *value) {
    if (!*value) fail_at(cx, NOWHERE, "input '%s' has nothing after its '='", name);
    bool may_hold_fields = is_collection_path(value) || is_folder(value) ||
                           (is_standard_input(value) && first_field(inputs, name));
    if (!is_path(value))
        read_expression(cx, inputs, name, value);
    else if (is_table_path(value) && first_field(inputs, name))
        read_table_of_structs(cx, inputs, name, value);
    else if (may_hold_fields && !find_argument(inputs, name))
        read_collection(cx, inputs, value, name);
    else
        read_tensor_file(cx, inputs, name, value);
}
