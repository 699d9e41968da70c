/* Syntax errors, with advice for what people bring from Python, C and word processors. */
#include "syntax/reader.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *text, *advice;
} Hint;

static const char *find_hint(const Hint *hints, int count, const char *text) {
    for (int i = 0; i < count; i++)
        if (strcmp(hints[i].text, text) == 0) return hints[i].advice;
    return NULL;
}

static const char *help_line(Context *cx, const char *advice) {
    return advice ? format(cx, "\nhelp: %s", advice) : "";
}

/* Whether `at` comes after `//` and two words, which no division has. */
static bool is_in_slashed_comment(Context *cx, Span at) {
    if (!follows_slashes(at)) return false;
    const char *text = strstr(span_text(cx, span_whole_line(at)), "//");
    text += strspn(text, "/ \t");
    while (isalnum((unsigned char)*text) || *text == '_') text++;
    text += strspn(text, " \t:'");
    size_t length = 0;
    while (isalpha((unsigned char)text[length])) length++;
    return length && !is_among(copy_string(cx, text, length), "and or for if else");
}

#define STRAIGHT_QUOTES "write strings in straight double quotes: \"text\""
#define ASCII_MINUS "this is a typographic dash; write the ASCII '-'"

static const Hint character_hints[] = {
    {"&&", "write 'and'"},
    {"&", "write 'and', which works element by element"},
    {"||", "write 'or'"},
    {"|", "write 'or', which works element by element"},
    {"!", "write 'not'"},
    {"~", "write 'not', which works element by element"},
    {"?", "write where(condition, a, b)"},
    {"\\", "line ends carry no meaning, so a long line needs no '\\'"},
    {"/*", "comments start with '#'"},
    {"\"\"\"", "comments start with '#'"},
    {"'", STRAIGHT_QUOTES "; the transpose is x.T"},
    {"`", STRAIGHT_QUOTES},
    {"\u2018", STRAIGHT_QUOTES},
    {"\u2019", STRAIGHT_QUOTES},
    {"\u201C", STRAIGHT_QUOTES},
    {"\u201D", STRAIGHT_QUOTES},
    {"\u201E", STRAIGHT_QUOTES},
    {"\u2010", ASCII_MINUS},
    {"\u2011", ASCII_MINUS},
    {"\u2013", ASCII_MINUS},
    {"\u2014", ASCII_MINUS},
    {"\u2212", "this is the Unicode minus sign; write the ASCII '-'"},
    {"\u00D7", "write '*'"},
    {"\u00B7", "write '*'"},
    {"\u00F7", "write '/'"},
    {"\u00B2", "write '^2'"},
    {"\u00B3", "write '^3'"},
    {"\u2192", "write '->'"},
    {"\u2260", "write '!='"},
    {"\u2264", "write '<='"},
    {"\u2265", "write '>='"},
    {"\u2026", "write three full stops, '...'"},
    {"\u00B5", "this is the micro sign; the Greek letter is '\u03BC'"},
};

static unsigned code_point(const char *character) {
    size_t length = strlen(character);
    unsigned code = (unsigned char)character[0] & (0xFFU >> (length + 1));
    for (size_t i = 1; i < length; i++) code = code << 6 | ((unsigned char)character[i] & 0x3FU);
    return code;
}

void reject_character(Reader *reader) {
    Context *cx = reader->cx;
    Span at = reader->token;
    const char *text = span_text(cx, at);
    unsigned first = (unsigned char)text[0];
    const char *advice = find_hint(character_hints, COUNT_OF(character_hints), text);
    if (is_in_slashed_comment(cx, at) || (!advice && follows_slashes(at))) advice = SLASHES_ADVICE;

    if (first >= 0x80 && !text[1])
        fail_at(cx, at, "the byte 0x%02X is not valid UTF-8\nhelp: save the model as UTF-8", first);
    if (first >= 0x80)
        fail_at(cx, at, "unexpected character '%s' (U+%04X)%s", text, code_point(text),
                help_line(cx, advice ? advice : "names may hold ASCII and Greek letters"));
    if (iscntrl((int)first)) fail_at(cx, at, "unexpected control character U+%04X", first);
    if (strcmp(text, "\"") == 0) fail_at(cx, at, "this string does not end on its line");
    fail_at(cx, at, "unexpected '%s'%s", text, help_line(cx, advice));
}

