#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(Context *cx, Text *text, size_t extra) {
    if (text->chars && text->length + extra < text->capacity) return;
    size_t needed = text->length + extra + 1;
    size_t capacity = needed > 2 * text->capacity ? needed : 2 * text->capacity;
    char *grown = allocate(cx, capacity, 1);
    if (text->chars) memcpy(grown, text->chars, text->length);
    text->chars = grown;
    text->capacity = capacity;
}

void text_append(Context *cx, Text *text, const char *chars, size_t length) {
    reserve(cx, text, length);
    if (length) memcpy(text->chars + text->length, chars, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void text_vprintf(Context *cx, Text *text, const char *pattern, va_list arguments) {
    char small[256];
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(small, sizeof small, pattern, again);
    va_end(again);
    if (length < sizeof small) {
        text_append(cx, text, small, length);
        return;
    }
    reserve(cx, text, length);
    text->length += (size_t)vsnprintf(text->chars + text->length, length + 1, pattern, arguments);
}

void text_printf(Context *cx, Text *text, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(cx, text, pattern, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->chars ? text->chars : "";
}

const char *format(Context *cx, const char *pattern, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(cx, &text, pattern, arguments);
    va_end(arguments);
    return text_string(&text);
}

const char *copy_string(Context *cx, const char *chars, size_t length) {
    Text text = {0};
    text_append(cx, &text, chars, length);
    return text_string(&text);
}

const char *concatenate(Context *cx, const char *const *parts) {
    size_t length = 0;
    for (int i = 0; parts[i]; i++) length += strlen(parts[i]);
    Text text = {0};
    reserve(cx, &text, length);
    for (int i = 0; parts[i]; i++) text_append(cx, &text, parts[i], strlen(parts[i]));
    return text.chars;
}

const char *join(Context *cx, Strings parts, const char *separator) {
    Text text = {0};
    for (int i = 0; i < parts.count; i++)
        text_printf(cx, &text, "%s%s", i ? separator : "", parts.items[i]);
    return text_string(&text);
}

const char *real_text(Context *cx, double value, bool single) {
    char digits[40];
    for (int precision = single ? 6 : 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (single ? strtof(digits, NULL) == (float)value : strtod(digits, NULL) == value) break;
    }
    return format(cx, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

enum { LONGEST_COMPARED = 63 };

/* Insertions, deletions, replacements and swaps of neighbours; case is free. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int table[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = table[i - 1][j - 1] + differ;
                if (table[i - 1][j] < best) best = table[i - 1][j] + 1;
                if (table[i][j - 1] < best) best = table[i][j - 1] + 1;
            }
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped && table[i - 2][j - 2] < best) best = table[i - 2][j - 2] + 1;
            table[i][j] = best;
        }
    }
    return table[a_length][b_length];
}

const char *nearest_name(const char *name, Strings candidates) {
    size_t length = strlen(name);
    if (length > LONGEST_COMPARED) return NULL;
    const char *nearest = NULL;
    int least = length < 2 ? 1 : (int)(length + 4) / 3;
    FOR_EACH(candidate, candidates) {
        size_t other = strlen(candidate);
        if (other > LONGEST_COMPARED) continue;
        int distance = edit_distance(name, (int)length, candidate, (int)other);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

bool is_name_character(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || character == '_';
}

bool is_listed(Strings strings, const char *wanted) {
    FOR_EACH(string, strings)
        if (strcmp(string, wanted) == 0) return true;
    return false;
}

bool is_among(const char *word, const char *spaced_words) {
    size_t length = strlen(word);
    for (const char *at = strstr(spaced_words, word); length && at; at = strstr(at + 1, word))
        if ((at == spaced_words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}
