#include "io/json_text.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "io/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Each respelling adds two bytes: a pair of quotes, or "e0". */
enum { ADDED_BYTES = 2, DIGITS_OF_I64 = 19 };

typedef struct {
    Text text;
    VECTOR(size_t) ends; /* of the respelt tokens, in `text` */
} Respelling;

static size_t token_length(const char *at) {
    if (*at != '"') {
        size_t length = strcspn(at, "\"[]{},: \t\r\n");
        return length ? length : 1;
    }
    size_t length = 1;
    while (at[length] && at[length] != '"') length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == '"');
}

static bool is_non_finite(const char *token, size_t length) {
    static const char *const WORDS[] = {"NaN", "Infinity", "-Infinity"};
    for (int i = 0; i < COUNT_OF(WORDS); i++)
        if (length == strlen(WORDS[i]) && memcmp(token, WORDS[i], length) == 0) return true;
    return false;
}

static bool is_huge_integer(const char *token, size_t length) {
    if (length < DIGITS_OF_I64) return false;
    char *end;
    errno = 0;
    (void)strtoll(token, &end, 10);
    return errno == ERANGE && end == token + length;
}

/* Empty if nothing needs it. */
static Respelling respell(Context *cx, const char *text) {
    Respelling out = {0};
    const char *copied = text;
    for (size_t length; *text; text += length) {
        length = token_length(text);
        bool is_word = is_non_finite(text, length);
        if (!is_word && !is_huge_integer(text, length)) continue;
        text_append(cx, &out.text, copied, (size_t)(text - copied));
        text_printf(cx, &out.text, is_word ? "\"%.*s\"" : "%.*se0", (int)length, text);
        PUSH(cx, out.ends, out.text.length);
        copied = text + length;
    }
    if (out.ends.count) text_append(cx, &out.text, copied, strlen(copied));
    return out;
}

static const char *advice_for(const json_error_t *error) {
    if (strcasestr(error->text, "'nan'") || strcasestr(error->text, "'inf'") ||
        strstr(error->text, "near '-'"))
        return "\nhelp: write NaN, Infinity or -Infinity";
    if (strstr(error->text, "near '/'")) return "\nnote: JSON has no comments";
    if (strstr(error->text, "near '''"))
        return "\nhelp: JSON takes double quotes: write it with json.dump, not print";
    if (strstr(error->text, "end of file expected near '{'"))
        return "\nhelp: put the records in one list, as pandas does without lines=True";
    if (strstr(error->text, "near '}'") || strstr(error->text, "near ']'"))
        return "\nnote: JSON allows no comma after the last item";
    return "";
}

static void release_json(void *json) {
    json_decref(json);
}

json_t *keep_json(Context *cx, json_t *json) {
    if (!json) {
        cx->out_of_memory = true;
        context_unwind(cx);
    }
    context_defer(cx, release_json, json);
    return json;
}

json_t *load_json(Context *cx, const char *path, Bytes bytes) {
    Bytes text = decode_text(cx, path, bytes);
    if (text.length == 0) fail_at(cx, NOWHERE, "'%s' is empty", path);
    const char *written = copy_string(cx, text.data, text.length);
    Respelling respelt = respell(cx, written);
    json_error_t error;
    json_t *document = json_loads(respelt.ends.count ? text_string(&respelt.text) : written,
                                  JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (document) return keep_json(cx, document);

    size_t bytes_read = error.position > 0 ? (size_t)error.position : 1;
    uint32_t last_read = (uint32_t)bytes_read - 1;
    FOR_EACH(end, respelt.ends)
        if (end <= bytes_read) last_read -= ADDED_BYTES;
    Span at = {new_source(cx, path, written, text.length), last_read, last_read};
    fail_at(cx, at, "not valid JSON: %s%s", error.text, advice_for(&error));
}
