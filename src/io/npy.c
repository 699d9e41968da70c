#include "io/npy.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char MAGIC[] = NPY_MAGIC;
enum { MAGIC_BYTES = sizeof MAGIC - 1, HEADER_ALIGNMENT = 64 };

static const bool HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

/* One of NumPy's number types, and ours for it. */
typedef struct {
    char kind;
    int bytes;
    DType dtype;
} Encoding;

/* Those that we write come first. */
static const Encoding ENCODINGS[] = {
    {'b', 1, BOOL}, {'i', 1, I8},  {'u', 1, U8},  {'i', 2, I16}, {'i', 4, I32}, {'i', 8, I64},
    {'f', 4, F32},  {'f', 8, F64}, {'f', 2, F32}, {'u', 2, I32}, {'u', 4, I64}, {'u', 8, I64},
};

typedef struct {
    Context *cx;
    Span at;
    const char *path;
    const char *header; /* a Python dict */
    Bytes data;
    const Encoding *encoding;
    bool big_endian, fortran_order;
    Type type;
} Npy;

static _Noreturn void refuse(const Npy *npy, const char *reason) {
    fail_at(npy->cx, npy->at, "'%s' %s", npy->path, reason);
}

static _Noreturn void refuse_header(const Npy *npy) {
    refuse(npy, "has a damaged .npy header");
}

static uint64_t read_word(const char *bytes, int count, bool big_endian) {
    uint64_t word = 0;
    for (int i = 0; i < count; i++)
        word = word << 8 | (unsigned char)bytes[big_endian ? i : count - 1 - i];
    return word;
}

static void split_file(Npy *npy, Bytes file) {
    if (file.length == 0) refuse(npy, "is empty");
    if (file.length < MAGIC_BYTES + 2 || memcmp(file.data, MAGIC, MAGIC_BYTES) != 0)
        refuse(npy, "is not a .npy file\nhelp: numpy.save writes one");
    int version = (unsigned char)file.data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        refuse(npy, format(npy->cx, "has .npy version %d, and only 1 to 3 are known", version));
    int length_bytes = version == 1 ? 2 : 4;
    size_t start = MAGIC_BYTES + 2 + (size_t)length_bytes;
    if (file.length < start) refuse_header(npy);
    size_t length = read_word(file.data + MAGIC_BYTES + 2, length_bytes, false);
    if (length > file.length - start) refuse_header(npy);
    npy->header = copy_string(npy->cx, file.data + start, length);
    npy->data = (Bytes){file.data + start + length, file.length - start - length};
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\n");
}

static bool is_quote(char c) {
    return c == '\'' || c == '"';
}

static const char *value_of(const Npy *npy, const char *key) {
    const char *found = strstr(npy->header, key);
    if (!found || !is_quote(found[strlen(key)])) refuse_header(npy);
    const char *colon = skip_spaces(found + strlen(key) + 1);
    if (*colon != ':') refuse_header(npy);
    return skip_spaces(colon + 1);
}

static const char *kind_text(char kind) {
    switch (kind) {
    case 'c': return "complex numbers";
    case 'f': return "extended-precision floats";
    case 'O': return "Python objects";
    case 'S':
    case 'U': return "text";
    case 'm':
    case 'M': return "dates or times";
    default: return "records or values of an unknown type";
    }
}

static void parse_encoding(Npy *npy) {
    const char *text = value_of(npy, "descr");
    char kind = '\0';
    if (is_quote(*text++)) {
        npy->big_endian = *text == '>' || (*text != '<' && HOST_IS_BIG_ENDIAN);
        if (*text && strchr("<>|=", *text)) text++;
        kind = *text;
    }
    for (int i = 0; i < COUNT_OF(ENCODINGS); i++)
        if (kind == ENCODINGS[i].kind && text[1] == '0' + ENCODINGS[i].bytes && is_quote(text[2]))
            npy->encoding = &ENCODINGS[i];
    if (!npy->encoding)
        refuse(npy,
               format(npy->cx, "holds %s\nhelp: save it with .astype(float)", kind_text(kind)));
}

static void parse_order(Npy *npy) {
    const char *text = value_of(npy, "fortran_order");
    npy->fortran_order = strncmp(text, "True", 4) == 0;
    if (!npy->fortran_order && strncmp(text, "False", 5) != 0) refuse_header(npy);
}

static void parse_shape(Npy *npy) {
    const char *text = value_of(npy, "shape");
    if (*text != '(') refuse_header(npy);
    int64_t dims[LIMIT_RANK];
    int rank = 0;
    for (text = skip_spaces(text + 1); *text != ')'; rank++) {
        if (!isdigit((unsigned char)*text)) refuse_header(npy);
        if (rank == LIMIT_RANK)
            refuse(npy, format(npy->cx, "has more axes than the limit of %d", LIMIT_RANK));
        char *end;
        dims[rank] = strtoll(text, &end, 10);
        if (dims[rank] > LIMIT_TENSOR_ELEMENTS)
            refuse(npy, format(npy->cx, "has an axis longer than the limit of %" PRId64,
                               LIMIT_TENSOR_ELEMENTS));
        text = skip_spaces(end + (*end == 'L')); /* Python 2 wrote 3L */
        if (*text != ',' && *text != ')') refuse_header(npy);
        text = skip_spaces(text + (*text == ','));
    }
    npy->type = tensor_type(npy->cx, npy->encoding->dtype, rank, dims);
}

