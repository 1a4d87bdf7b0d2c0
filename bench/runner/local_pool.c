/* A pool on this machine: the event loop over all its slots. */
#include "bench/json.h"
#include "bench/runner/clock.h"
#include "bench/runner/interruption.h"
#include "bench/runner/pool_kind.h"
#include "bench/runner/programs.h"
#include "bench/runner/scratch.h"
#include "bench/runner/slot.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Listing thousands of processes is slow, and the judges wait meanwhile. */
enum { REST_FOR_A_LISTING = 5 };

typedef struct Station {
    Card card;
    Turns turns;
    Slot *slots; /* one for each turn */
    bool has_warned;
} Station;

typedef struct LocalPool {
    Pool base;
    const char *scratch;
    Forker forker;
    VEC(Station) stations;
    VEC(Slot *) slots; /* the stations take turns in it, so that a few jobs spread over them */
    struct pollfd *watches;
    double next_check; /* of the limits */
} LocalPool;

static int count_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static tcc_status *add_station(LocalPool *pool, const char *name) {
    Station station = {0};
    TCC_TRY(card_find(&pool->base.arena, name, pool->base.settings.compiler, &station.card));
    VEC_EACH(other, &pool->stations)
        if (strcmp(other->card.name, station.card.name) == 0)
            return tcc_status_create(TCC_INVALID_ARGUMENT, "%s is named twice", station.card.name);
    VEC_PUSH(&pool->base.arena, &pool->stations, station);
    return NULL;
}

static void set_untimed_variables(Arena *arena, Words *environment) {
    /* A job has one stream, and a context with one queue takes half as long to make. */
    programs_set_variable(arena, environment, "CUDA_DEVICE_MAX_CONNECTIONS",
                          getenv("CUDA_DEVICE_MAX_CONNECTIONS") ?: "1");
    /* Only here, so that no unoptimised kernel is timed by accident. */
    const char *skips_optimizing = getenv("DISABLE_PTXAS_OPT");
    if (skips_optimizing)
        programs_set_variable(arena, environment, "DISABLE_PTXAS_OPT", skips_optimizing);
}

static Program forker_program(LocalPool *pool) {
    Arena *arena = &pool->base.arena;
    Words environment = programs_safe_environment(arena, &pool->base.settings.variables);
    programs_set_variable(arena, &environment, "TMPDIR", pool->scratch);
    if (!getenv("OMP_NUM_THREADS"))
        programs_set_variable(arena, &environment, "OMP_NUM_THREADS",
                              arena_printf(arena, "%d", MAX(1, count_cores() / pool->slots.count)));
    if (pool->base.settings.skips_timing)
        set_untimed_variables(arena, &environment);
    return programs_python(arena, environment, "judge",
                           (const char *[]){"--compiler", pool->base.settings.compiler, NULL});
}

static void add_slots(LocalPool *pool) {
    int cards = pool->stations.count, jobs = pool->base.settings.jobs ?: count_cores();
    for (int i = 0; i < cards; i++) {
        Station *station = &pool->stations.items[i];
        int count = MAX(1, jobs / cards + (i < jobs % cards));
        count = pool->base.settings.jobs ? count : MIN(count, card_capacity(&station->card));
        station->turns = (Turns){.all = ARENA_NEW(&pool->base.arena, Turn, count), .count = count};
        station->slots = ARENA_NEW(&pool->base.arena, Slot, count);
        for (int j = 0; j < count; j++)
            station->slots[j] = (Slot){.settings = &pool->base.settings,
                                       .card = &station->card,
                                       .turn = &station->turns.all[j],
                                       .forker = &pool->forker,
                                       .scratch = pool->scratch};
    }
    for (int j = 0; j < jobs; j++)
        VEC_EACH(station, &pool->stations)
            if (j < station->turns.count)
                VEC_PUSH(&pool->base.arena, &pool->slots, &station->slots[j]);
    pool->watches = ARENA_NEW(&pool->base.arena, struct pollfd, CHILD_WATCHES * pool->slots.count + 1);
}

static tcc_status *take_failure(Slot *slot) {
    tcc_status *status = slot->failure;
    slot->failure = NULL;
    return status;
}

static tcc_status *start(Pool *base, int expected_jobs) {
    LocalPool *pool = (LocalPool *)base;
    VEC_EACH(name, &pool->base.settings.devices)
        TCC_TRY(add_station(pool, *name));
    if (!pool->stations.count)
        TCC_TRY(add_station(pool, "auto"));
    if (!(pool->scratch = scratch_create(&pool->base.arena, NULL)))
        return tcc_status_create(TCC_UNAVAILABLE, "cannot make a temporary folder: %s", strerror(errno));
    add_slots(pool);
    pool->forker.program = forker_program(pool);
    VEC_EACH(station, &pool->stations)
        if (station->card.is_gpu && !pool->base.settings.skips_timing)
            TCC_TRY(card_start_survey(&station->card));
    for (int i = 0; i < MIN(MAX(expected_jobs, pool->stations.count), pool->slots.count); i++) {
        Slot *slot = pool->slots.items[i];
        slot_start_judge(slot);
        if (slot->failure)
            return take_failure(slot);
    }
    return NULL;
}

static void stop(Pool *base) {
    LocalPool *pool = (LocalPool *)base;
    VEC_EACH(slot, &pool->slots) /* so that they give up their devices all at once */
        child_kill(&(*slot)->judge);
    VEC_EACH(slot, &pool->slots)
        slot_deinitialize(*slot);
    child_stop(&pool->forker.process);
    VEC_EACH(station, &pool->stations)
        card_deinitialize(&station->card);
    scratch_remove(pool->scratch);
}

