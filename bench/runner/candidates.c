/* From a folder of files to candidates. A file is NAME.py, NAME.SAMPLE.py or NAME/SAMPLE.py at any depth. */
#include "bench/runner/candidates.h"

#include "bench/json.h"
#include "bench/runner/catalog.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

static int in_natural_order(const FTSENT **a, const FTSENT **b) {
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_source(const char *name) {
    return fnmatch("*.@(py|cu)", name, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

tcc_status *candidates_source_files(Arena *arena, const char *root, Words *out_paths) {
    FTS *walk = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL, in_natural_order);
    if (!walk)
        return tcc_status_create(TCC_UNAVAILABLE, "cannot read %s: %s", root, strerror(errno));
    tcc_status *status = NULL;
    for (FTSENT *entry; !status && (entry = fts_read(walk));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            status = tcc_status_create(TCC_UNAVAILABLE, "cannot read %s: %s", entry->fts_path,
                                       strerror(entry->fts_errno));
        else if (!S_ISDIR(entry->fts_statp->st_mode) && is_source(entry->fts_name))
            VEC_PUSH(arena, out_paths, arena_printf(arena, "%s", entry->fts_path));
    }
    fts_close(walk);
    return status;
}

/* Where the "3", "sample3", "sample_3" or "round_3" that ends the text starts, or NULL. */
static char *sample_at_end(char *text) {
    static const char *const words[] = {"sample", "sample_", "sample-", "round", "round_", "round-"};
    char *start = text + strlen(text);
    while (start > text && isdigit((unsigned char)start[-1]))
        start--;
    if (!*start)
        return NULL;
    for (int i = 0; i < COUNT_OF(words); i++) {
        size_t length = strlen(words[i]);
        if ((size_t)(start - text) >= length && strncmp(start - length, words[i], length) == 0)
            return start - length;
    }
    return start;
}

/* Only one separator is taken off, so add__1 is a sample of add_, and add_1 one of add. */
static json_object *find_by_stem(json_object *catalog, char *stem) {
    json_object *entry = catalog_find(catalog, stem);
    char *sample = sample_at_end(stem);
    if (entry || !sample || sample == stem || !strchr("._-", sample[-1]))
        return entry;
    sample[-1] = '\0';
    return catalog_find(catalog, stem);
}

json_object *candidates_operator(Arena *arena, json_object *catalog, const char *path) {
    char *folder = arena_copy(arena, path, strlen(path) - (is_source(path) ? strlen(".py") : 0));
    char *stem = basename(folder);
    bool is_numbered = sample_at_end(stem);
    json_object *entry = find_by_stem(catalog, stem);
    if (entry || !is_numbered || stem == folder)
        return entry;
    stem[-1] = '\0';
    return catalog_find(catalog, basename(folder));
}

tcc_status *candidates_find(Arena *arena, const char *root, json_object *catalog, json_object *operators,
                            Candidates *out_candidates) {
    Words paths = {0};
    TCC_TRY(candidates_source_files(arena, root, &paths));
    Candidates all = {0};
    int *samples = ARENA_NEW(arena, int, json_count(operators));
    VEC_EACH(path, &paths) {
        json_object *entry = candidates_operator(arena, catalog, *path);
        if (fnmatch("*.cu", *path, FNM_CASEFOLD) == 0 && !catalog_takes_programs(entry)) {
            if (catalog_takes_programs(json_object_array_get_idx(operators, 0)))
                VEC_PUSH(arena, &all.unmatched, *path);
            continue;
        }
        int index = json_count(operators) - 1;
        while (index >= 0 && json_object_array_get_idx(operators, index) != entry)
            index--;
        if (index >= 0) {
            VEC_PUSH(arena, &all.found, {json_text(entry, "name"), samples[index]++, *path, NULL});
            all.has_rounds |= fnmatch("?(*/)round_+([0-9])/*", *path + strlen(root), FNM_EXTMATCH) == 0;
        } else if (entry) {
            all.left_out++;
        } else {
            VEC_PUSH(arena, &all.unmatched, *path);
        }
    }
    *out_candidates = all;
    return NULL;
}

Candidates candidates_listed(Arena *arena, json_object *operators, bool has_own) {
    Candidates all = {0};
    JSON_EACH(entry, operators) {
        const char *name = json_text(entry, "name");
        int number = 0;
        JSON_EACH(sample, json_member(entry, "samples"))
            VEC_PUSH(arena, &all.found,
                     {name, number++, json_text(sample, "place"), json_text(sample, "source")});
        if (has_own && !catalog_is_task(entry))
            VEC_PUSH(arena, &all.found, {.operator_name = name});
    }
    return all;
}
