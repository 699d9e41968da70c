/* gradc show: derivatives as .gd or as a graph, or what they cost. */
#include "decompile/show.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/sparse_results.h"

#include <inttypes.h>
#include <stdio.h>

enum { LISTED_BUFFERS = 8 };

static const char *buffer_text(Context *cx, BufferCost buffer) {
    Text text = {0};
    text_printf(cx, &text, "%24" PRId64 " bytes  ", buffer.bytes);
    if (buffer.at.source)
        text_printf(cx, &text, "%s:%d  ", buffer.at.source->path, span_line(buffer.at));
    if (buffer.name) text_printf(cx, &text, "%s: ", buffer.name);
    return format(cx, "%s%s", text_string(&text), type_text(cx, buffer.type));
}

/* Buffers that would read alike share a line. */
static void print_buffers(Context *cx, const Plan *plan) {
    Strings lines = {0};
    NameMap counts = {0};
    FOR_EACH(buffer, plan->buffers) {
        const char *line = buffer_text(cx, buffer);
        int *count = name_get(&counts, line);
        if (!count) {
            name_put(cx, &counts, line, count = NEW(cx, int));
            if (lines.count < LISTED_BUFFERS) PUSH(cx, lines, line);
        }
        ++*count;
    }
    if (lines.count > 0) printf("  largest buffers:\n");
    FOR_EACH(line, lines) {
        const int *count = name_get(&counts, line);
        printf("%s%s\n", line, *count > 1 ? format(cx, ", %d of them", *count) : "");
    }
}

static void print_memory(const Plan *plan, const char *workspace) {
    printf("  %-10s%12" PRId64 " bytes\n", workspace, plan->workspace_bytes);
    printf("  %-10s%12" PRId64 " bytes at most\n", "stack", plan->stack_bytes);
    printf("  %-10s%12" PRId64 " bytes\n", "constants", plan->constant_bytes);
}

static void print_loops(const Plan *plan, bool has_backward, int64_t snapshots) {
    enum { ENOUGH_SNAPSHOTS = 31 }; /* log2 of the most trips */
    bool is_unbounded = false;
    FOR_EACH(loop, plan->loops) {
        printf("%12s%12.0f", "+", loop.flops[0]);
        if (has_backward) printf(" forward, %.0f backward", loop.flops[1]);
        printf(" for each trip of a loop");
        if (loop.at.source) printf(" at %s:%d", loop.at.source->path, span_line(loop.at));
        bool has_bound = loop.most_trips < UNBOUNDED_TRIPS / 2;
        if (has_bound && !snapshots) printf(", of at most %" PRId64, loop.most_trips);
        printf("\n");
        is_unbounded |= !has_bound;
    }
    if (is_unbounded) printf("  time is not bounded: the inputs decide the number of trips\n");
    if (snapshots >= ENOUGH_SNAPSHOTS)
        printf("  trips that overflow the tape run again from %" PRId64
               " snapshots, in n log n time at worst\n",
               snapshots);
    else if (snapshots)
        printf("  only %" PRId64 " snapshot%s: past %" PRId64
               " trips, time grows faster than n log n, towards n^%.3g\n",
               snapshots, snapshots == 1 ? " fits" : "s fit", (int64_t)1 << snapshots,
               1 + 1.0 / (double)snapshots);
}

static void print_cost(Context *cx, LoweredExport lowered) {
    const char *name = lowered.export->name;
    printf("%s\n", name);
    print_memory(lowered.plain, "workspace");
    printf("  %-10s%12.0f\n", "FLOPs", lowered.plain->flops[0]);
    print_loops(lowered.plain, false, lowered.export->snapshots[0]);
    print_buffers(cx, lowered.plain);
    if (!lowered.gradient) return;

    printf("\n%s_forward and %s_backward\n", name, name);
    print_memory(lowered.gradient, "tape");
    printf("  %-10s%12.0f forward, %.0f backward\n", "FLOPs", lowered.gradient->flops[0],
           lowered.gradient->flops[1]);
    print_loops(lowered.gradient, true, lowered.export->snapshots[1]);
    print_buffers(cx, lowered.gradient);
}

static Exports chosen_exports(Context *cx, const Program *program, Strings operands) {
    Exports exports = {0};
    if (operands.count > 1 || program->exports.count == 0)
        PUSH(cx, exports, find_export(cx, program, operands.count > 1 ? operands.items[1] : NULL));
    else
        FOR_EACH(export, program->exports) PUSH(cx, exports, export);
    return exports;
}

static ExitStatus show(Context *cx, const Invocation *invocation) {
    bool draws = has_flag(invocation, "--dot"), costs = has_flag(invocation, "--cost");
    if (draws && costs) fail_usage(invocation, "give either --dot or --cost");
    if (!costs && (has_flag(invocation, "--target") || has_flag(invocation, "--max-ram")))
        fail_usage(invocation, "--target and --max-ram only apply to --cost");

    const Program *program =
        load_model(cx, invocation->operands.items[0], &invocation->settings.model);
    Exports exports = chosen_exports(cx, program, invocation->operands);
    if (!costs) {
        fputs(draws ? show_dot(cx, exports) : show_source(cx, program, exports), stdout);
        for (int i = 0; !draws && i < exports.count; i++) print_patterns(cx, exports.items[i]);
        return EXIT_DONE;
    }
    FOR_EACH_INDEXED(export_index, export, exports) {
        if (export_index > 0) printf("\n");
        print_cost(cx, compile_export(cx, export, &invocation->settings.compile));
    }
    return EXIT_DONE;
}

const Command show_command = {
    .name = "show",
    .usage = "MODEL.gd [FUNCTION]",
    .summary = "print the derivatives as .gd, as a graph, or what they cost",
    .details =
        "Without FUNCTION it shows every export. One with `param` arguments gains their\n"
        "gradients as results and, unless it gives one scalar, its cotangents as arguments.\n",
    .flags =
        (const Flag[]){
            {"--dot", NULL, "print the graph for Graphviz"},
            {"--cost", NULL, "print RAM, constants and FLOPs, and the largest buffers"},
            TARGET_FLAG,
            MAX_RAM_FLAG,
            {0},
        },
    .reads_model = true,
    .least_operands = 1,
    .most_operands = 2,
    .run = show,
};
