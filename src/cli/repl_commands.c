/* The REPL's commands, such as :show, :plot and :load. */
#include "base/diagnostic.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "cli/plot.h"
#include "cli/print_array.h"
#include "cli/progress.h"
#include "cli/repl.h"
#include "decompile/show.h"
#include "repl/save.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const double SECONDS_TO_TIME = 0.1;

/* Takes the last word off `text`. A space within square brackets does not end it. */
static const char *take_last_word(Context *cx, const char **text) {
    size_t end = strlen(*text);
    while (end && (isspace((unsigned char)(*text)[end - 1]) || (*text)[end - 1] == ',')) end--;
    size_t start = end;
    for (int depth = 0; start && (depth > 0 || !isspace((unsigned char)(*text)[start - 1]));
         start--)
        depth += ((*text)[start - 1] == ']') - ((*text)[start - 1] == '[');
    const char *word = copy_string(cx, *text + start, end - start);
    while (start && (isspace((unsigned char)(*text)[start - 1]) || (*text)[start - 1] == ','))
        start--;
    *text = copy_string(cx, *text, start);
    return word;
}

static bool is_name(const char *text) {
    if (!*text || isdigit((unsigned char)*text)) return false;
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && *text != '_' && (unsigned char)*text < 0x80)
            return false;
    return true;
}

/* The session, with the command's operand or else the last expression as its last piece. */
static ReplSession with_operand(Context *cx, const ReplRequest *request) {
    const char *text = *request->operand ? request->operand : request->repl->last_expression;
    if (!text) fail_at(cx, NOWHERE, "this command needs an expression, such as grad(y, x)");
    return with_text(cx, request->repl->session, text);
}

static Outcome print_type(Context *cx, const void *subject) {
    SessionResult answer = elaborate_last(cx, with_operand(cx, subject), (SessionQuery){0});
    if (!answer.type) fail_at(cx, NOWHERE, ":type takes an expression, not a statement");
    puts(answer.type);
    return WORK_DONE;
}

/* The variable in "y x", or NULL if the operand is just an expression. */
static const char *take_variable(Context *cx, const char **operand) {
    const char *value = *operand;
    const char *variable = take_last_word(cx, &value);
    if (!*value || strchr(value, '#') || !is_name(variable)) return NULL;
    size_t length = strlen(*operand) - strlen(variable);
    if (is_incomplete(cx, new_source(cx, "", *operand, length))) return NULL;
    *operand = value;
    return variable;
}

static Outcome print_formula(Context *cx, const void *subject) {
    ReplRequest request = *(const ReplRequest *)subject;
    Repl repl = *request.repl;
    const char *variable = take_variable(cx, &request.operand);
    if (variable) {
        repl.session = with_variable(cx, repl.session, variable);
        request = (ReplRequest){&repl, format(cx, "jacobian((%s), %s)", request.operand, variable)};
    }
    const Program *program = last_as_function(cx, with_operand(cx, &request));
    const Export *export = program->exports.items[0];
    fputs(has_mark(export, MARK_PARAM) ? show_source(cx, program, (Exports){&export, 1, 1})
                                       : show_formula(cx, program, export),
          stdout);
    return WORK_DONE;
}

static Outcome print_c(Context *cx, const void *subject) {
    Emitted emitted = last_as_c(cx, with_operand(cx, subject));
    printf("%s\n%s", emitted.header, emitted.source);
    return WORK_DONE;
}

static Outcome print_time(Context *cx, const void *subject) {
    double started = monotonic_seconds();
    const Callable *callable = compile_last(cx, with_operand(cx, subject));
    double compiled = monotonic_seconds();
    int64_t calls = 0;
    double elapsed = 0;
    /* In ever larger batches, so that reading the clock does not count. */
    while (elapsed < SECONDS_TO_TIME) {
        for (int64_t batch = calls / 2 + 1; batch > 0; batch--, calls++) call(cx, callable);
        elapsed = monotonic_seconds() - compiled;
    }
    printf("%s a call (mean of %" PRId64 "), and %s to compile with %s\n",
           duration_text(cx, elapsed / (double)calls), calls, duration_text(cx, compiled - started),
           callable->engine == ENGINE_CC ? "cc" : "tcc");
    return WORK_DONE;
}

static double plot_bound(Context *cx, ReplSession session, const char *text) {
    NamedArrays values = evaluate_last(cx, with_text(cx, session, text)).values;
    double bound = NAN;
    if (values.count == 1 && values.items[0].array.type.rank == 0)
        bound = *(double *)convert_array(cx, values.items[0].array, F64, text).data;
    if (!isfinite(bound)) fail_at(cx, NOWHERE, "a plot cannot end at %s: it needs a number", text);
    return bound;
}

