#include "onnx/write_model.h"

#include "base/diagnostic.h"
#include "onnx/names.h"

#include <ctype.h>
#include <string.h>

/* In characters of an expression. Steps within one node stay together for longer, but not for so
 * long that they could nest deeper than the parser allows. */
enum { ALWAYS_FITS = 32, FITS_A_LINE = 72, FITS_A_NODE = 180, WIDTH = 100 };

/* What the writer works out for each GdCode. */
typedef struct {
    int uses;
    bool leaves_layer;    /* something outside its own layer uses it */
    Formula expression;   /* of its operands' variables and expressions */
    const char *variable; /* if it has one */
} CodeUsage;

typedef struct {
    Importer *im;
    Context *cx;
    CodeUsage *usage;
    NameSet library; /* what the code calls or reads, and so nothing may shadow */
    NameSet names;
    NameMap symbols; /* the const for each symbol */
    OnnxPorts inputs, results;
    bool needs_wrapper; /* an input must keep a name that shadows the library */
    const char *parameter, *weights_type, *start_function;
    Strings declarations, fields, starting_values;
    NameSet file_names;
    ImportedModel model;
} ModelWriter;

static CodeUsage *usage_of(const ModelWriter *w, const GdCode *code) {
    return &w->usage[code->index];
}

static const char *origin_of(const GdCode *code) {
    return code->name ? code->name : code->origin;
}

static bool in_same_layer(const ModelWriter *w, const GdCode *a, const GdCode *b) {
    const char *layer = layer_of(w->cx, origin_of(a));
    return *layer && strcmp(layer, layer_of(w->cx, origin_of(b))) == 0;
}

static size_t name_length(const char *text) {
    size_t length = 0;
    while (is_name_character(text[length])) length++;
    return length;
}

/* Notes every name in `text` but symbols, keywords of arguments and what is in quotes. */
static void note_library_names(ModelWriter *w, const char *text) {
    for (const char *at = text; *at && *at != '"';) {
        size_t length = name_length(at);
        bool is_symbol = at > text && at[-1] == SYMBOL_MARK, is_field = at > text && at[-1] == '.';
        if (length && !is_symbol && !is_field && strncmp(at + length, " = ", 3) != 0)
            take_name(w->cx, &w->library, copy_string(w->cx, at, length));
        at += length ? length : 1;
    }
}

static void find_usage(ModelWriter *w) {
    FOR_EACH(result, w->results) {
        CodeUsage *usage = usage_of(w, result.tensor->code);
        usage->uses++;
        usage->leaves_layer = true;
        note_library_names(w, tensor_type_text(w->cx, result.tensor));
    }
    for (int i = w->im->codes.count - 1; i >= 0; i--) {
        const GdCode *code = w->im->codes.items[i];
        if (!w->usage[i].uses) continue;
        if (code->kind != CODE_PART) note_library_names(w, code->pattern);
        FOR_EACH(operand, code->operands) {
            usage_of(w, operand)->uses++;
            usage_of(w, operand)->leaves_layer |= !in_same_layer(w, operand, code);
        }
    }
    take_name(w->cx, &w->library, "load");
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        take_name(w->cx, &w->library, dtypes[dtype].name);
}

static const char *free_name(ModelWriter *w, const char *wanted) {
    const char *name = take_unique_name(w->cx, &w->names, wanted);
    while (is_taken(&w->library, name)) name = take_unique_name(w->cx, &w->names, wanted);
    return name;
}

/* Callers know the inputs and results by name, so these have the first choice. */
static void name_ports(ModelWriter *w, OnnxPorts ports, const char *kind) {
    for (int i = 0; i < ports.count; i++) {
        const char *clean = clean_name(w->cx, ports.items[i].name);
        const char *name = take_unique_name(w->cx, &w->names, clean);
        if (name != clean)
            warn_at(w->cx, NOWHERE, "the %s '%s' is called %s, since the name %s is in use", kind,
                    printable(w->cx, ports.items[i].name), name, clean);
        ports.items[i].name = name;
    }
}

