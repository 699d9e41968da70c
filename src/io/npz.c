#include "io/npz.h"

#include "base/diagnostic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/encoding.h"
#include "io/npy.h"

#include <string.h>
#include <zip.h>

static void discard_archive(void *archive) {
    zip_discard(archive);
}

static zip_t *open_archive(Context *cx, const char *path, Bytes bytes) {
    if (bytes.length == 0) fail_at(cx, NOWHERE, "'%s' is empty", path);
    zip_source_t *source = zip_source_buffer_create(bytes.data, bytes.length, 0, NULL);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (!archive) {
        zip_source_free(source);
        fail_at(cx, NOWHERE, "'%s' is not a .npz file, or is cut short", path);
    }
    context_defer(cx, discard_archive, archive);
    return archive;
}

static Bytes unpack(Context *cx, zip_t *archive, const zip_stat_t *entry, const char *label) {
    /* Asking for a byte more reaches the end, where libzip verifies the checksum. */
    char *data = allocate(cx, entry->size + 1, 1);
    zip_file_t *file = zip_fopen_index(archive, entry->index, 0);
    if (!file) fail_at(cx, NOWHERE, "cannot unpack '%s': %s", label, zip_strerror(archive));
    bool is_whole = zip_fread(file, data, entry->size) == (zip_int64_t)entry->size &&
                    zip_fread(file, data + entry->size, 1) == 0;
    zip_fclose(file);
    if (!is_whole) fail_at(cx, NOWHERE, "'%s' is damaged", label);
    return (Bytes){data, entry->size};
}

NamedArrays select_npz(Context *cx, const char *path, Bytes bytes, const EntryFilter *selection) {
    zip_t *archive = open_archive(cx, path, bytes);
    NamedArrays arrays = {0};
    size_t room = LIMIT_DATA_FILE_BYTES;
    int count = (int)zip_get_num_entries(archive, 0);
    for (int i = 0; i < count; i++) {
        zip_stat_t entry;
        if (zip_stat_index(archive, (zip_uint64_t)i, 0, &entry) != 0)
            fail_at(cx, NOWHERE, "cannot unpack '%s': %s", path, zip_strerror(archive));
        if (!has_extension(entry.name, ".npy"))
            fail_at(cx, NOWHERE, "'%s' holds '%s', which is not a .npy file", path,
                    printable(cx, entry.name));
        const char *name = copy_string(cx, entry.name, strlen(entry.name) - strlen(".npy"));
        if (!is_selected(selection, name, count)) {
            PUSH(cx, arrays, (NamedArray){.name = name});
            continue;
        }
        if (entry.size > room)
            fail_at(cx, NOWHERE, "'%s' unpacks to more than the limit of %zu MiB", path,
                    LIMIT_DATA_FILE_BYTES >> 20);
        room -= entry.size;
        const char *label = format(cx, "%s/%s", path, printable(cx, entry.name));
        Array array = parse_npy(cx, NOWHERE, label, unpack(cx, archive, &entry, label));
        PUSH(cx, arrays, (NamedArray){name, array});
    }
    return arrays;
}

static void free_source(void *source) {
    zip_source_free(source);
}

static bool add_member(zip_t *archive, OutputFile member) {
    enum { FIRST_OF_1980 = 1 << 5 | 1 };
    zip_source_t *source =
        zip_source_buffer(archive, member.contents.data, member.contents.length, 0);
    zip_int64_t index = source ? zip_file_add(archive, member.path, source, 0) : -1;
    if (index < 0) zip_source_free(source);
    return index >= 0 &&
           zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(archive, (zip_uint64_t)index, 0, FIRST_OF_1980, 0) == 0;
}

Bytes encode_zip(Context *cx, const OutputFile *members, int count) {
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    context_defer(cx, free_source, memory);
    zip_t *archive = memory ? zip_open_from_source(memory, ZIP_TRUNCATE, NULL) : NULL;
    if (archive) zip_source_keep(memory);
    bool is_whole = archive;
    for (int i = 0; i < count; i++) is_whole = is_whole && add_member(archive, members[i]);
    is_whole = is_whole && zip_close(archive) == 0;
    if (!is_whole) zip_discard(archive);
    zip_stat_t status;
    if (!is_whole || zip_source_stat(memory, &status) != 0 || zip_source_open(memory) != 0)
        fail_at(cx, NOWHERE, "there is not enough memory to make a .npz file");
    char *data = allocate(cx, status.size, 1);
    zip_source_read(memory, data, status.size);
    zip_source_close(memory);
    return (Bytes){data, status.size};
}
