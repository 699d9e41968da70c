#include "driver/choose_engine.h"

#include "base/text.h"
#include "driver/pipeline.h"
#include "io/array.h"
#include "jit/link.h"
#include "loops/layer_chain.h"

#include <math.h>
#include <string.h>

/* Operations count as so many additions. On a tensor, libtcc spends more on the loop and the
 * indices than on the arithmetic, and the system compiler fills vectors. */
typedef struct {
    double on_scalars, on_tensors;
} Additions;

/* Fitted to `run --time` on bench/workloads; `make bench-scaling` shows how well they choose. */
static const Additions seconds_for_each[] = {
    [ENGINE_TCC] = {4e-10, 2.2e-9}, [ENGINE_CC] = {1.3e-10, 2.5e-11}};
static const double cc_seconds_to_start = 0.08;
static const double cc_seconds_per_source_byte = 8e-6;
static const double seconds_not_worth_saving = 0.01;
/* For a loop with more trips possible than this. To guess too few would cost the more. */
static const double assumed_trips = 1e6;

typedef struct {
    MachineCode code;
    JitUnit unit;
    const Plan *plan;
} EngineCandidate;

static Export *without_params(Context *cx, const Export *export) {
    Export *copy = duplicate(cx, export, 1, sizeof *export);
    copy->arguments = (Ports){0};
    FOR_EACH(argument, export->arguments) {
        if (argument.mark == MARK_PARAM) argument.mark = MARK_NONE;
        PUSH(cx, copy->arguments, argument);
    }
    return copy;
}

static JitImport import_for(Context *cx, const Program *program, const CallStatement *call) {
    const Callee *callee = call->callee;
    JitImport import = resolve_import(cx, program->linkage, callee->name, callee->at);
    FOR_EACH(argument, call->arguments)
        PUSH(cx, import.parameters,
             format(cx, argument->type.rank ? "const %s *" : "%s",
                    dtypes[argument->type.dtype].c_name));
    FOR_EACH(type, callee->results) {
        if (callee->is_elementwise)
            import.result = dtypes[type.dtype].c_name;
        else
            PUSH(cx, import.parameters, format(cx, "%s *", dtypes[type.dtype].c_name));
    }
    return import;
}

static void add_imports(Context *cx, const Program *program, const Plan *plan, JitUnit *unit) {
    CallStatements calls = all_calls(cx, plan->code);
    FOR_EACH(call, calls) {
        if (call->plan)
            add_imports(cx, program, call->plan, unit);
        else if (call->callee->is_extern && !has_import(unit, call->callee->name))
            PUSH(cx, unit->imports, import_for(cx, program, call));
    }
}

/* OpenMP's threads outlive a call, so its library must never be unloaded. */
static const char openmp_flags[] = "-fopenmp -Wl,-z,nodelete";

static EngineCandidate generate(Context *cx, const Program *program, const Export *export,
                                const CallOptions *options, Engine engine) {
    const Target *target = engine == ENGINE_TCC ? &tcc_target : find_target("native");
    CompileOptions compiling = {.target = target,
                                .threads = engine == ENGINE_CC ? options->threads : 1,
                                .skips_optimisation = options->skips_optimisation};
    LoweredExport lowered = compile_export(
        cx, options->with_gradient ? export : without_params(cx, export), &compiling);
    if (options->with_gradient) lowered.plain = NULL;

    EmitOptions emitting = {
        .target = target, .prefix = "model", .header_name = "model.h", .for_jit = true};
    Emitted emitted = emit_lowered(cx, program, (LoweredExports){&lowered, 1, 1}, &emitting);
    const char *trampoline =
        trampoline_text(cx, &emitted.interface->exports.items[0], options->with_gradient);
    EngineCandidate candidate = {
        .code = {.engine = engine, .emitted = emitted},
        .unit = {format(cx, "%s%s", emitted.source, trampoline), TRAMPOLINE_SYMBOL,
                 .flags = compiling.threads > 1
                              ? format(cx, "%s %s", target->cc_flags, openmp_flags)
                              : target->cc_flags},
        .plan = options->with_gradient ? lowered.gradient : lowered.plain,
    };
    add_imports(cx, program, candidate.plan, &candidate.unit);
    return candidate;
}

