#include "decompile/show.h"

#include "decompile/explicit_gradients.h"
#include "decompile/listing.h"
#include "driver/pipeline.h"

/* The optimiser is left out: its scalar code is for C compilers to read. */
static const Export *shown_export(Context *cx, const Export *loaded) {
    return explicit_export(
        cx, differentiate_export(cx, loaded, (DiffOptions){.spells_out_layers = true}));
}

static Exports shown_exports(Context *cx, Exports loaded) {
    Exports shown = {0};
    FOR_EACH(export, loaded) PUSH(cx, shown, shown_export(cx, export));
    return shown;
}

const char *show_source(Context *cx, const Program *program, Exports exports) {
    return source_listing(cx, program, shown_exports(cx, exports).items, exports.count);
}

const char *show_dot(Context *cx, Exports exports) {
    return dot_listing(cx, shown_exports(cx, exports).items, exports.count);
}

const char *show_formula(Context *cx, const Program *program, const Export *export) {
    return formula_listing(cx, program, shown_export(cx, with_free_variables(cx, export)));
}
