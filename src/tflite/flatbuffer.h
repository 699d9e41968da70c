/* A reader of FlatBuffers that checks every offset. A field is known by its number in the schema.
 */
#ifndef GRADC_TFLITE_FLATBUFFER_H
#define GRADC_TFLITE_FLATBUFFER_H

#include "io/file.h"

typedef struct {
    Context *cx;
    const char *path;
    Bytes bytes;
    /* Many tables may point to one list, so a small file could otherwise keep us reading for ever.
     */
    size_t bytes_to_visit;
} FlatFile;

/* One that is absent lies at 0, and all its fields are absent too. */
typedef struct {
    FlatFile *file;
    size_t at;
} FlatTable;

typedef struct {
    FlatFile *file;
    size_t at, item_size;
    int count;
} FlatList;

_Noreturn void fail_damaged(const FlatFile *file, const char *pattern, ...) PRINTF_LIKE(2);

FlatTable flat_root(Context *cx, const char *path, Bytes bytes);

/* Integers are signed, and `size` bytes wide. */
int64_t flat_integer(FlatTable table, int field, size_t size, int64_t otherwise);
float flat_float(FlatTable table, int field);
FlatTable flat_table(FlatTable table, int field);
FlatList flat_list(FlatTable table, int field, size_t item_size);
FlatList flat_tables(FlatTable table, int field);
const char *flat_string(FlatTable table, int field);

/* The bytes at an offset from the start of the file. */
FlatList flat_bytes_at(FlatFile *file, uint64_t offset, uint64_t count);

int64_t integer_item(FlatList list, int index);
float float_item(FlatList list, int index);
FlatTable table_item(FlatList list, int index);

#endif
