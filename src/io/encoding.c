#include "io/encoding.h"

#include "base/diagnostic.h"
#include "base/text.h"
#include "io/formats.h"

#include <iconv.h>
#include <string.h>

enum { LONGEST_SHOWN = 120 };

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
    if (bytes.length && memchr(bytes.data, '\0', bytes.length)) refuse_binary(cx, path, bytes);
    return bytes;
}

static bool is_control(const unsigned char *at) {
    return *at < ' ' || *at == 0x7F || (*at == 0xC2 && at[1] < 0xA0);
}

const char *printable(Context *cx, const char *text) {
    if (!text) return "";
    size_t length = strnlen(text, LONGEST_SHOWN);
    while (length && (text[length] & 0xC0) == 0x80) length--;
    Text shown = {0};
    for (size_t i = 0; i < length; i++) {
        const unsigned char *at = (const unsigned char *)text + i;
        bool ends_control = i > 0 && at[-1] == 0xC2 && is_control(at - 1);
        text_printf(cx, &shown, is_control(at) || ends_control ? "\\x%02x" : "%c", *at);
    }
    return format(cx, "%s%s", text_string(&shown), text[length] ? "..." : "");
}
