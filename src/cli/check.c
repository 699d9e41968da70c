/* gradc check: compares derivatives with finite differences, and prints the verdicts. */
#include "base/text.h"
#include "cli/bind_inputs.h"
#include "gradcheck/gradcheck.h"
#include "gradcheck/sparse_check.h"
#include "gradcheck/written_rules.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *word, *meaning;
} verdicts[] = {
    [VERDICT_RIGHT] = {"ok", NULL},
    [VERDICT_UNCLEAR] = {"unclear", "the value is too rough here for differences to settle"},
    [VERDICT_KINK] = {"kink", "the value has a kink, a jump or the edge of its domain here"},
    [VERDICT_CUT] = {"stopped",
                     "a stop_gradient, or a with_gradient or a rule on a step, explains this"},
    [VERDICT_NOT_FINITE] = {"NOT FINITE", "gradc run --grad --explain-nan finds the cause"},
    [VERDICT_WRONG] = {"WRONG", NULL},
};

static const char *const mode_names[MODE_COUNT] = {"reverse", "forward", "jacobian"};

static const char *element_text(Context *cx, Leaves leaves, LeafElement place) {
    Leaf leaf = leaves.items[place.leaf];
    return format(cx, "%s%s", leaf.path, position_text(cx, leaf.type, place.index));
}

static const char *place_text(Context *cx, const CheckedSite *site, const Finding *finding) {
    const char *y = finding->y.index < 0 ? "(a random sum of the results)"
                                         : element_text(cx, site->ys, finding->y);
    if (finding->x.index < 0) return format(cx, "d %s along a random direction", y);
    return format(cx, "d %s / d %s", y, element_text(cx, site->xs, finding->x));
}

static const char *slope_text(Context *cx, double slope) {
    return isnan(slope) ? "nan" : format(cx, "%.8g", slope + 0.0);
}

static void print_finding(Context *cx, const CheckedSite *site, int leaf, int width) {
    const Finding *finding = &site->findings[leaf];
    printf("  %-*s  ", width, site->xs.items[leaf].path);
    if (finding->error < 0) {
        printf("nothing finite to compare\n");
        return;
    }
    printf("%s", verdicts[finding->verdict].word);
    if (isfinite(finding->error)) printf(", worst error %.1e", finding->error);
    printf(" in %s\n", place_text(cx, site, finding));
    if (finding->verdict == VERDICT_RIGHT) return;

    printf("  %*s  ", width, "");
    for (CheckedMode mode = 0; mode < MODE_COUNT; mode++)
        if (finding->has_claim[mode])
            printf("%s %s, ", mode_names[mode], slope_text(cx, finding->claims[mode]));
    printf("differences %s\n", slope_text(cx, finding->differences));
    if (verdicts[finding->verdict].meaning)
        printf("  %*s  %s\n", width, "", verdicts[finding->verdict].meaning);
}

static void print_heading(const Export *export, Span at) {
    if (!at.source) {
        printf("%s, by its %sarguments\n", export->name,
               has_mark(export, MARK_PARAM) ? "param " : "");
        return;
    }
    const char *text = at.source->text + at.begin;
    uint32_t line_end = span_whole_line(at).end, end = at.end < line_end ? at.end : line_end;
    printf("%s:%d: %.*s\n", at.source->path, span_line(at), (int)(end - at.begin), text);
}

/* Returns how many of its derivatives failed. */
static int print_site(Context *cx, const Export *export, const CheckedSite *site) {
    print_heading(export, site->at);
    if (!site->findings) {
        printf("  not reached with these inputs\n");
        return 0;
    }
    int width = 0, failures = 0;
    FOR_EACH(x, site->xs)
        if ((int)strlen(x.path) > width) width = (int)strlen(x.path);
    for (int leaf = 0; leaf < site->xs.count; leaf++) {
        print_finding(cx, site, leaf, width);
        failures += site->findings[leaf].verdict >= VERDICT_NOT_FINITE;
    }
    return failures;
}

/* Returns whether it failed. */
static bool print_sparse_finding(Context *cx, SparseFinding finding) {
    const Port *result = finding.result;
    printf("%s: %s, against its dense form\n", result->name, layout_text(cx, result->layout));
    if (finding.row < 0)
        printf("  ok: %lld entries agree, and the rest are zero\n",
               (long long)element_count(result->layout->tensor));
    else
        printf("  WRONG: [%lld, %lld] is %.9g, but the dense form has %.9g\n",
               (long long)finding.row, (long long)finding.column, finding.sparse, finding.dense);
    return finding.row >= 0;
}

static NamedArrays new_arguments(Context *cx, const Export *export) {
    NamedArrays arguments = {0};
    FOR_EACH(port, export->arguments) {
        Leaves leaves = port_leaves(cx, &port);
        FOR_EACH(leaf, leaves)
            PUSH(cx, arguments, (NamedArray){leaf.path, new_array(cx, leaf.type)});
    }
    return arguments;
}

static const char *rules_note(Context *cx, const Export *export) {
    Strings rules = find_written_rules(cx, export->graph).names;
    if (!rules.count) return "";
    return format(cx, "\nnote: '%s' relies on the rule%s %s", export->name,
                  rules.count > 1 ? "s" : "", join(cx, rules, ", "));
}

static ExitStatus check(Context *cx, const Invocation *invocation) {
    CheckOptions options = {.seed = (uint64_t)flag_number(invocation, "--seed", 0, 0),
                            .engine = invocation->settings.call.engine};
    Invocation in_f64 = *invocation;
    in_f64.settings.model.float_type = F64;
    RunRequest request = read_request(cx, &in_f64, LENGTHS_FIXED_OR_DRAWN);
    if (gives_cotangent(&request))
        fail_at(cx, NOWHERE, "check takes no cotangent such as d_out: it chooses its own");
    options.arguments = new_arguments(cx, request.export);
    options.missing = bind_inputs(cx, &request, options.arguments);

    CheckedSites sites =
        check_derivatives(cx, request.program, dense_form(cx, request.export), &options);
    if (sites.count == 0) printf("%s has no derivative to check\n", request.export->name);
    int failures = 0;
    FOR_EACH(site, sites) failures += print_site(cx, request.export, &site);
    SparseFindings findings = check_sparse_results(cx, request.program, request.export, &options);
    FOR_EACH(finding, findings) failures += print_sparse_finding(cx, finding);
    if (failures > 0)
        fail_at(cx, NOWHERE, "%d derivative%s failed the check%s", failures,
                failures > 1 ? "s" : "", rules_note(cx, request.export));
    return EXIT_DONE;
}

const Command check_command = {
    .name = "check",
    .usage = "MODEL.gd [FUNCTION] [INPUT...]",
    .summary = "compare the derivatives with finite differences",
    .details = INPUTS_HELP "Inputs that are not given are random. The check always runs in f64.\n",
    .flags =
        (const Flag[]){
            INPUTS_FLAG,
            DATA_FLAG,
            MISSING_FLAG,
            {"--seed", "N", "for the random inputs and directions (default 0)"},
            JIT_FLAG,
            LINK_FLAG,
            {0},
        },
    .reads_model = true,
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = check,
};