static void name_interface(ModelWriter *w) {
    name_ports(w, w->inputs, "input");
    name_ports(w, w->results, "result");
    take_name(w->cx, &w->names, "predict");
    FOR_EACH(symbol, w->im->symbols) name_put(w->cx, &w->symbols, symbol, free_name(w, symbol));
    w->parameter = free_name(w, "weights");
    w->weights_type = free_name(w, "Weights");
    w->start_function = free_name(w, "initial_weights");
    FOR_EACH(input, w->inputs) {
        bool shadows = is_taken(&w->library, input.name);
        w->needs_wrapper |= shadows;
        usage_of(w, input.tensor->code)->variable = shadows ? free_name(w, input.name) : input.name;
    }
    FOR_EACH(result, w->results) {
        const GdCode *code = result.tensor->code;
        bool is_computed = code->kind == CODE_EXPRESSION || code->kind == CODE_PART;
        if (is_computed && !usage_of(w, code)->variable)
            usage_of(w, code)->variable =
                is_taken(&w->library, result.name) ? free_name(w, result.name) : result.name;
    }
}

/* Some file systems ignore case. */
static const char *file_name_for(ModelWriter *w, const char *name) {
    char *lower = duplicate(w->cx, name, strlen(name) + 1, 1);
    for (char *at = lower; *at; at++) *at = (char)tolower((unsigned char)*at);
    const char *unique = take_unique_name(w->cx, &w->file_names, lower);
    return format(w->cx, "%s%s", name, unique + strlen(lower));
}

static void declare_weight(ModelWriter *w, const GdCode *code) {
    Context *cx = w->cx;
    const char *name = free_name(w, short_name(cx, origin_of(code)));
    const char *file = file_name_for(w, name), *type = type_text(cx, code->array.type), *path;
    if (code->is_trained) {
        /* `run --inputs` finds a field by the name of its file. */
        if (strcmp(file, name) != 0) name = free_name(w, file);
        usage_of(w, code)->variable = format(cx, "%s.%s", w->parameter, name);
        path = format(cx, "%s/%s.%s.npy", w->model.start_folder, w->parameter, name);
        PUSH(cx, w->model.trained, name);
        PUSH(cx, w->fields, format(cx, "    %s: %s,\n", name, type));
        PUSH(cx, w->starting_values, format(cx, "    %s = load(\"%s\"),\n", name, path));
    } else {
        usage_of(w, code)->variable = name;
        path = format(cx, "%s.%s.npy", w->im->options->stem, file);
        PUSH(cx, w->declarations, format(cx, "const %s = load(\"%s\")  # %s\n", name, path, type));
    }
    PUSH(cx, w->model.weights, (NamedArray){path, code->array});
}

/* What a layer gives to others is named after the layer, and a step within it after the step. */
static const char *variable_for(ModelWriter *w, const GdCode *code) {
    const char *origin = origin_of(code), *layer = layer_of(w->cx, origin);
    bool is_layers_own = *layer && (code->kind == CODE_PART || usage_of(w, code)->leaves_layer);
    const char *step = origin + strlen(layer_of(w->cx, layer));
    const char *name = short_name(w->cx, is_layers_own ? layer : step);
    if (code->kind == CODE_PART) return free_name(w, format(w->cx, "%s_%s", name, code->pattern));
    return free_name(w, code->name ? name : format(w->cx, "%s_part", name));
}

static bool fits_within(const ModelWriter *w, const GdCode *operand, const GdCode *user,
                        size_t used) {
    const CodeUsage *usage = usage_of(w, operand);
    if (operand->kind == CODE_LITERAL) return true;
    if (operand->kind == CODE_PART || usage->uses > 1) return false;
    size_t length = strlen(usage->expression.text);
    if (!operand->name) return used + length <= FITS_A_NODE;
    if (!operand->is_inline && !in_same_layer(w, operand, user)) return false;
    return used + length <= FITS_A_LINE || (operand->is_inline && length <= ALWAYS_FITS);
}

