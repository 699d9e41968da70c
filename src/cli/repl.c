/* gradc repl: reads entries, and evaluates each in a child process. */
#include "cli/repl.h"

#include "api/gradc.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/line_editor.h"
#include "cli/print_array.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    Repl repl;
    Editor *editor;
    const char *held_line; /* read ahead, and next in turn */
    int lines_read;
    const Source *entry;
    Outcome outcome;
    PieceIndex index;
} ReplLoop;

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

static bool begins_with_word(const char *text, const char *word) {
    text = skip_spaces(text);
    return strncmp(text, word, strlen(word)) == 0 && strchr(" \t({", text[strlen(word)]);
}

static LineStatus next_line(ReplLoop *loop, const char *prompt, const char **line) {
    *line = loop->held_line;
    loop->held_line = NULL;
    LineStatus status = *line ? LINE_READ : read_line(loop->editor, prompt, line);
    loop->lines_read += status == LINE_READ;
    return status;
}

/* A script may put `else` on a line of its own. A person is not kept waiting for one. */
static bool else_follows(ReplLoop *loop) {
    const char *line;
    if (is_interactive(loop->editor) || read_line(loop->editor, "", &line) != LINE_READ)
        return false;
    loop->held_line = line;
    return begins_with_word(line, "else");
}

typedef struct {
    const char *text;
    bool needs_more;
} PendingEntry;

static void judge_draft(Context *cx, void *state) {
    PendingEntry *draft = state;
    draft->needs_more = is_incomplete(cx, new_source(cx, "", draft->text, strlen(draft->text)));
}

static bool needs_more(const char *text) {
    Context scratch = {0};
    PendingEntry draft = {text, false};
    (void)context_try(&scratch, judge_draft, &draft);
    context_release(&scratch);
    return draft.needs_more;
}

/* A command, or the lines of one piece with the comments just above it. NULL at the end. */
static const Source *read_entry(Context *cx, ReplLoop *loop) {
    Text text = {0};
    const char *first_code = NULL;
    int lines_before = loop->lines_read;
    for (bool is_complete = false; !is_complete;) {
        const char *line;
        LineStatus status = next_line(loop, first_code ? ". " : "> ", &line);
        if (status == LINES_ENDED && !first_code) return NULL;
        if (status == LINES_ENDED) break;
        const char *start = status == LINE_READ ? skip_spaces(line) : "";
        if (status == LINE_CANCELLED || (!first_code && (!*start || *start == ':'))) {
            text = (Text){0};
            first_code = NULL;
            lines_before = loop->lines_read;
            if (*start == ':') return new_source(cx, "", start, strlen(start));
            continue;
        }
        text_printf(cx, &text, "%s%s", text.length ? "\n" : "", line);
        if (!first_code && *start != '#') first_code = start;
        is_complete = first_code && !needs_more(text.chars) &&
                      !(begins_with_word(first_code, "if") && else_follows(loop));
    }
    Source *piece = NEW(cx, Source);
    *piece = *new_source(cx, loop->repl.input_name, text.chars, text.length);
    if (!is_interactive(loop->editor)) piece->lines_before = lines_before;
    return piece;
}

/* The leaves of a tuple or a struct go by their places in it: "[0]", ".w". */
static const char *leaf_label(Context *cx, const char *name) {
    if (strncmp(name, "out", 3) != 0) return name;
    name += 3;
    int digits = (int)strspn(name, "0123456789");
    if (digits) return format(cx, "[%.*s]%s", digits, name, name + digits);
    return *name ? name : NULL;
}

typedef struct {
    ReplSession session;
    const PieceIndex *earlier;
} EntryJob;

static Outcome answer_entry(Context *cx, const void *subject) {
    const EntryJob *job = subject;
    Evaluation evaluation = evaluate_entry(cx, job->session, job->earlier);
    print_diagnostics(cx);
    if (evaluation.answer.text) puts(evaluation.answer.text);
    FOR_EACH(value, evaluation.values) print_array(cx, leaf_label(cx, value.name), value.array);
    return evaluation.answer.defines ? WORK_TO_KEEP : WORK_DONE;
}

static void take_entry(Context *cx, void *state) {
    ReplLoop *loop = state;
    Repl *repl = &loop->repl;
    const char *text = loop->entry->text;
    if (*text == ':') {
        loop->outcome = run_repl_command(cx, repl, text + 1);
        return;
    }
    LastAnswer ans = repl->ans;
    /* Appended in place: the pieces of a long session are not copied for each line. */
    ReplSession longer = with_ans(cx, &ans, repl->session, text);
    index_pieces(cx, &loop->index, longer.pieces);
    PUSH(cx, longer.pieces, loop->entry);
    loop->outcome = run_in_subprocess(cx, answer_entry, &(EntryJob){longer, &loop->index});
    if (loop->outcome == WORK_DONE) repl->last_expression = text;
    if (loop->outcome != WORK_TO_KEEP) longer.pieces.count--;
    if (loop->outcome == WORK_DONE || loop->outcome == WORK_TO_KEEP) {
        note_entry(cx, &ans, longer, loop->entry);
        repl->session = longer;
        repl->ans = ans;
    }

    bool is_lost = strcmp(text, "help") == 0 || begins_with_word(text, "exit") ||
                   begins_with_word(text, "quit");
    if (loop->outcome == WORK_FAILED && is_lost)
        fputs("help: commands begin with a colon, as in :help and :quit\n", stderr);
}

/* Returns whether it went well. */
static bool try_entry(Context *cx, ReplLoop *loop, const Source *entry) {
    loop->entry = entry;
    if (!context_try(cx, take_entry, loop)) loop->outcome = WORK_FAILED;
    print_diagnostics(cx);
    return loop->outcome == WORK_DONE || loop->outcome == WORK_TO_KEEP;
}

static ExitStatus run_repl(Context *cx, const Invocation *invocation) {
    ReplLoop loop = {0};
    loop.repl.session.model = &invocation->settings.model;
    loop.repl.session.call = invocation->settings.call;
    loop.editor = open_editor(cx, complete_in_repl, &loop.repl);
    bool interactive = is_interactive(loop.editor);
    loop.repl.input_name = interactive ? "<repl>" : "<stdin>";
    if (interactive) {
        catch_interrupts();
        fprintf(stderr, "gradc %s. Type :help for help, and Ctrl-D to leave.\n", GRADC_VERSION);
    }
    bool all_went_well = true;
    FOR_EACH(path, invocation->operands) {
        const char *command = format(cx, ":load %s", path);
        all_went_well = try_entry(cx, &loop, new_source(cx, "", command, strlen(command)));
    }
    for (const Source *entry; !loop.repl.has_quit && (entry = read_entry(cx, &loop));)
        all_went_well &= try_entry(cx, &loop, entry);
    return interactive || all_went_well ? EXIT_DONE : EXIT_FAILED;
}

static const Flag flags[] = {JIT_FLAG, LINK_FLAG, {0}};

const Command repl_command = {
    .name = "repl",
    .usage = "[MODEL.gd]",
    .summary = "evaluate expressions and derivatives interactively",
    .details = "Piped input runs as a script: it goes on after an error, and then ends with\n"
               "status 1. Type :help for the commands.\n",
    .flags = flags,
    .reads_model = true,
    .most_operands = 1,
    .run = run_repl,
};
