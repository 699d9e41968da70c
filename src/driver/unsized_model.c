#include "driver/unsized_model.h"

#include "base/text.h"

#include <string.h>

Outline *read_outline(Context *cx, const char *path, const ElabOptions *options,
                      const char *export_name) {
    Outline *outline = NEW(cx, Outline);
    *outline = (Outline){read_source(cx, NOWHERE, path), *options};
    /* The list is shared with the caller, so it must move before it grows. */
    outline->options.defines.capacity = options->defines.count;
    Strings names = export_names(cx, outline->source, &outline->options);
    outline->options.only_export = names.items[choose_export(cx, path, names, export_name)];
    return outline;
}

const char *outline_name(const Outline *outline) {
    return outline->options.only_export;
}

Leaves outline_arguments(Context *cx, const Outline *outline) {
    return argument_leaves(cx, outline->source, &outline->options);
}

void settle_sizes(Context *cx, Outline *outline, Leaves given) {
    infer_sizes(cx, outline->source, &outline->options, given);
}

NamedArrays evaluate_input(Context *cx, const Outline *outline, const char *name,
                           const char *text) {
    const Source *source = new_source(cx, format(cx, "<input %s>", name), text, strlen(text));
    NamedArrays leaves = evaluate_text(cx, outline->source, source, &outline->options);
    for (int i = 0; i < leaves.count; i++)
        leaves.items[i].name = format(cx, "%s%s", name, leaves.items[i].name);
    return leaves;
}

Program *load_outline(Context *cx, const Outline *outline) {
    return elaborate(cx, outline->source, &outline->options);
}

typedef struct {
    Outline outline;
    Leaves leaves;
} PortSearch;

static void add_leaves(Context *cx, Leaves *leaves, Ports ports) {
    FOR_EACH(port, ports) {
        Leaves of_port = port_leaves(cx, &port);
        FOR_EACH(leaf, of_port) PUSH(cx, *leaves, leaf);
    }
}

static void find_ports(Context *cx, void *state) {
    PortSearch *search = state;
    search->leaves = outline_arguments(cx, &search->outline);
    add_leaves(cx, &search->leaves, load_outline(cx, &search->outline)->exports.items[0]->results);
}

static void release_scratch(void *scratch) {
    context_release(scratch);
}

/* What is wrong with the rest of the model is of no concern here, so it is reported elsewhere. */
static Context *new_scratch(Context *cx) {
    Context *scratch = NEW(cx, Context);
    context_defer(cx, release_scratch, scratch);
    return scratch;
}

typedef struct {
    Outline outline;
    SessionNames names;
} NameSearch;

static void find_names(Context *cx, void *state) {
    NameSearch *search = state;
    Pieces model = {&search->outline.source, 1, 1};
    search->names = session_names(cx, model, &search->outline.options);
}

SessionNames outline_consts(Context *cx, const Outline *outline) {
    NameSearch search = {*outline, {0}};
    (void)context_try(new_scratch(cx), find_names, &search);
    SessionNames consts = {0};
    FOR_EACH(name, search.names)
        if (strcmp(name.kind, "const") == 0) PUSH(cx, consts, name);
    return consts;
}

Strings all_port_paths(Context *cx, const Outline *outline) {
    Context *scratch = new_scratch(cx);
    Strings paths = {0};
    Strings names = export_names(cx, outline->source, &outline->options);
    FOR_EACH(name, names) {
        PortSearch search = {*outline, {0}};
        search.outline.options.only_export = name;
        (void)context_try(scratch, find_ports, &search);
        FOR_EACH(leaf, search.leaves) PUSH(cx, paths, leaf.path);
    }
    return paths;
}
