/* Strings in a context's memory. Numbers follow the thread's locale, which the API sets to "C". */
#ifndef GRADC_BASE_TEXT_H
#define GRADC_BASE_TEXT_H

#include "base/vector.h"

#include <stdarg.h>

/* A string under construction. A zeroed one is empty. */
typedef struct {
    char *chars;
    size_t length, capacity;
} Text;

void text_append(Context *cx, Text *text, const char *chars, size_t length);
void text_printf(Context *cx, Text *text, const char *pattern, ...) PRINTF_LIKE(3);
void text_vprintf(Context *cx, Text *text, const char *pattern, va_list arguments);
const char *text_string(const Text *text);

const char *format(Context *cx, const char *pattern, ...) PRINTF_LIKE(2);
const char *copy_string(Context *cx, const char *chars, size_t length);
const char *join(Context *cx, Strings parts, const char *separator);

/* Up to a NULL. For long texts, which `format` measures a byte at a time. */
const char *concatenate(Context *cx, const char *const *parts);
#define CONCATENATE(cx, ...) concatenate(cx, (const char *const[]){__VA_ARGS__, NULL})

/* The shortest decimal that reads back as the finite `value`; it has a point or an exponent. */
const char *real_text(Context *cx, double value, bool single);

/* The candidate that `name` is most likely a misspelling of, or NULL. */
const char *nearest_name(const char *name, Strings candidates);

/* An ASCII letter or digit, or `_`. */
bool is_name_character(char character);

bool is_listed(Strings strings, const char *wanted);

/* Whether `word` is one of those in "a list like this". */
bool is_among(const char *word, const char *spaced_words);

#endif
