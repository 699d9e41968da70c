/* gradc as a person meets it, through a pseudo-terminal. */
#include "base/text.h"
#include "support/test.h"

#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only so that a hung program fails the test. */
enum { PATIENCE_MS = 60000, RETRY_MS = 1000 };

typedef struct {
    Context *cx;
    int keyboard;
    pid_t process;
    Text screen;
    size_t seen;
} Terminal;

static void hang_up(void *state) {
    Terminal *terminal = state;
    close(terminal->keyboard);
    if (terminal->process <= 0) return;
    kill(terminal->process, SIGKILL);
    waitpid(terminal->process, NULL, 0);
}

static Terminal *start(Context *cx, const char *home, const char *const *arguments) {
    const char *build = getenv("BUILD_DIR");
    const char *program = format(cx, "%s/gradc", build ? build : ".");
    Terminal *terminal = NEW(cx, Terminal);
    terminal->cx = cx;
    struct winsize size = {.ws_row = 24, .ws_col = 120};
    terminal->process = forkpty(&terminal->keyboard, NULL, NULL, &size);
    assert_true(terminal->process >= 0);
    if (terminal->process == 0) {
        setenv("HOME", home, 1);
        setenv("TERM", "vt100", 1);
        execv(program, (char *const *)arguments);
        _exit(127);
    }
    context_defer(cx, hang_up, terminal);
    return terminal;
}

static const char *unseen(const Terminal *terminal) {
    return text_string(&terminal->screen) + terminal->seen;
}

static bool read_screen(Terminal *terminal, int milliseconds) {
    char chunk[512];
    bool is_ready = poll(&(struct pollfd){terminal->keyboard, POLLIN, 0}, 1, milliseconds) > 0;
    ssize_t count = is_ready ? read(terminal->keyboard, chunk, sizeof chunk) : 0;
    for (ssize_t i = 0; i < count; i++)
        if (chunk[i]) text_append(terminal->cx, &terminal->screen, &chunk[i], 1);
    return count > 0;
}

static void expect(Terminal *terminal, const char *text) {
    while (!strstr(unseen(terminal), text))
        if (!read_screen(terminal, PATIENCE_MS))
            fail_msg("'%s' did not appear in: %s", text, unseen(terminal));
    terminal->seen += (size_t)(strstr(unseen(terminal), text) - unseen(terminal)) + strlen(text);
}

static void press(const Terminal *terminal, const char *keys) {
    assert_int_equal(write(terminal->keyboard, keys, strlen(keys)), strlen(keys));
}

/* The prompt comes before the editor takes the terminal over, and keys mean other things till then.
 */
static void await_prompt(Terminal *terminal, const char *prompt) {
    expect(terminal, prompt);
    struct termios mode;
    for (int waited = 0; waited < PATIENCE_MS; waited++) {
        if (tcgetattr(terminal->keyboard, &mode) != 0 || !(mode.c_lflag & ICANON)) return;
        usleep(1000);
    }
}

static void say(Terminal *terminal, const char *keys, const char *reply) {
    press(terminal, keys);
    expect(terminal, reply);
    await_prompt(terminal, "> ");
}

static Terminal *start_repl(Context *cx, const char *home) {
    Terminal *terminal = start(cx, home, (const char *[]){"gradc", "repl", "--jit=tcc", NULL});
    await_prompt(terminal, "\n> ");
    return terminal;
}

static void leave(Terminal *terminal) {
    press(terminal, "\x04");
    int status = -1;
    waitpid(terminal->process, &status, 0);
    terminal->process = 0;
    assert_int_equal(status, 0);
}

static void lines_are_edited_completed_and_continued(Context *cx) {
    Terminal *terminal = start_repl(cx, scratch_folder(cx));
    say(terminal, "velocity = 2.0\r", "\n");
    say(terminal, "velo\t * 4\r", "f64 = 8.0");
    say(terminal, "softpl\t(0.0)\r", "f64 = 0.693147");
    say(terminal, ":va\t\r", "velocity: f64");
    say(terminal,
        "* 1.5\x01"
        "velocity \r",
        "f64 = 3.0");
    say(terminal, "+ 3.0\033[1~1 \033[4~ * 5\r", "f64 = 16.0");
    say(terminal, "velocity\033[1;5D9 * \033[1;5C + 1\r", "f64 = 19.0");
    say(terminal, "θ = 0.25\r", "\n");
    press(terminal, "sum([θ,\r");
    await_prompt(terminal, "\n. ");
    say(terminal, "1.0])\r", "f64 = 1.25");
    say(terminal, "nonsense\r", "error:");
    leave(terminal);
}

static void history_outlives_the_session(Context *cx) {
    const char *home = scratch_folder(cx);
    Terminal *terminal = start_repl(cx, home);
    say(terminal, "6.0 * 7\r", "= 42.0");
    leave(terminal);
    terminal = start_repl(cx, home);
    say(terminal, "\033[A\r", "= 42.0");
    leave(terminal);
}

/* Presses Ctrl-C until the reply comes, since the first may be too early for the work it stops. */
static void interrupt(Terminal *terminal, const char *reply) {
    for (int tries = 0; tries < PATIENCE_MS / RETRY_MS; tries++) {
        press(terminal, "\x03");
        while (!strstr(unseen(terminal), reply) && read_screen(terminal, RETRY_MS)) continue;
        if (strstr(unseen(terminal), reply)) break;
    }
    expect(terminal, reply);
    await_prompt(terminal, "");
}

static void an_interrupt_loses_nothing(Context *cx) {
    Terminal *terminal = start_repl(cx, scratch_folder(cx));
    say(terminal, "kept = 5.0\r", "\n");
    say(terminal,
        "fn spin(x) { for i in range(1000000) { for j in range(1000000) { x = cos(x) } } return x "
        "}\r",
        "\n");
    press(terminal, "spin(kept)\r");
    expect(terminal, "\n");
    interrupt(terminal, "interrupted\r\n> ");
    press(terminal, "while kept > 0 { kept = 2 + cos(kept) }; kept\r");
    expect(terminal, "\n");
    interrupt(terminal, "interrupted\r\n> ");
    press(terminal, "kept = [\r");
    await_prompt(terminal, "\n. ");
    interrupt(terminal, "^C\r\n> ");
    say(terminal, "kept + 1\r", "f64 = 6.0");
    leave(terminal);
}

static void steps_show_their_progress(Context *cx) {
    const char *model = scratch_file(
        cx, "m.gd", "export fn f(inout x: f64) -> (loss: f64) { x = cos(x); return x }");
    Terminal *terminal = start(
        cx, scratch_folder(cx),
        (const char *[]){"gradc", "run", model, "x=0", "--jit=tcc", "--steps=900000000000", NULL});
    expect(terminal, "\r[-----");
    expect(terminal, "/900000000000");
    expect(terminal, "loss 0.73909");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(lines_are_edited_completed_and_continued),
        TEST(history_outlives_the_session),
        TEST(an_interrupt_loses_nothing),
        TEST(steps_show_their_progress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
