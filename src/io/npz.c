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
