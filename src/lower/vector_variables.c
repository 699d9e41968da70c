/* Keeps a buffer that is one vector in a C variable, and so in a register, if every kernel that
 * uses it is one vector too. Those kernels are then written in place, as scalar ones are. */
#include "lower/passes.h"

/* How a home is used. */
typedef struct {
    bool needs_memory;
    int lanes, stores, function;
    const bool *is_in_scope; /* of the block that first uses it */
    bool outlives_scope;
} VectorUses;

typedef struct {
    Context *cx;
    VectorUses *uses; /* by the id of a home */
    int function;
} VectorSurvey;

static bool is_one_vector(const Kernel *kernel) {
    return kernel->rank == 1 && kernel->schedule.vector_axis == 0 &&
           kernel->dims[0] <= kernel->schedule.lanes;
}

static bool is_whole_vector(const Kernel *kernel, const Access *access) {
    return is_one_vector(kernel) && access->flat.steps[0] == 1 && !access->flat.offset &&
           !access->flat.run_time.count && element_count(access->buffer->type) == kernel->dims[0];
}

static void note_access(VectorSurvey *survey, const Kernel *kernel, const Access *access,
                        const Store *store, const bool *scope) {
    VectorUses *uses = &survey->uses[home_of(access->buffer)->id];
    if (!uses->is_in_scope) {
        uses->is_in_scope = scope;
        uses->function = survey->function;
        uses->outlives_scope = !store || store->adds;
    }
    uses->outlives_scope |= !*uses->is_in_scope;
    uses->needs_memory |= uses->function != survey->function;
    uses->stores += store != NULL;
    bool reads_a_lane = !store && !kernel->rank && !access->flat.run_time.count &&
                        access->buffer->type.dtype != BOOL;
    if (reads_a_lane) return;
    uses->needs_memory |=
        !is_whole_vector(kernel, access) || (uses->lanes && uses->lanes != kernel->schedule.lanes);
    uses->lanes = kernel->schedule.lanes;
}

static void note_kernel(VectorSurvey *survey, Kernel *kernel, const bool *scope) {
    FOR_EACH(expr, kernel->exprs)
        if (expr->kind == EXPR_LOAD) note_access(survey, kernel, expr->access, NULL, scope);
    FOR_EACH(store, kernel->stores) note_access(survey, kernel, store.access, &store, scope);
}

static void keep_in_memory(VectorSurvey *survey, Buffers buffers) {
    FOR_EACH(buffer, buffers) survey->uses[home_of(buffer)->id].needs_memory = true;
}

static void survey_block(VectorSurvey *survey, const Block *block) {
    bool *is_open = NEW(survey->cx, bool);
    *is_open = true;
    FOR_EACH(statement, *block) {
        if (statement->kernel) note_kernel(survey, statement->kernel, is_open);
        if (statement->call) {
            keep_in_memory(survey, statement->call->arguments);
            keep_in_memory(survey, statement->call->results);
        }
        for (int i = 0; i < block_count(statement); i++)
            survey_block(survey, &statement->blocks[i]);
    }
    *is_open = false;
}

void keep_vectors_in_variables(Context *cx, LoopCode *code, const Target *target) {
    if (!has_vector_variables(target)) return;
    Context *scratch = open_scratch(cx);
    VectorSurvey survey = {scratch, NEW_ARRAY(scratch, VectorUses, code->buffers.count), 0};
    for (; survey.function < code->function_count; survey.function++)
        survey_block(&survey, &code->functions[survey.function]);
    FOR_EACH(home, code->buffers) {
        VectorUses uses = survey.uses[home->id];
        if (home->storage != IN_WORKSPACE || uses.needs_memory || !uses.lanes) continue;
        home->storage = IN_VARIABLE;
        home->lanes = uses.lanes;
        home->is_reassigned = uses.stores > 1;
        home->outlives_scope = uses.outlives_scope;
    }
    Occurrences statements = all_statements(scratch, code);
    FOR_EACH(found, statements) {
        Kernel *kernel = found.statement->kernel;
        if (!kernel) continue;
        FOR_EACH(access, kernel->accesses)
            kernel->uses_vector_variables |= access->buffer && home_of(access->buffer)->lanes;
    }
    close_scratch(scratch);
}