static void hand_out_jobs(LocalPool *pool, bool starts_judges) {
    VEC_EACH(each, &pool->slots) {
        Slot *slot = *each;
        bool is_free = !slot->attempt.job && !slot->result && !slot->failure;
        if (is_free && json_count(pool->base.queue) && (starts_judges || slot->greeting))
            slot_assign(slot, json_take_first(pool->base.queue));
    }
}

static void grant_device(Station *station) {
    for (int granted; (granted = turns_grant(&station->turns)) >= 0;)
        slot_proceed(&station->slots[granted]);
    /* Even one that only waits keeps some of the device's memory. */
    int jobs = 0;
    for (int i = 0; i < station->turns.count; i++)
        jobs += station->turns.all[i].has_job;
    for (int i = 0; i < station->turns.count && jobs > 1; i++)
        station->slots[i].attempt.had_company = true;
}

static void enforce_limits(LocalPool *pool) {
    double start = clock_seconds();
    if (start < pool->next_check)
        return;
    bool has_workers = false;
    VEC_EACH(slot, &pool->slots)
        has_workers |= (*slot)->attempt.worker != 0;
    Arena arena;
    arena_initialize(&arena);
    Processes processes = has_workers ? processes_list(&arena) : (Processes){0};
    double now = clock_seconds();
    pool->next_check = now + MAX(1e-3 * POOL_TICK_MILLISECONDS, REST_FOR_A_LISTING * (now - start));
    VEC_EACH(slot, &pool->slots)
        slot_enforce_limits(*slot, &processes);
    arena_deinitialize(&arena);
}

/* A device that has worked can do with fewer judges, but not with none. */
static tcc_status *check_judges(LocalPool *pool, Station *station) {
    Slot *failed = NULL;
    int failures = 0;
    for (int i = 0; i < station->turns.count; i++) {
        if (!station->slots[i].failure)
            continue;
        failed = &station->slots[i];
        failures++;
        json_object *job = slot_withdraw(failed);
        if (job)
            pool_submit(&pool->base, job);
    }
    if (!failed)
        return NULL;
    if (!station->card.greeting || failures == station->turns.count)
        return take_failure(failed);
    if (!station->has_warned)
        fprintf(stderr, "warning: going on with fewer jobs on %s, after this %s", station->card.name,
                tcc_status_message(failed->failure));
    station->has_warned = true;
    return NULL;
}

static tcc_status *take_one_step(LocalPool *pool, int watched) {
    TCC_TRY(interruption_check());
    hand_out_jobs(pool, false);
    hand_out_jobs(pool, true);
    VEC_EACH(station, &pool->stations)
        grant_device(station);
    int count = pool->slots.count;
    for (int i = 0; i < count; i++)
        child_watch(&pool->slots.items[i]->judge, &pool->watches[CHILD_WATCHES * i]);
    struct pollfd *extra = &pool->watches[CHILD_WATCHES * count];
    *extra = (struct pollfd){watched, POLLIN, 0};
    poll(pool->watches, CHILD_WATCHES * count + 1, POOL_TICK_MILLISECONDS);
    for (int i = 0; i < count; i++)
        slot_listen(pool->slots.items[i], &pool->watches[CHILD_WATCHES * i]);
    enforce_limits(pool);
    VEC_EACH(station, &pool->stations)
        TCC_TRY(check_judges(pool, station));
    return NULL;
}

static json_object *take_result(LocalPool *pool) {
    VEC_EACH(slot, &pool->slots) {
        json_object *result = (*slot)->result;
        (*slot)->result = NULL;
        if (result)
            return result;
    }
    return NULL;
}

static tcc_status *next(Pool *base, int watched, json_object **out_result) {
    LocalPool *pool = (LocalPool *)base;
    if ((*out_result = take_result(pool)))
        return NULL;
    TCC_TRY(take_one_step(pool, watched));
    *out_result = take_result(pool);
    return NULL;
}

static tcc_status *describe(Pool *base, json_object **out_description) {
    LocalPool *pool = (LocalPool *)base;
    VEC_EACH(station, &pool->stations) {
        while (!station->card.greeting)
            TCC_TRY(take_one_step(pool, -1));
        if (station->card.survey.pid)
            card_finish_survey(&station->card);
    }
    const Card *first = &pool->stations.items[0].card;
    Text names = {.arena = &pool->base.arena};
    VEC_EACH(station, &pool->stations) {
        const char *model = json_text(station->card.greeting, "device_model") ?: "";
        if (!json_text_is(first->greeting, "device_model", model))
            return tcc_status_create(
                TCC_INVALID_ARGUMENT, "the devices of one run must be alike, but %s is %s and %s is %s",
                first->name, json_text(first->greeting, "device_model"), station->card.name, model);
        text_printf(&names, "%s%s", names.length ? "," : "", station->card.name);
    }
    json_object *description = *out_description = json_object_new_object();
    json_set_text(description, "tool", tcc_version());
    json_set_integer(description, "jobs", pool->slots.count);
    json_set_text(description, "compiler", pool->base.settings.compiler);
    json_set_text(description, "device", names.chars);
    json_share(description, first->greeting, "device_model versions operators");
    json_set_flag(description, "timed",
                  json_flag(first->greeting, "timed") && !pool->base.settings.skips_timing);
    json_set(description, "peak", json_object_get(first->peak));
    return NULL;
}

const PoolKind local_pool_kind = {sizeof(LocalPool), start, stop, describe, next};
