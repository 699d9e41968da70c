#include "io/encoding.h"

#include "base/diagnostic.h"
#include "base/text.h"

#include <iconv.h>
#include <string.h>

enum { LONGEST_QUOTED = 40 };

static bool starts_with(Bytes bytes, const char *mark) {
    return bytes.length >= strlen(mark) && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

static Bytes from_utf16(Context *cx, const char *path, Bytes bytes) {
    size_t room = bytes.length / 2 * 3;
    char *text = allocate(cx, room + 1, 1);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        fail_at(cx, NOWHERE, "'%s' is UTF-16, which this system cannot convert", path);
    char *from = (char *)bytes.data;
    char *to = text;
    size_t converted = iconv(converter, &from, &bytes.length, &to, &room);
    iconv_close(converter);
    if (converted == (size_t)-1) fail_at(cx, NOWHERE, "'%s' is damaged UTF-16 text", path);
    return (Bytes){text, (size_t)(to - text)};
}

Bytes decode_text(Context *cx, const char *path, Bytes bytes) {
    if (starts_with(bytes, "\xEF\xBB\xBF"))
        bytes = (Bytes){bytes.data + 3, bytes.length - 3};
    else if (starts_with(bytes, "\xFF\xFE") || starts_with(bytes, "\xFE\xFF"))
        bytes = from_utf16(cx, path, bytes);
    if (bytes.length && memchr(bytes.data, '\0', bytes.length))
        fail_at(cx, NOWHERE,
                "'%s' is not a text file: it holds a zero byte\nhelp: save it as UTF-8", path);
    return bytes;
}

const char *quoted(Context *cx, const char *text) {
    size_t length = strnlen(text, LONGEST_QUOTED);
    while (length && (text[length] & 0xC0) == 0x80) length--;
    char *shown = duplicate(cx, text, length, 1);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)shown[i] < ' ' || shown[i] == 0x7F) shown[i] = ' ';
    return format(cx, "'%.*s%s'", (int)length, shown, text[length] ? "..." : "");
}