void reject_number(Reader *reader) {
    const char *text = span_text(reader->cx, reader->token);
    const char *advice = "a product needs its '*', and a name cannot start with a digit";
    if (strchr(text, '_')) advice = "write the digits without '_'";
    if (strncmp(text, "0x", 2) == 0) advice = "numbers are decimal";
    if (follows_slashes(reader->token)) advice = SLASHES_ADVICE;
    if (text[strlen(text) - 1] == 'f')
        advice = "a literal needs no suffix: it takes the type of the operand that it meets";
    fail_at(reader->cx, reader->token, "'%.40s' is not a number\nhelp: %s", text, advice);
}

#define FUNCTION_FORM "a function is written 'fn name(x) { ... }' or 'fn name(x) = expression'"
#define NO_RETURN                                                                                  \
    "a value cannot stand as a statement: to give it as the result, write 'return' before it"
#define NO_KEYWORD "a variable needs no keyword or type: write 'x = 1.0'"

/* For a word at the fault, or one that opens its line. */
static const Hint word_hints[] = {
    {"def", FUNCTION_FORM},
    {"func", FUNCTION_FORM},
    {"function", FUNCTION_FORM},
    {"lambda", "an anonymous function is written 'fn(x) = expression'"},
    {"class", "write 'struct Name { field: f32[3] }'"},
    {"elif", "write 'else if'"},
    {"elseif", "write 'else if'"},
    {"as", "'as' is reserved; a cast is written f32(x), and an import takes no name"},
    {"let", NO_KEYWORD},
    {"var", NO_KEYWORD},
    {"float", NO_KEYWORD},
    {"double", NO_KEYWORD},
    {"int", NO_KEYWORD},
    {"from", "the library is always in scope; another file is read with: import \"name.gd\""},
    {"import", "the library is always in scope; another file is read with: import \"name.gd\""},
    {"is", "compare with '==' or '!=', also against None"},
    {"pass", "leave the braces empty"},
    {"print", "there is no print: return the value, or try it in 'gradc repl'"},
    {"//", SLASHES_ADVICE},
};

static const char *word_hint(const char *word) {
    return find_hint(word_hints, COUNT_OF(word_hints), word);
}

static const char *first_word_of_line(Context *cx, Span at) {
    const char *line = span_text(cx, span_whole_line(at));
    line += strspn(line, " \t}");
    if (strncmp(line, "export ", 7) == 0) line += 7;
    size_t length = 0;
    while (isalnum((unsigned char)line[length]) || line[length] == '_') length++;
    bool is_assigned = line[length + strspn(line + length, " ")] == '=';
    return copy_string(cx, line, is_assigned ? 0 : length);
}

/* Whether an expression stands where a statement should, as a last line does in Rust or Julia. */
static bool is_bare_value(const Reader *reader, const char *token, Strings expected) {
    Span line = span_whole_line(reader->token);
    const char *rest = span_text(reader->cx, (Span){line.source, reader->token.begin, line.end});
    bool assigns = rest[strcspn(rest, "=#}")] == '=';
    if (assigns || reader->mode == PARSE_EXPRESSION) return false;
    if (is_listed(expected, "'return'"))
        return isdigit((unsigned char)*token) || is_among(token, "( [ - not true false");
    bool after_target = is_listed(expected, "'='") && is_listed(expected, "'['") &&
                        is_listed(expected, "'.'") && !is_listed(expected, "'*'");
    return after_target && is_among(token, "} ; + - * / ^ ** % @ < > and or");
}

