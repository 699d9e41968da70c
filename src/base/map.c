#include "base/map.h"

#include <string.h>

struct MapEntry {
    const void *key;
    const void *value;
};

uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 29);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) hash = hash_mix(hash, ((const unsigned char *)bytes)[i]);
    return hash;
}

/* The entry that holds `key`, or the empty one where it belongs. */
static MapEntry *probe(const Map *map, const void *key, bool by_text) {
    uint64_t hash = by_text ? hash_bytes(1, key, strlen(key)) : hash_mix(1, (uintptr_t)key);
    for (;; hash++) {
        MapEntry *entry = &map->entries[hash & (map->capacity - 1)];
        if (!entry->key || entry->key == key || (by_text && strcmp(entry->key, key) == 0))
            return entry;
    }
}

static void *get(const Map *map, const void *key, bool by_text) {
    return map->count ? (void *)probe(map, key, by_text)->value : NULL;
}

static void put(Context *cx, Map *map, MapEntry added, bool by_text) {
    if (3 * map->count >= 2 * map->capacity) {
        Map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
        grown.entries = NEW_ARRAY(cx, MapEntry, grown.capacity);
        for (size_t i = 0; i < map->capacity; i++)
            if (map->entries[i].key) *probe(&grown, map->entries[i].key, by_text) = map->entries[i];
        *map = grown;
    }
    MapEntry *entry = probe(map, added.key, by_text);
    map->count += !entry->key;
    *entry = added;
}

void *map_get(const Map *map, const void *key) {
    return get(map, key, false);
}

void map_put(Context *cx, Map *map, const void *key, const void *value) {
    put(cx, map, (MapEntry){key, value}, false);
}

Map map_for(Context *cx, size_t count) {
    size_t capacity = 8;
    while (3 * count >= 2 * capacity) capacity *= 2;
    return (Map){NEW_ARRAY(cx, MapEntry, capacity), 0, capacity};
}

void *name_get(const NameMap *map, const char *name) {
    return get(&map->table, name, true);
}

void name_put(Context *cx, NameMap *map, const char *name, const void *value) {
    put(cx, &map->table, (MapEntry){name, value}, true);
}
