#include "gradcheck/gradcheck.h"

#include "gradcheck/flat_gradient.h"
#include "gradcheck/probe.h"
#include "gradcheck/written_rules.h"

#include <math.h>

enum { MOST_DRAWS = 100 };

typedef struct {
    Context *cx;
    const Program *program;
    const Export *export;
    const CheckOptions *options;
} Checker;

static Callable *compile(const Checker *checker, const Export *export, CallOptions options) {
    options.engine = checker->options->engine;
    return compile_callable(checker->cx, checker->program, export, &options);
}

static double *result(const Callable *callable, int position) {
    return callable->results.items[position].array.data;
}

static int64_t result_size(const Callable *callable, int position) {
    return element_count(callable->results.items[position].array.type);
}

/* Draws that attempt's inputs. Returns how many results are not finite, or INT64_MAX on failure. */
static int64_t try_draw(const Checker *checker, const Callable *value, int attempt) {
    Random random = {checker->options->seed * MOST_DRAWS + (uint64_t)attempt};
    FOR_EACH(input, checker->options->missing)
        draw_input(&random, input.array.type, input.array.data, attempt);
    copy_arrays(value->arguments, checker->options->arguments);
    if (try_call(value) != 0) return INT64_MAX;
    int64_t count = 0;
    for (int64_t i = 0; i < result_size(value, 0); i++) count += !isfinite(result(value, 0)[i]);
    return count;
}

/* Some results may never be finite, as under a mask, so it settles for the fewest. */
static void choose_inputs(const Checker *checker, const Callable *value) {
    Context *cx = checker->cx;
    int attempts = checker->options->missing.count > 0 ? MOST_DRAWS : 1, best = 0;
    int64_t fewest = INT64_MAX;
    for (int attempt = 0; attempt < attempts && fewest > 0; attempt++) {
        int64_t count = try_draw(checker, value, attempt);
        if (count >= fewest) continue;
        fewest = count;
        best = attempt;
    }
    try_draw(checker, value, best);
    if (fewest == 0 || fewest < result_size(value, 0)) return;

    const char *name = checker->export->name;
    if (attempts > 1)
        fail_at(
            cx, checker->export->at,
            "'%s' %s for each of %d random inputs\nhelp: give inputs that suit it, as in %s=VALUE",
            name, fewest == INT64_MAX ? "fails" : "has no finite result", attempts,
            checker->options->missing.items[0].name);
    call(cx, value);
    fail_at(cx, checker->export->at,
            "'%s' has no finite result for these inputs\nhelp: gradc run --explain-nan says why",
            name);
}

static bool run(const void *callable) {
    return try_call(callable) == 0;
}

typedef struct {
    const Callable *value, *forward, *reverse;
    bool has_forward_mode;
} ProbeCode;

/* All before any runs, so that a model past a limit is refused at once. */
static ProbeCode compile_probe(const Checker *checker, const DerivativeSite *site,
                               bool is_unstopped) {
    Probe probe = make_probe(checker->cx, checker->export, site, is_unstopped);
    int64_t calls = expected_evaluations(site->x_leaves);
    ProbeCode code = {.has_forward_mode = probe.has_forward_mode};
    /* The export's own gradient, where there is one, since that is the code that users call. */
    bool is_own = !site->derivative && !is_unstopped && has_mark(checker->export, MARK_PARAM);
    code.reverse = compile(checker, is_own ? checker->export : probe.value,
                           (CallOptions){.with_gradient = true});
    code.forward =
        compile(checker, probe.tangent, (CallOptions){.expected_calls = calls / MOST_STEPS});
    code.value = compile(checker, probe.value, (CallOptions){.expected_calls = calls});
    return code;
}

/* NULL if the site is not reached. */
static Finding *run_probe(const Checker *checker, const DerivativeSite *site, ProbeCode code) {
    const Callable *value = code.value, *forward = code.forward, *reverse = code.reverse;
    copy_arrays(value->arguments, checker->options->arguments);
    copy_arrays(forward->arguments, checker->options->arguments);
    copy_arrays(reverse->arguments, checker->options->arguments);
    if (!run(forward) || *result(forward, TANGENT_REACHED) == 0) return NULL;

    size_t x_size = (size_t)result_size(forward, TANGENT_POINT);
    CheckedFunction subject = {
        .xs = site->x_leaves,
        .ys = site->y_leaves,
        .has_solver = find_written_rules(checker->cx, checker->export->graph).has_odeint,
        .point = duplicate(checker->cx, result(forward, TANGENT_POINT), x_size, sizeof(double)),
        .value = {run, value, LAST(value->arguments).array.data, result(value, 0)},
        .forward = {run, forward, LAST(forward->arguments).array.data,
                    result(forward, TANGENT_FORWARD)},
        .reverse = flat_gradient(checker->cx, reverse),
    };
    if (!code.has_forward_mode) subject.forward.run = NULL;
    if (result_size(forward, TANGENT_JACOBIAN) > 0)
        subject.jacobian_product = result(forward, TANGENT_JACOBIAN);
    return compare_derivatives(checker->cx, &subject, &(Random){~checker->options->seed});
}

/* A derivative that is right once the model's gradient stops are ignored differs only because of
 * them. */
static void excuse_stops(const Checker *checker, const DerivativeSite *site, Finding *findings) {
    const Finding *unstopped = NULL;
    for (int i = 0; i < site->xs.count; i++) {
        Finding *finding = &findings[i];
        if (finding->modes_disagree) finding->verdict = VERDICT_WRONG;
        if (finding->verdict != VERDICT_WRONG || finding->modes_disagree) continue;
        if (!unstopped) unstopped = run_probe(checker, site, compile_probe(checker, site, true));
        if (!unstopped) return;
        if (unstopped[i].verdict < VERDICT_CUT) finding->verdict = VERDICT_CUT;
    }
}

CheckedSites check_derivatives(Context *cx, const Program *program, const Export *export,
                               const CheckOptions *options) {
    if (options->missing.count && holds_op(export->graph->root, OP_LOOP))
        export = with_trip_limit(cx, export);
    Checker checker = {cx, program, export, options};
    DerivativeSites sites = find_sites(cx, export);
    CheckedSites checked = {0};
    FOR_EACH(site, sites) {
        bool is_empty = total_elements(site.x_leaves) == 0 || total_elements(site.y_leaves) == 0;
        ProbeCode code = compile_probe(&checker, &site, false);
        if (!site.derivative) choose_inputs(&checker, code.value);
        if (is_empty) continue;

        Finding *findings = run_probe(&checker, &site, code);
        if (findings) excuse_stops(&checker, &site, findings);
        Span at = site.derivative ? site.derivative->at : NOWHERE;
        PUSH(cx, checked, (CheckedSite){at, site.x_leaves, site.y_leaves, findings});
    }
    return checked;
}
