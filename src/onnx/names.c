#include "onnx/names.h"

#include "base/text.h"

#include <string.h>

/* A weight's name is part of the name of a file. */
enum { LONGEST_SHORT_NAME = 100 };

static const char reserved_words[] = "_ and as assert break const continue else export extern "
                                     "false fn for if import in inout None not or param return "
                                     "struct true while";

int word_position(const char *words, const char *word) {
    size_t wanted = strlen(word);
    for (int position = 0; *words; position++) {
        size_t length = strcspn(words, " ");
        if (length == wanted && strncmp(words, word, length) == 0) return position;
        words += length + (words[length] == ' ');
    }
    return -1;
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

const char *clean_name(Context *cx, const char *name) {
    Text clean = {0};
    if (!*name || is_digit(*name)) text_append(cx, &clean, "v", 1);
    for (const char *at = name; *at; at++) {
        bool continues_character = at > name && (*at & 0xC0) == 0x80;
        if (!continues_character) text_append(cx, &clean, is_name_character(*at) ? at : "_", 1);
    }
    if (word_position(reserved_words, text_string(&clean)) >= 0) text_append(cx, &clean, "_", 1);
    return text_string(&clean);
}

const char *layer_of(Context *cx, const char *name) {
    const char *last = strrchr(name, '/');
    return copy_string(cx, name, last ? (size_t)(last - name) : 0);
}

static size_t length_without(const char *text, size_t length, const char *suffix) {
    size_t kept = length - strlen(suffix);
    return length > strlen(suffix) && strncmp(text + kept, suffix, length - kept) == 0 ? kept
                                                                                       : length;
}

const char *short_name(Context *cx, const char *name) {
    Text path = {0};
    for (const char *step = name + strspn(name, "/"); *step;) {
        size_t length = strcspn(step, "/");
        const char *next = step + length + (step[length] == '/');
        /* PyTorch calls item 0 of the list `blocks` "blocks/blocks.0". */
        bool is_repeated = strncmp(step, next, length) == 0 && next[length] == '.';
        if (!is_repeated) text_append(cx, &path, step, (size_t)(next - step));
        step = next;
    }
    const char *text = text_string(&path);
    size_t length = length_without(text, length_without(text, path.length, "_output_0"), ":0");
    size_t skipped = length > LONGEST_SHORT_NAME ? length - LONGEST_SHORT_NAME : 0;
    return clean_name(cx, copy_string(cx, text + skipped, length - skipped));
}

bool is_taken(const NameSet *set, const char *name) {
    return name_get(&set->suffixes, name) != NULL;
}

void take_name(Context *cx, NameSet *set, const char *name) {
    if (!is_taken(set, name))
        name_put(cx, &set->suffixes, name, duplicate(cx, &(int){1}, 1, sizeof(int)));
}

const char *take_unique_name(Context *cx, NameSet *set, const char *name) {
    int *suffix = name_get(&set->suffixes, name);
    const char *unique = name;
    while (is_taken(set, unique)) unique = format(cx, "%s_%d", name, ++*suffix);
    take_name(cx, set, unique);
    return unique;
}
