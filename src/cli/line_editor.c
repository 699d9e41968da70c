#include "cli/line_editor.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000, LIST_WIDTH = 80 };

/* libedit would insert the tail of a sequence that it does not know. */
static const struct {
    const char *key, *action;
} KEYS[] = {
    {"^I", "complete"},
    {"^R", "em-inc-search-prev"},
    {"^W", "ed-delete-prev-word"},
    {"\\e[1~", "ed-move-to-beg"}, /* Home and End, under tmux and on the console */
    {"\\e[4~", "ed-move-to-end"},
    {"\\e[3~", "ed-delete-next-char"},
    {"\\e[5~", "ed-search-prev-history"}, /* Page Up and Page Down */
    {"\\e[6~", "ed-search-next-history"},
    {"\\e[1;5D", "ed-prev-word"}, /* Ctrl and Alt, with Left and Right */
    {"\\e[1;5C", "em-next-word"},
    {"\\e[1;3D", "ed-prev-word"},
    {"\\e[1;3C", "em-next-word"},
};

struct Editor {
    Context *cx;
    EditLine *terminal; /* NULL for a script */
    FILE *screen;
    History *history;
    const char *history_path;
    const char *prompt;
    Completer *completer;
    void *completer_state;
};

typedef struct {
    Editor *editor;
    unsigned char effect; /* a CC_ code */
} Completion;

static Editor *editor_of(EditLine *terminal) {
    Editor *editor;
    el_get(terminal, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *terminal) {
    return editor_of(terminal)->prompt;
}

static void list_words(FILE *screen, Strings words) {
    int width = 0;
    FOR_EACH(word, words)
        if ((int)strlen(word) + 2 > width) width = (int)strlen(word) + 2;
    int per_line = width && width < LIST_WIDTH ? LIST_WIDTH / width : 1;
    FOR_EACH_INDEXED(word_index, word, words)
        fprintf(screen, "%s%-*s", word_index % per_line ? "" : "\n", width, word);
    fputc('\n', screen);
}

static const char *word_start(const LineInfo *line) {
    const char *start = line->cursor;
    while (start > line->buffer && (isalnum((unsigned char)start[-1]) || start[-1] == '_' ||
                                    (unsigned char)start[-1] > 0x7F))
        start--;
    return start;
}

static void complete_word(Context *cx, void *state) {
    Completion *completion = state;
    const Editor *editor = completion->editor;
    const LineInfo *line = el_line(editor->terminal);
    const char *start = word_start(line);
    const char *before = copy_string(cx, line->buffer, (size_t)(start - line->buffer));
    const char *word = copy_string(cx, start, (size_t)(line->cursor - start));
    if (!*word && !before[strspn(before, " ")]) {
        el_insertstr(editor->terminal, "    ");
        completion->effect = CC_REFRESH;
        return;
    }
    Strings candidates = editor->completer(cx, editor->completer_state, before);
    Strings matches = {0};
    size_t typed = strlen(word);
    FOR_EACH(candidate, candidates)
        if (strncmp(candidate, word, typed) == 0) PUSH(cx, matches, candidate);
    if (matches.count == 0) return;

    const char *first = matches.items[0];
    size_t shared = strlen(first);
    FOR_EACH(match, matches)
        while (strncmp(match, first, shared) != 0 || (shared && (first[shared] & 0xC0) == 0x80))
            shared--;
    if (shared > typed)
        el_insertstr(editor->terminal, copy_string(cx, first + typed, shared - typed));
    bool lists = shared <= typed && matches.count > 1;
    if (lists) list_words(editor->screen, matches);
    completion->effect = lists ? CC_REDISPLAY : CC_REFRESH;
}

static unsigned char on_tab(EditLine *terminal, int key) {
    (void)key;
    Context scratch = {0};
    Completion completion = {editor_of(terminal), CC_ERROR};
    (void)context_try(&scratch, complete_word, &completion);
    context_release(&scratch);
    return completion.effect;
}

static void close_terminal(void *state) {
    Editor *editor = state;
    if (editor->terminal) el_end(editor->terminal);
    if (editor->history) history_end(editor->history);
}

static void open_terminal(Context *cx, Editor *editor) {
    /* Without it libedit drops Greek letters. Numbers stay in the "C" locale. */
    setlocale(LC_CTYPE, "");
    if (MB_CUR_MAX == 1) setlocale(LC_CTYPE, "C.UTF-8");
    editor->screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    editor->terminal = el_init("gradc", stdin, editor->screen, stderr);
    editor->history = history_init();
    context_defer(cx, close_terminal, editor);
    if (!editor->terminal || !editor->history) fail_at(cx, NOWHERE, "cannot set up the terminal");

    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->history, &event, H_SETUNIQUE, 1);
    const char *home = getenv("HOME");
    if (home) editor->history_path = format(cx, "%s/.gradc_history", home);
    if (home) history(editor->history, &event, H_LOAD, editor->history_path);

    EditLine *terminal = editor->terminal;
    el_set(terminal, EL_CLIENTDATA, editor);
    el_set(terminal, EL_EDITOR, "emacs");
    el_set(terminal, EL_SIGNAL, 1);
    el_set(terminal, EL_PROMPT, current_prompt);
    el_set(terminal, EL_HIST, history, editor->history);
    el_set(terminal, EL_ADDFN, "complete", "Complete a name", on_tab);
    for (int i = 0; i < COUNT_OF(KEYS); i++)
        el_set(terminal, EL_BIND, KEYS[i].key, KEYS[i].action, NULL);
    el_source(terminal, NULL);
}

