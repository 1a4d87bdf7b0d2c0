/* Putting the shards of a run together. Shards belong together if their settings are the same; the seed and
 * the device's number may differ, as they do in a cluster's array job. */
#include "bench/escape.h"
#include "bench/report/stored.h"

#include <math.h>
#include <string.h>

static bool has_shard(const StoredRun *run, int index) {
    VEC_EACH(shard, &run->shards)
        if (*shard == index)
            return true;
    return false;
}

static bool have_same_settings(const StoredRun *first, const StoredRun *second) {
    return first->shard_count && first->shard_count == second->shard_count &&
           first->max_cases == second->max_cases && first->is_timed == second->is_timed &&
           first->level == second->level && is_same_text(first->suite, second->suite) &&
           is_same_text(first->label, second->label) && is_same_text(first->compiler, second->compiler) &&
           is_same_text(first->dataset, second->dataset) &&
           is_same_text(first->generator.json, second->generator.json);
}

static bool ran_on_same_model(const StoredRun *first, const StoredRun *second) {
    return is_same_text(first->device_model, second->device_model);
}

static bool have_no_shard_in_common(const StoredRun *first, const StoredRun *second) {
    VEC_EACH(shard, &second->shards)
        if (has_shard(first, *shard))
            return false;
    return true;
}

static const char *joined(Arena *arena, const char *all, const char *one) {
    return !all ? one : !one || strstr(all, one) ? all : arena_printf(arena, "%s + %s", all, one);
}

static tcc_status *absorb_results(Arena *arena, StoredRun *whole, const StoredRun *part,
                                  const StoredOperator *operator) {
    StoredOperator *known = stored_operator(whole, operator->name);
    if (!known) {
        VEC_PUSH(arena, &whole->operators, *operator);
        return NULL;
    }
    VEC_EACH(result, &operator->results) {
        const StoredResult *earlier = stored_sample(known, result->sample);
        if (earlier && !is_same_text(earlier->sha256, result->sha256)) {
            const char *problem = arena_printf(
                arena, "%s and %s look like shards of one run, but judged different candidates for %s",
                whole->folders.items[0], part->folders.items[0], operator->name);
            return tcc_status_add_note(
                tcc_status_create(TCC_INVALID_ARGUMENT, "%s", escape_lines(arena, problem)),
                "to compare two sharded runs, give each its own \"label\" in run.json");
        }
        stored_add_result(arena, whole, known, result);
    }
    return NULL;
}

static tcc_status *absorb(Arena *arena, StoredRun *whole, const StoredRun *part) {
    VEC_EACH(operator, &part->operators)
        TCC_TRY(absorb_results(arena, whole, part, operator));
    VEC_EACH(folder, &part->folders)
        VEC_PUSH(arena, &whole->folders, *folder);
    VEC_EACH(shard, &part->shards)
        if (!has_shard(whole, *shard))
            VEC_PUSH(arena, &whole->shards, *shard);
    whole->device = joined(arena, whole->device, part->device);
    whole->device_model = joined(arena, whole->device_model, part->device_model);
    whole->ceilings = whole->ceilings ? whole->ceilings : part->ceilings;
    whole->seconds = fmax(whole->seconds, part->seconds);
    whole->is_finished &= part->is_finished;
    whole->has_rounds |= part->has_rounds;
    whole->repeated_results += part->repeated_results;
    whole->stray_results += part->stray_results;
    return NULL;
}

static tcc_status *merge_where(Arena *arena, StoredRuns *runs,
                               bool (*belong_together)(const StoredRun *first, const StoredRun *second)) {
    StoredRuns wholes = {0};
    VEC_EACH(part, runs) {
        StoredRun *home = NULL;
        VEC_EACH(whole, &wholes)
            if (!home && have_same_settings(*whole, *part) && belong_together(*whole, *part))
                home = *whole;
        if (home)
            TCC_TRY(absorb(arena, home, *part));
        else
            VEC_PUSH(arena, &wholes, *part);
    }
    *runs = wholes;
    return NULL;
}

/* By model first, so that the same split run on two kinds of card stays two runs. What then fits together
 * ran on a cluster of mixed cards. */
tcc_status *stored_merge_shards(Arena *arena, StoredRuns *runs) {
    TCC_TRY(merge_where(arena, runs, ran_on_same_model));
    return merge_where(arena, runs, have_no_shard_in_common);
}