static bool ports_fit_tcc(Context *cx, Ports ports) {
    FOR_EACH(port, ports) {
        if (port.layout->length) continue; /* it is a pointer */
        size_t bytes = 0;
        Leaves leaves = port_leaves(cx, &port);
        FOR_EACH(leaf, leaves) bytes += array_bytes(leaf.type) + sizeof(double);
        if (bytes > INT32_MAX) return false;
    }
    return true;
}

/* libtcc holds the size of a type in an int. */
static bool fits_tcc(Context *cx, const Export *export, const Plan *plan) {
    return plan->workspace_bytes <= INT32_MAX && ports_fit_tcc(cx, export->arguments) &&
           ports_fit_tcc(cx, export->results);
}

static void load(Context *cx, void *state) {
    EngineCandidate *candidate = state;
    candidate->code.trampoline = candidate->code.engine == ENGINE_TCC
                                     ? load_with_tcc(cx, &candidate->unit)
                                     : load_with_cc(cx, &candidate->unit);
}

/* A missing or broken system compiler is no error when libtcc can do the work. */
static bool load_quietly(Context *cx, EngineCandidate *candidate) {
    Diagnostic *last = cx->last_diagnostic;
    if (context_try(cx, load, candidate)) return true;
    if (cx->out_of_memory) context_unwind(cx);
    keep_diagnostics_to(cx, last);
    return false;
}

static int point_cost(const Kernel *kernel, bool per_term) {
    int cost = operation_cost(kernel, per_term) + (per_term && kernel->term);
    FOR_EACH(store, kernel->stores) cost += store.per_term == per_term;
    return cost;
}

/* FLOPs would leave out integers and copies, and count an exp as one. */
static void count_additions(Context *cx, const Plan *plan, double calls, Additions *count) {
    Occurrences statements = all_statements(cx, plan->code);
    FOR_EACH(found, statements) {
        const CallStatement *call = found.statement->call;
        double runs = !found.open_loop ? found.runs
                                       : found.runs_in_trip *
                                             fmin((double)found.open_loop->trips, assumed_trips);
        if (call && call->plan) count_additions(cx, call->plan, calls * runs, count);
        const Kernel *kernel = found.statement->kernel;
        if (!kernel) continue;
        *(kernel->rank ? &count->on_tensors : &count->on_scalars) +=
            calls * runs *
            (point_cost(kernel, true) * point_count(kernel, ~0U) +
             point_cost(kernel, false) * point_count(kernel, ~kernel->combined));
    }
}

static double seconds_to_finish(Context *cx, const EngineCandidate *candidate, int64_t calls) {
    Additions count = {0};
    count_additions(cx, candidate->plan, 1, &count);
    Additions each = seconds_for_each[candidate->code.engine];
    double in_host = candidate->plan->host_flops;
    double seconds = (double)calls * (count.on_scalars * each.on_scalars +
                                      (count.on_tensors - in_host) * each.on_tensors +
                                      in_host * seconds_for_each[ENGINE_CC].on_tensors);
    if (candidate->code.engine == ENGINE_TCC || is_cached(cx, &candidate->unit)) return seconds;
    return seconds + cc_seconds_to_start +
           (double)strlen(candidate->unit.source) * cc_seconds_per_source_byte;
}

MachineCode load_machine_code(Context *cx, const Program *program, const Export *export,
                              const CallOptions *options) {
    Engine first = options->engine == ENGINE_CC ? ENGINE_CC : ENGINE_TCC;
    EngineCandidate chosen = generate(cx, program, export, options, first);
    if (first == ENGINE_TCC && !fits_tcc(cx, export, chosen.plan)) {
        if (options->engine == ENGINE_TCC)
            fail_at(cx, export->at,
                    "'%s' needs a buffer over libtcc's limit of 2 GiB\nhelp: use --jit cc",
                    export->name);
        chosen = generate(cx, program, export, options, ENGINE_CC);
    } else if (options->engine == ENGINE_AUTO) {
        int64_t calls = options->expected_calls ? options->expected_calls : 1;
        int64_t longer = options->expected_rows / LIKELY_DYNAMIC_TRIPS;
        if (longer > 1 && calls < INT32_MAX) calls *= longer;
        double tcc_seconds = seconds_to_finish(cx, &chosen, calls);
        if (tcc_seconds > seconds_not_worth_saving) {
            EngineCandidate native = generate(cx, program, export, options, ENGINE_CC);
            if (seconds_to_finish(cx, &native, calls) < tcc_seconds && load_quietly(cx, &native))
                return native.code;
        }
    }
    load(cx, &chosen);
    return chosen.code;
}