static Formula filled_pattern(Context *cx, const GdCode *code, const Formula *operands) {
    Text text = {0};
    const char *rest = code->pattern;
    for (int i = 0; i < code->operands.count; i++) {
        const char *hole = strchr(rest, '#');
        bool has_suffix = hole[1] == '[' || hole[1] == '.';
        text_append(cx, &text, rest, (size_t)(hole - rest));
        text_printf(cx, &text, "%s",
                    text_at_level(cx, operands[i], has_suffix ? LEVEL_ATOM : LEVEL_OR));
        rest = hole + 1;
    }
    return (Formula){format(cx, "%s%s", text_string(&text), rest), .level = code->level};
}

static void write_expression(ModelWriter *w, const GdCode *code) {
    Context *cx = w->cx;
    Formula *operands = NEW_ARRAY(cx, Formula, code->operands.count);
    size_t used = strlen(code->pattern);
    FOR_EACH_INDEXED(i, operand, code->operands) {
        CodeUsage *usage = usage_of(w, operand);
        if (!usage->variable && !fits_within(w, operand, code, used))
            usage->variable = variable_for(w, operand);
        operands[i] = usage->variable ? atom(usage->variable, (Type){0}) : usage->expression;
        used += strlen(operands[i].text);
    }
    usage_of(w, code)->expression = !code->symbol ? filled_pattern(cx, code, operands)
                                    : code->operands.count == 1
                                        ? prefixed(cx, code->symbol, operands[0])
                                        : infix(cx, operands[0], code->symbol, operands[1]);
}

/* The left side of the statement for `code`, or NULL if it has none. */
static const char *target_of(const ModelWriter *w, const GdCode *code) {
    const CodeUsage *usage = usage_of(w, code);
    if (!usage->expression.text) return NULL;
    if (code->parts.count == 0) return usage->variable;
    Strings targets = {0};
    FOR_EACH(part, code->parts)
        PUSH(w->cx, targets, usage_of(w, part)->uses ? usage_of(w, part)->variable : "_");
    return join(w->cx, targets, ", ");
}

static const char *body_text(ModelWriter *w) {
    FOR_EACH(code, w->im->codes)
        if (code->kind == CODE_WEIGHT && usage_of(w, code)->uses) declare_weight(w, code);
    FOR_EACH(code, w->im->codes)
        if ((code->kind == CODE_EXPRESSION || code->kind == CODE_LITERAL) &&
            usage_of(w, code)->uses)
            write_expression(w, code);

    Text body = {0};
    FOR_EACH(code, w->im->codes) {
        const char *target = target_of(w, code);
        if (target)
            text_printf(w->cx, &body, "    %s = %s\n", target, usage_of(w, code)->expression.text);
    }
    Strings returned = {0};
    FOR_EACH(result, w->results) {
        const CodeUsage *usage = usage_of(w, result.tensor->code);
        PUSH(w->cx, returned, usage->variable ? usage->variable : usage->expression.text);
    }
    return format(w->cx, "{\n%s    return %s\n}\n", text_string(&body),
                  join(w->cx, returned, ", "));
}

static void add_typed_names(ModelWriter *w, Strings *list, OnnxPorts ports) {
    FOR_EACH(port, ports)
        PUSH(w->cx, *list,
             format(w->cx, "%s: %s", port.name, tensor_type_text(w->cx, port.tensor)));
}

static const char *signature_text(ModelWriter *w) {
    Context *cx = w->cx;
    Strings arguments = {0}, results = {0};
    if (w->fields.count)
        PUSH(cx, arguments, format(cx, "param %s: %s", w->parameter, w->weights_type));
    add_typed_names(w, &arguments, w->inputs);
    add_typed_names(w, &results, w->results);
    const char *tail = format(cx, ") -> (%s)", join(cx, results, ", "));
    const char *line = format(cx, "export fn predict(%s%s", join(cx, arguments, ", "), tail);
    if (strlen(line) <= WIDTH || arguments.count == 0) return line;
    return format(cx, "export fn predict(\n    %s,\n%s", join(cx, arguments, ",\n    "), tail);
}

