/* What a model declares, which can be told before its sizes are. */
#include "elab/exports.h"
#include "elab/model.h"

static ExportOutline outline_export(Context *cx, const Source *source, ElabOptions options,
                                    const Decl *decl) {
    ExportOutline outline = {.name = decl->name,
                             .comment = comment_above(cx, decl->head),
                             .declaration = copy_string(cx, source->text + decl->head.begin,
                                                        decl->head.end - decl->head.begin)};
    FOR_EACH(parameter, decl->parameters)
        PUSH(cx, outline.arguments, port_without_layout(cx, parameter));
    options.only_export = decl->name;
    outline.leaves = argument_leaves(cx, source, &options);
    return outline;
}

ModelOutline outline_model(Context *cx, const Source *source, const ElabOptions *options) {
    ElabOptions indexed = *options;
    if (!indexed.library) indexed.library = index_library(cx);
    ModelOutline outline = {.comment = opening_comment(cx, source)};
    Symbols exports = chosen_exports(open_model(cx, source, &indexed), source);
    FOR_EACH(export, exports)
        PUSH(cx, outline.exports, outline_export(cx, source, indexed, export->decl));
    return outline;
}