static Outcome plot(Context *cx, const void *subject) {
    const ReplRequest *request = subject;
    ReplSession session = request->repl->session;
    const char *curve = request->operand;
    const char *to_text = take_last_word(cx, &curve);
    const char *from_text = take_last_word(cx, &curve);
    const char *variable = take_last_word(cx, &curve);
    if (!*curve || !is_name(copy_string(cx, variable, strcspn(variable, "["))))
        fail_at(cx, NOWHERE, "expected :plot y x FROM TO, as in :plot x * sin(x) x -pi pi");
    double from = plot_bound(cx, session, from_text);
    double to = plot_bound(cx, session, to_text);
    if (from == to) fail_at(cx, NOWHERE, "the range from %s to %s is empty", from_text, to_text);

    session.call.expected_calls = PLOT_SAMPLES;
    Curve compiled = compile_curve(cx, with_text(cx, session, curve), variable);
    const Callable *callable = compiled.callable;
    Array input = callable->arguments.items[0].array;
    double samples[2][PLOT_SAMPLES];
    for (int i = 0; i < PLOT_SAMPLES; i++) {
        double share = i / (PLOT_SAMPLES - 1.0);
        Scalar place = {.real = from * (1 - share) + to * share};
        write_element(input.data, input.type.dtype, compiled.element, place);
        bool failed = try_call(callable) != 0;
        for (int k = 0; k < 2; k++) {
            Array result = callable->results.items[k].array;
            samples[k][i] = failed ? NAN : read_element(result.data, result.type.dtype, 0).real;
        }
    }
    print_plot(curve, samples[0]);
    int name_length = (int)strcspn(variable, "[");
    print_plot(
        format(cx, "slope: grad(%s, %.*s)%s", curve, name_length, variable, variable + name_length),
        samples[1]);
    print_plot_axis(variable, from, to);
    return WORK_DONE;
}

static Outcome print_variables(Context *cx, const void *subject) {
    SessionNames names = defined_names(cx, ((const ReplRequest *)subject)->repl->session);
    if (names.count == 0) puts("nothing is defined yet");
    FOR_EACH(name, names) puts(definition_text(cx, &name));
    return WORK_DONE;
}

static Outcome check_session(Context *cx, const void *subject) {
    evaluate_last(cx, *(const ReplSession *)subject);
    return WORK_DONE;
}

/* Takes `proposed` as the session if all of it still holds together. */
static Outcome adopt(Context *cx, Repl *repl, ReplSession proposed) {
    Outcome outcome = run_in_subprocess(cx, check_session, &proposed);
    if (outcome == WORK_DONE) repl->session = proposed;
    if (outcome == WORK_FAILED && proposed.pieces.count > 1)
        fputs("note: nothing has changed; if a line that you typed is at fault, :clear forgets "
              "those\n",
              stderr);
    return outcome;
}

static bool is_file(const Repl *repl, const Source *piece) {
    return piece->path != repl->input_name;
}

static bool is_loaded(const Repl *repl, const char *path) {
    FOR_EACH(piece, repl->session.pieces)
        if (is_file(repl, piece) && (!path || strcmp(piece->path, path) == 0)) return true;
    return false;
}

static Outcome reload(Context *cx, const ReplRequest *request) {
    Repl *repl = request->repl;
    if (!is_loaded(repl, NULL) && !repl->unloaded_path)
        fail_at(cx, NOWHERE, "no file is loaded\nhelp: :load FILE.gd loads one");
    ReplSession proposed = repl->session;
    proposed.pieces = (Pieces){0};
    FOR_EACH(piece, repl->session.pieces)
        PUSH(cx, proposed.pieces, is_file(repl, piece) ? read_piece(cx, piece->path) : piece);
    if (repl->unloaded_path) PUSH(cx, proposed.pieces, read_piece(cx, repl->unloaded_path));
    Outcome outcome = adopt(cx, repl, proposed);
    if (outcome == WORK_DONE) repl->unloaded_path = NULL;
    return outcome;
}

static const char *path_operand(Context *cx, const ReplRequest *request) {
    const char *path = request->operand;
    size_t length = strlen(path);
    if (length > 1 && strchr("\"'", *path) && path[length - 1] == *path)
        path = copy_string(cx, path + 1, length - 2);
    return with_home(cx, path);
}

static Outcome load(Context *cx, const ReplRequest *request) {
    Repl *repl = request->repl;
    const char *path = path_operand(cx, request);
    if (!*path) fail_at(cx, NOWHERE, "expected :load FILE.gd");
    repl->unloaded_path = NULL;
    if (is_loaded(repl, path)) return reload(cx, request);
    Outcome outcome = adopt(cx, repl, with_piece(cx, repl->session, read_piece(cx, path)));
    if (outcome != WORK_DONE) repl->unloaded_path = path;
    return outcome;
}