static const char *predict_text(ModelWriter *w, const char *body) {
    Context *cx = w->cx;
    if (!w->needs_wrapper) return format(cx, "%s %s", signature_text(w), body);
    Strings outer = {0}, inner = {0};
    if (w->fields.count) {
        PUSH(cx, outer, w->parameter);
        PUSH(cx, inner, w->parameter);
    }
    FOR_EACH(input, w->inputs) {
        PUSH(cx, outer, input.name);
        PUSH(cx, inner, usage_of(w, input.tensor->code)->variable);
    }
    const char *name = free_name(w, "network");
    return format(cx,
                  "fn %s(%s) %s\n# An argument's name hides a function that the network needs.\n"
                  "%s =\n    %s(%s)\n",
                  name, join(cx, inner, ", "), body, signature_text(w), name,
                  join(cx, outer, ", "));
}

static const char *with_symbols_named(ModelWriter *w, const char *marked) {
    Text text = {0};
    for (const char *mark; (mark = strchr(marked, SYMBOL_MARK));) {
        size_t length = name_length(mark + 1);
        const char *name = name_get(&w->symbols, copy_string(w->cx, mark + 1, length));
        text_append(w->cx, &text, marked, (size_t)(mark - marked));
        text_printf(w->cx, &text, "%s", name);
        marked = mark + 1 + length;
    }
    text_printf(w->cx, &text, "%s", marked);
    return text_string(&text);
}

/* Weights that were saved as the struct of an earlier import must still fit it. So where that has
 * the same fields, they keep its order. */
static const char *fields_text(const ModelWriter *w) {
    const char *opening = format(w->cx, "struct %s {", w->weights_type);
    const char *earlier = strstr(or_empty(w->im->options->earlier), opening);
    NameMap unplaced = {0};
    FOR_EACH(field, w->fields) name_put(w->cx, &unplaced, field, field);
    Strings kept = {0};
    for (const char *line = or_empty(earlier); (line = strchr(line, '\n')) && *++line != '}';) {
        const char *field = format(w->cx, "%.*s\n", (int)strcspn(line, "\r\n"), line);
        if (name_get(&unplaced, field)) PUSH(w->cx, kept, field);
        name_put(w->cx, &unplaced, field, NULL);
    }
    return join(w->cx, kept.count == w->fields.count ? kept : w->fields, "");
}

static const char *file_text(ModelWriter *w, const char *predict) {
    Context *cx = w->cx;
    Text file = {0};
    text_printf(cx, &file, "# Imported from %s.\n\n", w->im->format);
    if (w->im->symbols.count) text_printf(cx, &file, "# Set these sizes here or with -D.\n");
    FOR_EACH(symbol, w->im->symbols)
        text_printf(cx, &file, "const %s = 1\n", (const char *)name_get(&w->symbols, symbol));
    if (w->im->symbols.count) text_printf(cx, &file, "\n");
    if (w->declarations.count) text_printf(cx, &file, "%s\n", join(cx, w->declarations, ""));
    if (w->fields.count)
        text_printf(cx, &file, "struct %s {\n%s}\n\n", w->weights_type, fields_text(w));
    text_printf(cx, &file, "%s", with_symbols_named(w, predict));
    if (w->fields.count)
        text_printf(cx, &file,
                    "\n# The values that the trained weights had in the imported model.\n"
                    "export fn %s() -> (%s: %s) = %s(\n%s)\n",
                    w->start_function, w->parameter, w->weights_type, w->weights_type,
                    join(cx, w->starting_values, ""));
    return text_string(&file);
}

ImportedModel write_model(Importer *im, OnnxPorts inputs, OnnxPorts results) {
    ModelWriter w = {.im = im, .cx = im->cx, .inputs = inputs, .results = results};
    w.usage = NEW_ARRAY(w.cx, CodeUsage, im->codes.count);
    w.model.start_folder = format(w.cx, "%s.start", im->options->stem);
    find_usage(&w);
    name_interface(&w);
    const char *body = body_text(&w);
    if (im->options->train.count && w.fields.count == 0)
        fail_at(w.cx, NOWHERE, "no result of %s depends on the weights that --train matches",
                im->options->path);
    w.model.source = file_text(&w, predict_text(&w, body));
    return w.model;
}
