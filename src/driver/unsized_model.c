#include "driver/unsized_model.h"

#include "base/text.h"
#include "driver/pipeline.h"
#include "graph/instrument.h"

#include <string.h>

UnsizedModel *read_unsized_model(Context *cx, const char *path, const ElabOptions *options,
                                 const char *export_name) {
    UnsizedModel *unsized_model = NEW(cx, UnsizedModel);
    *unsized_model = (UnsizedModel){read_source(cx, NOWHERE, path), *options};
    /* The list is shared with the caller, so it must move before it grows. */
    unsized_model->options.defines.capacity = options->defines.count;
    Strings names = export_names(cx, unsized_model->source, &unsized_model->options);
    unsized_model->options.only_export = names.items[choose_export(cx, path, names, export_name)];
    return unsized_model;
}

const char *unsized_model_name(const UnsizedModel *unsized_model) {
    return unsized_model->options.only_export;
}

Leaves unsized_model_arguments(Context *cx, const UnsizedModel *unsized_model) {
    return argument_leaves(cx, unsized_model->source, &unsized_model->options);
}

void infer_model_sizes(Context *cx, UnsizedModel *unsized_model, Leaves given) {
    infer_sizes(cx, unsized_model->source, &unsized_model->options, given);
}

NamedArrays evaluate_input(Context *cx, const UnsizedModel *unsized_model, const char *name,
                           const char *text) {
    const Source *source = new_source(cx, format(cx, "<input %s>", name), text, strlen(text));
    NamedArrays leaves = evaluate_text(cx, unsized_model->source, source, &unsized_model->options);
    for (int i = 0; i < leaves.count; i++)
        leaves.items[i].name = format(cx, "%s%s", name, leaves.items[i].name);
    return leaves;
}

Program *load_unsized_model(Context *cx, const UnsizedModel *unsized_model) {
    return load_source(cx, unsized_model->source, &unsized_model->options);
}

typedef struct {
    UnsizedModel unsized_model;
    Leaves leaves;
} PortSearch;

static void find_ports(Context *cx, void *state) {
    PortSearch *search = state;
    search->leaves = unsized_model_arguments(cx, &search->unsized_model);
    Leaves results = leaves_of_ports(
        cx, load_unsized_model(cx, &search->unsized_model)->exports.items[0]->results);
    FOR_EACH(leaf, results) PUSH(cx, search->leaves, leaf);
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
    UnsizedModel unsized_model;
    SessionNames names;
} NameSearch;

static void find_names(Context *cx, void *state) {
    NameSearch *search = state;
    Pieces model = {&search->unsized_model.source, 1, 1};
    search->names = session_names(cx, model, &search->unsized_model.options);
}

SessionNames unsized_model_consts(Context *cx, const UnsizedModel *unsized_model) {
    NameSearch search = {*unsized_model, {0}};
    (void)context_try(new_scratch(cx), find_names, &search);
    SessionNames consts = {0};
    FOR_EACH(name, search.names)
        if (strcmp(name.kind, "const") == 0) PUSH(cx, consts, name);
    return consts;
}

Strings all_port_paths(Context *cx, const UnsizedModel *unsized_model) {
    Context *scratch = new_scratch(cx);
    Strings paths = {0};
    Strings names = export_names(cx, unsized_model->source, &unsized_model->options);
    FOR_EACH(name, names) {
        PortSearch search = {*unsized_model, {0}};
        search.unsized_model.options.only_export = name;
        (void)context_try(scratch, find_ports, &search);
        FOR_EACH(leaf, search.leaves) PUSH(cx, paths, leaf.path);
    }
    return paths;
}
