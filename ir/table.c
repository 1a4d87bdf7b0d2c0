#include "ir/table.h"

#define uthash_malloc(size) arena_alloc(table->arena, size)
#define uthash_free(pointer, size)
#include <uthash.h>

typedef struct TableEntry {
    const void *value;
    UT_hash_handle hh;
    char key[];
} TableEntry;

static TableEntry *find_entry(const Table *table, const void *key, size_t key_size) {
    TableEntry *entry;
    HASH_FIND(hh, table->entries, key, key_size, entry);
    return entry;
}

void *table_find(const Table *table, const void *key, size_t key_size) {
    TableEntry *entry = find_entry(table, key, key_size);
    return entry ? (void *)entry->value : NULL;
}

void table_insert(Table *table, const void *key, size_t key_size, const void *value) {
    TableEntry *entry = find_entry(table, key, key_size);
    if (!entry) {
        entry = arena_alloc(table->arena, sizeof *entry + key_size);
        memcpy(entry->key, key, key_size);
        HASH_ADD_KEYPTR(hh, table->entries, entry->key, key_size, entry);
    }
    entry->value = value;
}
