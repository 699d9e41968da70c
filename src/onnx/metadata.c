#include "onnx/metadata.h"

#include "base/text.h"
#include "io/encoding.h"

#include <string.h>

enum {
    GRAPH_METADATA = 16,
    NODE_OVERLOAD = 8,
    NODE_METADATA = 9,
    VALUE_METADATA = 4,
    FUNCTION_DEFAULTS = 11,
    FUNCTION_OVERLOAD = 13,
};

typedef VECTOR(const void *) FieldItems;

static FieldItems known_items(Context *cx, const ProtobufCMessage *message,
                              const ProtobufCFieldDescriptor *field) {
    const char *base = (const char *)message;
    const void *const *member = (const void *)(base + field->offset);
    FieldItems items = {0};
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        if (*member) PUSH(cx, items, *member);
        return items;
    }
    const size_t *count = (const void *)(base + field->quantifier_offset);
    for (size_t i = 0; i < *count; i++) PUSH(cx, items, ((const void *const *)*member)[i]);
    return items;
}

/* Messages of that `type`, or strings if it is NULL. A damaged one is left out. */
static FieldItems field_items(Context *cx, const ProtobufCMessage *message, unsigned number,
                              const ProtobufCMessageDescriptor *type) {
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(message->descriptor, number);
    if (field) return known_items(cx, message, field);
    FieldItems items = {0};
    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *unknown = &message->unknown_fields[i];
        if (unknown->tag != number || unknown->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            continue;
        size_t prefix = 1;
        while (unknown->data[prefix - 1] >= 0x80) prefix++;
        Bytes body = {(const char *)unknown->data + prefix, unknown->len - prefix};
        const void *item =
            type ? decode_message(cx, type, body) : copy_string(cx, body.data, body.length);
        if (item) PUSH(cx, items, item);
    }
    return items;
}

static const char *entry_of(Context *cx, const ProtobufCMessage *message, unsigned number,
                            const char *key) {
    FieldItems entries =
        field_items(cx, message, number, &onnx__string_string_entry_proto__descriptor);
    FOR_EACH(item, entries) {
        const Onnx__StringStringEntryProto *entry = item;
        if (strcmp(or_empty(entry->key), key) == 0) return or_empty(entry->value);
    }
    return NULL;
}

const char *graph_metadata(Context *cx, const Onnx__GraphProto *graph, const char *key) {
    return entry_of(cx, &graph->base, GRAPH_METADATA, key);
}

const char *node_metadata(Context *cx, const Onnx__NodeProto *node, const char *key) {
    return entry_of(cx, &node->base, NODE_METADATA, key);
}

const char *value_metadata(Context *cx, const Onnx__ValueInfoProto *value, const char *key) {
    return entry_of(cx, &value->base, VALUE_METADATA, key);
}

static const char *text_of(Context *cx, const ProtobufCMessage *message, unsigned number) {
    FieldItems texts = field_items(cx, message, number, NULL);
    return texts.count ? LAST(texts) : "";
}

const char *node_overload(Context *cx, const Onnx__NodeProto *node) {
    return text_of(cx, &node->base, NODE_OVERLOAD);
}

const char *function_overload(Context *cx, const Onnx__FunctionProto *function) {
    return text_of(cx, &function->base, FUNCTION_OVERLOAD);
}

OnnxAttributes function_defaults(Context *cx, const Onnx__FunctionProto *function) {
    FieldItems items =
        field_items(cx, &function->base, FUNCTION_DEFAULTS, &onnx__attribute_proto__descriptor);
    OnnxAttributes defaults = {0};
    FOR_EACH(item, items) PUSH(cx, defaults, item);
    return defaults;
}
