#include "onnx/decode.h"

#include "base/diagnostic.h"
#include "io/formats.h"
#include "onnx/import.h"

#include <string.h>

/* A subgraph nests three messages, and real models have only a few levels of them. */
enum { DEEPEST_MESSAGE = 100 };

typedef enum { WELL_FORMED, MALFORMED, TRUNCATED, TOO_DEEP } WireStatus;

typedef struct {
    const uint8_t *at, *end;
} Cursor;

static WireStatus read_varint(Cursor *cursor, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (cursor->at == cursor->end) return TRUNCATED;
        uint8_t byte = *cursor->at++;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return WELL_FORMED;
    }
    return MALFORMED;
}

/* Steps over the value of a field, and gives the bytes of one that has a length. */
static WireStatus read_value(Cursor *cursor, uint64_t wire_type, Cursor *body) {
    uint64_t length = 0;
    WireStatus verdict = WELL_FORMED;
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT: return read_varint(cursor, &length);
    case PROTOBUF_C_WIRE_TYPE_64BIT: length = 8; break;
    case PROTOBUF_C_WIRE_TYPE_32BIT: length = 4; break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED: verdict = read_varint(cursor, &length); break;
    default: return MALFORMED;
    }
    if (verdict != WELL_FORMED) return verdict;
    if (length > (uint64_t)(cursor->end - cursor->at)) return TRUNCATED;
    *body = (Cursor){cursor->at, cursor->at + length};
    cursor->at += length;
    return WELL_FORMED;
}

/* protobuf-c would cut such a string short, and so make one name of two. */
static bool is_name_with_nul(const ProtobufCFieldDescriptor *field, Cursor body) {
    return field->type == PROTOBUF_C_TYPE_STRING && strcmp(field->name, "doc_string") != 0 &&
           memchr(body.at, 0, (size_t)(body.end - body.at));
}

/* protobuf-c recurses without a limit and gives no reason when it fails, so this goes first. */
static WireStatus inspect(const ProtobufCMessageDescriptor *message, Cursor cursor, int depth) {
    if (depth > DEEPEST_MESSAGE) return TOO_DEEP;
    while (cursor.at < cursor.end) {
        uint64_t key;
        Cursor body = {cursor.at, cursor.at};
        WireStatus verdict = read_varint(&cursor, &key);
        if (verdict != WELL_FORMED) return verdict;
        if (key >> 3 == 0 || key > UINT32_MAX) return MALFORMED;
        verdict = read_value(&cursor, key & 7, &body);
        if (verdict != WELL_FORMED) return verdict;

        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(message, (unsigned)(key >> 3));
        if (field && is_name_with_nul(field, body)) return MALFORMED;
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            verdict = inspect(field->descriptor, body, depth + 1);
        if (verdict != WELL_FORMED) return verdict == TOO_DEEP ? TOO_DEEP : MALFORMED;
    }
    return WELL_FORMED;
}

const char *advice_for_stray_file(Bytes bytes) {
    if (bytes.length == 0) return ": it is empty";
    if (starts_with(bytes, "PK\3\4"))
        return "\nhelp: it is a zip archive, as torch.save writes; use torch.onnx.export";
    if (starts_with(bytes, "version https://git-lfs"))
        return "\nhelp: it is a Git LFS pointer; fetch the model with 'git lfs pull'";
    return "";
}

static void *take_memory(void *cx, size_t size) {
    return allocate(cx, size, 1);
}

static void keep_memory(void *cx, void *memory) {
    (void)cx;
    (void)memory;
}

const void *decode_message(Context *cx, const ProtobufCMessageDescriptor *type, Bytes bytes) {
    const uint8_t *data = (const uint8_t *)bytes.data;
    if (inspect(type, (Cursor){data, data + bytes.length}, 0) != WELL_FORMED) return NULL;
    ProtobufCAllocator arena = {take_memory, keep_memory, cx};
    return protobuf_c_message_unpack(type, &arena, bytes.length, data);
}

const Onnx__ModelProto *decode_model(Context *cx, const char *path, Bytes bytes) {
    const uint8_t *data = (const uint8_t *)bytes.data;
    WireStatus verdict =
        inspect(&onnx__model_proto__descriptor, (Cursor){data, data + bytes.length}, 0);
    if (verdict == TOO_DEEP)
        fail_at(cx, NOWHERE, "%s is nested more than %d levels deep", path, DEEPEST_MESSAGE);
    /* Every exporter writes the IR version first, whose key is this byte. */
    if (verdict == TRUNCATED && starts_with(bytes, "\x08"))
        fail_at(cx, NOWHERE, "%s is truncated: it ends after %zu bytes, in the middle of the model",
                path, bytes.length);

    const Onnx__ModelProto *model = decode_message(cx, &onnx__model_proto__descriptor, bytes);
    if (model && model->graph) return model;
    if (starts_with(bytes, "\x08"))
        fail_at(cx, NOWHERE, "%s is not an ONNX model, or is truncated or damaged", path);
    fail_at(cx, NOWHERE, "%s is not an ONNX model%s", path, advice_for_stray_file(bytes));
}
