#include "tflite/flatbuffer.h"

#include "base/diagnostic.h"
#include "base/text.h"

#include <string.h>

enum { OFFSET_SIZE = 4, SLOT_SIZE = 2, FIRST_SLOT = 4, MOST_VISITS = 16 };

void fail_damaged(const FlatFile *file, const char *pattern, ...) {
    Text reason = {0};
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(file->cx, &reason, pattern, arguments);
    va_end(arguments);
    fail_at(file->cx, NOWHERE, "%s is truncated or damaged: %s", file->path, text_string(&reason));
}

static void check_span(const FlatFile *file, uint64_t at, uint64_t size) {
    if (at > file->bytes.length || size > file->bytes.length - at)
        fail_damaged(file, "it has %zu bytes, but refers to data outside them", file->bytes.length);
}

static uint64_t read_bits(const FlatFile *file, size_t at, size_t size) {
    check_span(file, at, size);
    uint64_t bits = 0;
    while (size--) bits = bits << 8 | (unsigned char)file->bytes.data[at + size];
    return bits;
}

static int64_t read_signed(const FlatFile *file, size_t at, size_t size) {
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    return (int64_t)((read_bits(file, at, size) ^ sign) - sign);
}

static float read_float(const FlatFile *file, size_t at) {
    uint32_t bits = (uint32_t)read_bits(file, at, sizeof bits);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static size_t follow(const FlatFile *file, size_t at) {
    uint64_t target = at + read_bits(file, at, OFFSET_SIZE);
    check_span(file, target, OFFSET_SIZE);
    return (size_t)target;
}

/* 0 if it is absent. */
static size_t field_place(FlatTable table, int field) {
    if (!table.at) return 0;
    uint64_t slots = table.at - (uint64_t)read_signed(table.file, table.at, OFFSET_SIZE);
    check_span(table.file, slots, FIRST_SLOT);
    size_t slot = FIRST_SLOT + SLOT_SIZE * (size_t)field;
    if (slot + SLOT_SIZE > read_bits(table.file, slots, SLOT_SIZE)) return 0;
    size_t offset = read_bits(table.file, slots + slot, SLOT_SIZE);
    return offset ? table.at + offset : 0;
}

FlatTable flat_root(Context *cx, const char *path, Bytes bytes) {
    FlatFile *file = NEW(cx, FlatFile);
    *file = (FlatFile){cx, path, bytes, MOST_VISITS * bytes.length};
    return (FlatTable){file, follow(file, 0)};
}

int64_t flat_integer(FlatTable table, int field, size_t size, int64_t otherwise) {
    size_t at = field_place(table, field);
    return at ? read_signed(table.file, at, size) : otherwise;
}

float flat_float(FlatTable table, int field) {
    size_t at = field_place(table, field);
    return at ? read_float(table.file, at) : 0;
}

FlatTable flat_table(FlatTable table, int field) {
    size_t at = field_place(table, field);
    return (FlatTable){table.file, at ? follow(table.file, at) : 0};
}

FlatList flat_bytes_at(FlatFile *file, uint64_t offset, uint64_t count) {
    check_span(file, offset, count);
    if (count > file->bytes_to_visit) fail_damaged(file, "its lists overlap too often");
    file->bytes_to_visit -= count;
    return (FlatList){file, offset, 1, (int)count};
}

FlatList flat_list(FlatTable table, int field, size_t item_size) {
    size_t at = flat_table(table, field).at;
    uint64_t count = at ? read_bits(table.file, at, OFFSET_SIZE) : 0;
    FlatList bytes = flat_bytes_at(table.file, at + OFFSET_SIZE, count * item_size);
    return (FlatList){table.file, bytes.at, item_size, (int)count};
}

FlatList flat_tables(FlatTable table, int field) {
    return flat_list(table, field, OFFSET_SIZE);
}

const char *flat_string(FlatTable table, int field) {
    FlatList text = flat_list(table, field, 1);
    return copy_string(table.file->cx, table.file->bytes.data + text.at, (size_t)text.count);
}

static size_t item_place(FlatList list, int index) {
    if (index < 0 || index >= list.count)
        fail_damaged(list.file, "it refers to item %d of a list of %d", index, list.count);
    return list.at + (size_t)index * list.item_size;
}

int64_t integer_item(FlatList list, int index) {
    return read_signed(list.file, item_place(list, index), list.item_size);
}

float float_item(FlatList list, int index) {
    return read_float(list.file, item_place(list, index));
}

FlatTable table_item(FlatList list, int index) {
    return (FlatTable){list.file, follow(list.file, item_place(list, index))};
}