/* Gives WORK_TO_KEEP if the file can stand in for the session. */
static Outcome write_session(Context *cx, const void *subject) {
    const ReplRequest *request = subject;
    ReplSession session = request->repl->session;
    const char *path = path_operand(cx, request);
    if (!has_extension(path, ".gd")) fail_at(cx, NOWHERE, "expected :save FILE.gd");
    const char *text = session_as_model(cx, session, path);
    if (!*text) fail_at(cx, NOWHERE, "nothing is defined yet, so %s was not written", path);
    Outputs outputs = {0};
    add_text_output(cx, &outputs, path, text, NULL);
    write_outputs(cx, &outputs, files_imported(cx, session));
    printf("saved %s\n", path);
    return check_saved(cx, session, path) ? WORK_TO_KEEP : WORK_DONE;
}

static Outcome save(Context *cx, const ReplRequest *request) {
    Repl *repl = request->repl;
    Outcome outcome = run_in_subprocess(cx, write_session, request);
    const char *path = path_operand(cx, request);
    /* Otherwise :reload would run what was typed twice: from the file, and after it. */
    if (outcome == WORK_TO_KEEP && is_loaded(repl, path)) {
        bool is_current = repl->ans.position == repl->session.pieces.count;
        repl->session.pieces = (Pieces){0};
        repl->session = with_piece(cx, repl->session, read_piece(cx, path));
        repl->ans.position = 1;
        if (!is_current) repl->ans.expression = NOWHERE;
    }
    return outcome;
}

static Outcome clear(Context *cx, const ReplRequest *request) {
    Repl *repl = request->repl;
    Pieces files = {0};
    FOR_EACH(piece, repl->session.pieces)
        if (is_file(repl, piece)) PUSH(cx, files, piece);
    repl->session.pieces = files;
    repl->last_expression = NULL;
    repl->ans = (LastAnswer){0};
    return WORK_DONE;
}

static Outcome quit(Context *cx, const ReplRequest *request) {
    (void)cx;
    request->repl->has_quit = true;
    return WORK_DONE;
}

const ReplCommand repl_commands[] = {
    {"help", "[NAME]", "this list; what a name is; ':help library' lists the library",
     .inspect = print_repl_help},
    {"vars", "", "what is defined, with its type", .inspect = print_variables},
    {"type", "EXPR", "its type, without running it", .inspect = print_type},
    {"show", "EXPR", "as a formula: ':show grad(y, x)', or ':show y x'", .inspect = print_formula},
    {"c", "EXPR", "as C", .inspect = print_c},
    {"time", "EXPR", "how long it takes to run, and to compile", .inspect = print_time},
    {"plot", "y x FROM TO", "draw y and its slope along x, or along x[i]", .inspect = plot},
    {"load", "FILE", "take in a .gd file", .change = load},
    {"reload", "", "read the loaded files again", .change = reload},
    {"save", "FILE", "write the session as a .gd file, for :load or gradc build", .change = save},
    {"clear", "", "forget what was typed, and keep the files", .change = clear},
    {"quit", "", "leave, as Ctrl-D does", .change = quit},
    {0},
};

/* Any start of a name will do, and the first command that has it wins. */
static const ReplCommand *find_command(Context *cx, const char *name) {
    Strings names = {0};
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        if (strncmp(command->name, name, strlen(name)) == 0) return command;
        PUSH(cx, names, command->name);
    }
    const char *nearest = nearest_name(name, names);
    fail_at(cx, NOWHERE, "unknown command ':%s'%s\nhelp: :help lists the commands", name,
            nearest ? format(cx, "; did you mean ':%s'?", nearest) : "");
}

Outcome run_repl_command(Context *cx, Repl *repl, const char *line) {
    size_t length = strcspn(line, " \t");
    const ReplCommand *command = find_command(cx, copy_string(cx, line, length));
    const char *operand = line + length + strspn(line + length, " \t");
    length = strlen(operand);
    while (length && isspace((unsigned char)operand[length - 1])) length--;
    if (length && !*command->operand) fail_at(cx, NOWHERE, ":%s takes nothing", command->name);
    ReplRequest request = {repl, copy_string(cx, operand, length)};
    if (command->change) return command->change(cx, &request);
    Repl inspected = *repl;
    inspected.session = with_ans(cx, &inspected.ans, repl->session, request.operand);
    request.repl = &inspected;
    return run_in_subprocess(cx, command->inspect, &request);
}