Editor *open_editor(Context *cx, Completer *completer, void *state) {
    Editor *editor = NEW(cx, Editor);
    *editor = (Editor){.cx = cx, .completer = completer, .completer_state = state};
    if (isatty(STDIN_FILENO)) open_terminal(cx, editor);
    return editor;
}

bool is_interactive(const Editor *editor) {
    return editor->terminal != NULL;
}

static LineStatus read_from_terminal(Editor *editor, const char **line) {
    int count = 0;
    errno = 0;
    const char *typed = el_gets(editor->terminal, &count);
    if (!typed) {
        bool was_interrupted = count < 0 && errno == EINTR;
        fputs(was_interrupted ? "^C\n" : "\n", editor->screen);
        return was_interrupted ? LINE_CANCELLED : LINES_ENDED;
    }
    *line = copy_string(editor->cx, typed, strcspn(typed, "\r\n"));
    if (!**line) return LINE_READ;
    HistEvent event;
    history(editor->history, &event, H_ENTER, *line);
    if (editor->history_path) history(editor->history, &event, H_SAVE, editor->history_path);
    return LINE_READ;
}

static LineStatus read_from_script(Context *cx, const char **line) {
    Text text = {0};
    int byte;
    while ((byte = getchar()) != EOF && byte != '\n') {
        if (byte == '\0') fail_at(cx, NOWHERE, "the input is not text: it holds a zero byte");
        if (text.length == LIMIT_SOURCE_BYTES)
            fail_at(cx, NOWHERE, "a line is longer than the limit of %zu MiB",
                    LIMIT_SOURCE_BYTES >> 20);
        text_append(cx, &text, &(char){(char)byte}, 1);
    }
    if (ferror(stdin)) fail_at(cx, NOWHERE, "cannot read the input: %s", strerror(errno));
    if (byte == EOF && text.length == 0) return LINES_ENDED;
    if (text.length && text.chars[text.length - 1] == '\r') text.chars[text.length - 1] = '\0';
    *line = text_string(&text);
    if (strncmp(*line, "\uFEFF", 3) == 0) *line += 3;
    return LINE_READ;
}

LineStatus read_line(Editor *editor, const char *prompt, const char **line) {
    editor->prompt = prompt;
    return editor->terminal ? read_from_terminal(editor, line) : read_from_script(editor->cx, line);
}
