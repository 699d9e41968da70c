/* Hash maps in a context's memory. A zeroed one is empty, and a missing key reads as NULL.
 * They cannot be iterated, so that no output depends on addresses. */
#ifndef GRADC_BASE_MAP_H
#define GRADC_BASE_MAP_H

#include "base/context.h"

typedef struct MapEntry MapEntry;

/* Keyed by address. */
typedef struct {
    MapEntry *entries;
    size_t count, capacity;
} Map;

/* Keyed by text, which must outlive the map. */
typedef struct {
    Map table;
} NameMap;

void *map_get(const Map *map, const void *key);
void map_put(Context *cx, Map *map, const void *key, const void *value);

/* An empty map that holds `count` keys without growing, which would leave old tables behind. */
Map map_for(Context *cx, size_t count);

void *name_get(const NameMap *map, const char *name);
void name_put(Context *cx, NameMap *map, const char *name, const void *value);

uint64_t hash_mix(uint64_t hash, uint64_t word);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);

#endif