static const char *advise(Reader *reader, const char *token, Strings expected) {
    Context *cx = reader->cx;
    const char *previous = span_text(cx, reader->previous);
    const char *opening = first_word_of_line(cx, reader->token);
    bool after_value = is_listed(expected, "'*'");

    if (is_in_slashed_comment(cx, reader->token) || is_in_slashed_comment(cx, reader->previous))
        return SLASHES_ADVICE;
    if (word_hint(opening)) return word_hint(opening);
    if (word_hint(token)) return word_hint(token);
    if (is_among(previous, "elif elseif lambda let var pass")) return word_hint(previous);
    if (is_among(token, ":") && is_listed(expected, "'{'"))
        return "a block goes in braces, '{ ... }', with no colon";
    if (is_among(token, ":") && is_listed(expected, "'+='")) return NO_KEYWORD;
    if (is_among(token, "=") && is_among(opening, "if else while assert")) return "'==' compares";
    if (is_among(token, "== != < <= > >=") && after_value)
        return "comparisons do not chain: write 'a < b and b < c'";
    if (is_bare_value(reader, token, expected)) return NO_RETURN;
    if (is_among(token, "^ ** // % @") && is_listed(expected, "'+='"))
        return "the updates are += -= *= and /=; write this one out, as 'x = x^2'";
    if (is_among(token, "[") && is_among(previous, "]") && !after_value &&
        !is_listed(expected, "'return'"))
        return "a type has all its sizes in one bracket: f32[3, 2]";
    if (is_among(token, "if") && is_listed(expected, "']'") && !is_listed(expected, "','"))
        return "a comprehension has no filter, since shapes are static: write where(c, a, b)";
    if (is_among(token, "if else") && after_value)
        return "there is no 'a if c else b': write where(c, a, b), or an 'if' statement";
    if (is_among(token, ",") && is_listed(expected, "'in'"))
        return "a loop has one variable: write 'for i in range(N)', and index with it";
    if (is_among(token, "(") && is_among(previous, "for"))
        return "write 'for i in range(N) { ... }'";
    if (is_among(token, "for") && after_value)
        return "a comprehension has square brackets and one 'for': [x[i] for i in range(N)]";
    if (is_among(token, "struct const export extern") && reader->bracket_count)
        return "declarations do not nest; is a closing bracket missing above?";
    if (is_among(token, "fn") && is_listed(expected, "'struct'"))
        return "a function outside any other needs a name: 'fn name(x) = expression'";
    if (is_among(token, "{ =") && is_among(opening, "extern"))
        return "an 'extern fn' has its body in C, and none here";
    if (is_listed(expected, "'fn'") && !is_listed(expected, "'for'") &&
        isalpha((unsigned char)*token))
        return "only 'const', 'struct', 'fn', 'export fn', 'extern fn' and 'import' can stand "
               "outside a function";
    if (is_among(token, "( [") && is_listed(expected, "'return'"))
        return "no statement starts with a bracket: unpack with 'a, b = ...'";
    if (is_listed(expected, "a name") &&
        is_among(token, "and assert break const continue else export extern false fn for if in "
                        "inout None not or param return struct true while"))
        return format(cx, "'%s' is a reserved word", token);
    if (follows_slashes(reader->token) || follows_slashes(reader->previous)) return SLASHES_ADVICE;
    return NULL;
}

/* The tokens that start an expression, a statement or a declaration are told as such, and those
 * that could only continue an expression are left out. */
static const char *summarise(Context *cx, Strings expected, bool starts_piece) {
    if (is_listed(expected, "'return'") && is_listed(expected, "'}'")) return "a statement or '}'";
    if (starts_piece && is_listed(expected, "'for'"))
        return "an expression, a statement or a declaration";
    if (is_listed(expected, "'struct'"))
        return is_listed(expected, "'for'") ? "the end of the line, or ';'" : "a declaration";
    if (is_listed(expected, "a number")) return "an expression";
    if (is_listed(expected, "'+='")) return "'='";
    bool after_value = is_listed(expected, "'*'");
    Strings told = {0};
    FOR_EACH(token, expected)
        if (!after_value || is_among(token, "',' ')' ']' '{' '}' '='")) PUSH(cx, told, token);
    if (!told.count) return "an operator";
    const char *last = POP(told);
    return told.count ? format(cx, "%s or %s", join(cx, told, ", "), last) : last;
}

static const char *open_bracket_note(Reader *reader) {
    if (!reader->bracket_count) return "";
    Span open = reader->brackets[reader->bracket_count - 1];
    return format(reader->cx, "\nnote: the '%c' at line %d, column %d is still open",
                  open.source->text[open.begin], span_line(open), span_column(open));
}

void reject_token(Reader *reader, Strings expected) {
    Context *cx = reader->cx;
    const char *wanted = summarise(cx, expected, reader->previous.begin == reader->previous.end);
    if (reader->token.begin == reader->token.end) {
        reader->failed_at_end = true;
        Span end = {reader->previous.source, reader->previous.end, reader->previous.end};
        fail_at(cx, end, "expected %s, but the text ends here%s", wanted,
                open_bracket_note(reader));
    }
    const char *token = span_text(cx, reader->token);
    bool starts_line = span_line(reader->token) > span_line(reader->previous);
    bool wants_closer =
        is_listed(expected, "')'") || is_listed(expected, "']'") || is_listed(expected, "'}'");
    bool is_unclosed = wants_closer && (starts_line || is_among(token, ") ] }"));
    fail_at(cx, reader->token, "expected %s, found '%.40s'%s%s", wanted, token,
            is_unclosed ? open_bracket_note(reader) : "",
            help_line(cx, advise(reader, token, expected)));
}

void reject_call_statement(Reader *reader, Span function) {
    const char *name = span_text(reader->cx, function);
    const char *advice = follows_slashes(function) ? SLASHES_ADVICE : word_hint(name);
    fail_at(reader->cx, function, "a call of '%.40s' cannot stand as a statement\nhelp: %s", name,
            advice ? advice
                   : "functions change nothing, so use the result: 'y = f(x)' or 'return f(x)'");
}