static void check_length(const Npy *npy) {
    uint64_t count = (uint64_t)element_count(npy->type);
    size_t width = (size_t)npy->encoding->bytes;
    size_t present = npy->data.length / width;
    const char *type = type_text(npy->cx, npy->type);
    if (present < count)
        refuse(npy, format(npy->cx, "is cut short: it has %zu elements of its %s", present, type));
    if (npy->data.length > count * width)
        refuse(npy,
               format(npy->cx, "goes on after its %s\nnote: a .npy file holds one array", type));
}

static double real_value(uint64_t bits, int bytes) {
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    if (bytes == 2) return half_value((uint16_t)bits, FLOAT16_FRACTION_BITS);
    return bytes == 4 ? single.value : wide.value;
}

/* A signed integer needs no extension, since write_element keeps just its own bytes. */
static Scalar decode_element(const Npy *npy, int64_t index) {
    const Encoding *encoding = npy->encoding;
    const char *bytes = npy->data.data + index * encoding->bytes;
    uint64_t bits = read_word(bytes, encoding->bytes, npy->big_endian);
    if (encoding->kind == 'f') return (Scalar){.real = real_value(bits, encoding->bytes)};
    if (encoding->kind == 'u' && bits > INT64_MAX)
        refuse(npy, format(npy->cx, "holds %" PRIu64 ", which is too large for i64", bits));
    return (Scalar){.whole = encoding->kind == 'b' ? bits != 0 : (int64_t)bits};
}

static int64_t row_major_index(Type type, int64_t column_major) {
    int64_t index = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        index = index * type.dims[axis] + column_major % type.dims[axis];
        column_major /= type.dims[axis];
    }
    return index;
}

static Array decode(const Npy *npy) {
    Type type = npy->type;
    int bytes = dtypes[type.dtype].bytes;
    bool needs_check = npy->encoding->kind == 'b' || (npy->encoding->kind == 'u' && bytes > 1);
    bool is_native = !needs_check && npy->encoding->bytes == bytes && !npy->fortran_order &&
                     (bytes == 1 || npy->big_endian == HOST_IS_BIG_ENDIAN);
    if (is_native && (uintptr_t)npy->data.data % (uintptr_t)bytes == 0)
        return (Array){type, (void *)npy->data.data};
    Array array = new_array(npy->cx, type);
    int64_t count = element_count(type);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = npy->fortran_order ? row_major_index(type, i) : i;
        write_element(array.data, type.dtype, place, decode_element(npy, i));
    }
    return array;
}

Array parse_npy(Context *cx, Span at, const char *path, Bytes bytes) {
    Npy npy = {.cx = cx, .at = at, .path = path};
    split_file(&npy, bytes);
    parse_encoding(&npy);
    parse_order(&npy);
    parse_shape(&npy);
    check_length(&npy);
    return decode(&npy);
}

Array read_npy(Context *cx, Span at, const char *path) {
    return parse_npy(cx, at, path, read_file(cx, at, path, LIMIT_DATA_FILE_BYTES));
}

static Text encode_header(Context *cx, const char *description, Type type) {
    Text header = {0};
    text_printf(cx, &header, "{'descr': '%s', 'fortran_order': False, 'shape': (", description);
    for (int axis = 0; axis < type.rank; axis++)
        text_printf(cx, &header, "%s%" PRId64, axis ? ", " : "", type.dims[axis]);
    text_printf(cx, &header, "%s), }", type.rank == 1 ? "," : "");
    size_t unpadded = MAGIC_BYTES + 4 + header.length + 1;
    text_printf(cx, &header, "%*s\n", (int)(-unpadded % HEADER_ALIGNMENT), "");
    return header;
}

static Bytes encode_file(Context *cx, Text header, Bytes data) {
    char version_and_length[] = {1, 0, (char)(header.length & 0xFF), (char)(header.length >> 8)};
    Text file = {0};
    text_append(cx, &file, MAGIC, MAGIC_BYTES);
    text_append(cx, &file, version_and_length, sizeof version_and_length);
    text_append(cx, &file, header.chars, header.length);
    text_append(cx, &file, data.data, data.length);
    return (Bytes){file.chars, file.length};
}

Bytes encode_npy(Context *cx, Array array) {
    const Encoding *encoding = ENCODINGS;
    while (encoding->dtype != array.type.dtype) encoding++;
    const char *order = encoding->bytes == 1 ? "|" : HOST_IS_BIG_ENDIAN ? ">" : "<";
    const char *description = format(cx, "%s%c%d", order, encoding->kind, encoding->bytes);
    return encode_file(cx, encode_header(cx, description, array.type),
                       (Bytes){array.data, array_bytes(array.type)});
}

Bytes encode_npy_text(Context *cx, const char *text) {
    Text header = encode_header(cx, format(cx, "|S%zu", strlen(text)), scalar_type(U8));
    return encode_file(cx, header, (Bytes){text, strlen(text)});
}
