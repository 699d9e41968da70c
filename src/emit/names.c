#include "emit/names.h"

#include "base/text.h"
#include "emit/reserved_names.h"
#include "emit/template.h"

#include <ctype.h>
#include <string.h>

struct CScope {
    Context *cx; /* an inner scope's may be closed sooner */
    CScope *outer;
    const Reserved *reserved;
    Templates templates;
    NameMap own, inner; /* the names held here, and in the scopes within */
    NameMap repeats;    /* from a name to the last number that it was given */
};

CScope *new_scope(Context *cx, CScope *outer) {
    CScope *scope = NEW(cx, CScope);
    scope->cx = cx;
    scope->outer = outer;
    scope->reserved = outer ? outer->reserved : reserved_names(cx);
    scope->templates = outer ? outer->templates : read_templates(cx);
    return scope;
}

static bool is_runtime_name(Context *cx, const CScope *scope, const char *name) {
    LaneType form;
    if (parse_form(name, &form)) return form.lanes > 1;
    const char *piece = piece_of(cx, name, &form);
    return piece && name_get(&scope->templates, piece);
}

static bool is_reserved(Context *cx, const CScope *scope, const char *name) {
    return reservation_of(scope->reserved, name) || is_runtime_name(cx, scope, name);
}

static bool is_held(const CScope *scope, const char *name) {
    if (name_get(&scope->inner, name)) return true;
    for (; scope; scope = scope->outer)
        if (name_get(&scope->own, name)) return true;
    return false;
}

static const char *hold(Context *cx, CScope *scope, const char *name) {
    name_put(cx, &scope->own, name, name);
    for (CScope *outer = scope->outer; outer; outer = outer->outer) {
        if (name_get(&outer->inner, name)) continue;
        const char *kept = outer->cx == cx ? name : copy_string(outer->cx, name, strlen(name));
        name_put(outer->cx, &outer->inner, kept, kept);
    }
    return name;
}

/* The name of the Greek letter that `text` starts with, or NULL. */
static const char *greek_letter(const char *text, bool *is_capital) {
    static const char *const letters[] = {
        "alpha", "beta",   "gamma",   "delta", "epsilon", "zeta",    "eta",  "theta", "iota",
        "kappa", "lambda", "mu",      "nu",    "xi",      "omicron", "pi",   "rho",   "sigma",
        "sigma", "tau",    "upsilon", "phi",   "chi",     "psi",     "omega"};
    enum { CAPITAL_ALPHA = 0x391, SMALL_ALPHA = 0x3B1 };
    if ((text[0] & 0xE0) != 0xC0 || (text[1] & 0xC0) != 0x80) return NULL;
    int code = (text[0] & 0x1F) << 6 | (text[1] & 0x3F);
    *is_capital = code < SMALL_ALPHA;
    int place = code - (*is_capital ? CAPITAL_ALPHA : SMALL_ALPHA);
    return place >= 0 && place < COUNT_OF(letters) ? letters[place] : NULL;
}

const char *identifier_from(Context *cx, const char *text) {
    Text name = {0};
    for (; *text; text++) {
        bool is_capital;
        const char *letter = greek_letter(text, &is_capital);
        if (letter)
            text_printf(cx, &name, "%c%s", is_capital ? toupper(*letter) : *letter, letter + 1);
        else if (isascii(*text) && isalnum(*text))
            text_append(cx, &name, text, 1);
        else if ((*text & 0xC0) != 0x80)
            text_append(cx, &name, "_", 1);
    }
    /* Any name that starts with `__`, or with `_` and a capital, may be the compiler's. */
    const char *chars = text_string(&name);
    bool starts_well = isalpha(chars[0]) || (chars[0] == '_' && islower(chars[1]));
    return starts_well ? chars : format(cx, "v%s", chars);
}

const char *public_name(Context *cx, const CScope *scope, const char *wanted) {
    const char *name = identifier_from(cx, wanted);
    return is_reserved(cx, scope, name) ? format(cx, "%s_", name) : name;
}

const char *member_name(Context *cx, const CScope *scope, const char *wanted) {
    const char *name = identifier_from(cx, wanted);
    bool clashes = reservation_of(scope->reserved, name) == RESERVED_WORD || is_held(scope, name);
    return clashes ? format(cx, "%s_", name) : name;
}

bool can_name_extern(Context *cx, const CScope *scope, const char *name) {
    return reservation_of(scope->reserved, name) != RESERVED_WORD &&
           !is_runtime_name(cx, scope, name) && !is_held(scope, name);
}

const char *claim_parameter_name(Context *cx, CScope *scope, const char *wanted) {
    const char *name = public_name(cx, scope, wanted);
    while (is_held(scope, name)) name = format(cx, "%s_", name);
    return hold(cx, scope, name);
}

/* Numbering goes on from where the outer scopes stopped, so that no number is tried twice. */
static int *last_number(Context *cx, CScope *scope, const char *name) {
    int *number = name_get(&scope->repeats, name);
    if (number) return number;
    number = NEW(cx, int);
    const int *inherited = NULL;
    for (const CScope *outer = scope->outer; outer && !inherited; outer = outer->outer)
        inherited = name_get(&outer->repeats, name);
    *number = inherited ? *inherited : 1;
    name_put(cx, &scope->repeats, name, number);
    return number;
}

const char *claim_name(Context *cx, CScope *scope, const char *wanted) {
    const char *stem = public_name(cx, scope, wanted);
    if (!is_held(scope, stem)) return hold(cx, scope, stem);
    int *number = last_number(cx, scope, stem);
    const char *joint = isdigit(stem[strlen(stem) - 1]) ? "_" : "";
    const char *name;
    do name = public_name(cx, scope, format(cx, "%s%s%d", stem, joint, ++*number));
    while (is_held(scope, name));
    return hold(cx, scope, name);
}

/* How many bytes the character at `text` has, or 0 if it is not UTF-8 or must not be shown:
 * compilers warn of the marks that reverse the direction of text. */
static size_t printable_length(const unsigned char *text, size_t left) {
    if (text[0] < 0x80) return text[0] >= ' ' && text[0] != 0x7F;
    size_t length = text[0] >= 0xF0 ? 4 : text[0] >= 0xE0 ? 3 : 2;
    if (text[0] < 0xC2 || length > left) return 0;
    uint32_t code = text[0] & (0xFFU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (text[i] & 0x3F);
    }
    static const uint32_t least[] = {[2] = 0xA0, [3] = 0x800, [4] = 0x10000};
    bool is_valid = code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    bool steers = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return is_valid && !steers ? length : 0;
}

const char *comment_text(Context *cx, const char *text, size_t length) {
    Text safe = {0};
    char last = ' ';
    for (size_t at = 0; at < length;) {
        size_t bytes = printable_length((const unsigned char *)text + at, length - at);
        const char *next = bytes ? text + at : " ";
        bool pairs_up = (last == '*' && *next == '/') || (last == '/' && *next == '*') ||
                        (last == '?' && *next == '?');
        if (pairs_up) text_append(cx, &safe, " ", 1);
        bytes = bytes ? bytes : 1;
        text_append(cx, &safe, next, bytes);
        last = *next;
        at += bytes;
    }
    while (safe.length && safe.chars[safe.length - 1] == ' ') safe.chars[--safe.length] = '\0';
    /* A backslash at the end of a line would join the next one to it. */
    if (safe.length && safe.chars[safe.length - 1] == '\\') text_append(cx, &safe, ".", 1);
    return text_string(&safe);
}

const char *file_name_comment(Context *cx, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return comment_text(cx, name, strlen(name));
}
