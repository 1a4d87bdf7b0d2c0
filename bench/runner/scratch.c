/* Temporary folders. */
#include "bench/runner/scratch.h"

#include <fts.h>
#include <stdio.h>
#include <stdlib.h>

const char *scratch_create(Arena *arena, const char *parent) {
    parent = parent ?: getenv("TMPDIR");
    return mkdtemp(arena_printf(arena, "%s/tcc-kernel-XXXXXX", parent && *parent == '/' ? parent : P_tmpdir));
}

void scratch_remove(const char *folder) {
    FTS *walk = folder
                    ? fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL)
                    : NULL;
    if (!walk)
        return;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    fts_close(walk);
}
