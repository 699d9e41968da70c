/* Where the system compiler's work is kept: a folder of entries, each a folder of files. An entry
 * is made under a temporary name and then renamed, so concurrent runs see it whole or not at all.
 */
#ifndef GRADC_JIT_CACHE_H
#define GRADC_JIT_CACHE_H

#include "base/diagnostic.h"

#define ENTRY_SOURCE "model.c"
#define ENTRY_LIBRARY "model.so"
#define ENTRY_CHECKSUM "checksum"
#define ENTRY_LOG "log"

/* $XDG_CACHE_HOME/gradc or ~/.cache/gradc, made if need be. NULL if it cannot be written, or if
 * another user could, since what it holds is run. */
const char *cache_folder(Context *cx);

/* A private folder in `cache` or, if that is NULL, among the system's temporary files. */
const char *new_entry(Context *cx, const char *cache);

void remove_entry(const char *path);

/* Marks an entry as used now. */
void touch_entry(const char *path);

/* Removes the entries that have gone unused for two weeks. */
void prune_cache(const char *cache);

#endif
