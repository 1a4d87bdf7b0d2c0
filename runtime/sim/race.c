/* Vector clocks and shadow memory. Each word remembers one write and two reads, so a race among many parties
 * can slip through under one seed, but what is reported is real. */
#include "runtime/sim/race.h"

#include <string.h>

enum { WORD_BYTES = 4, READS_KEPT = 2 };

/* A clock has a band of entries for each of these, as long as the cluster has threads, and then the engines.
 */
enum { BAND_THREADS, BAND_FENCED, BAND_COPIES, BAND_ENGINES };

typedef Time Times __attribute__((vector_size(16), aligned(sizeof(Time))));
enum { TIMES_AT_ONCE = sizeof(Times) / sizeof(Time) };

typedef struct Record {
    Time time;
    uint32_t site;
    uint16_t agent;
    uint8_t kind;
    uint8_t bytes; /* a bit for each byte of the word; none if the record is empty */
} Record;

typedef struct Shadow {
    Record write, reads[READS_KEPT];
    uint8_t arriving[WORD_BYTES]; /* what an asynchronous write will leave, in place of its poison */
    uint64_t replicas;            /* the warps that have written the same value as `write` */
} Shadow;

static const char *const kind_names[] = {
    [ACCESS_LOAD] = "a load",
    [ACCESS_STORE] = "a store",
    [ACCESS_ATOMIC] = "an atomic",
    [ACCESS_POLL] = "a synchronising read",
    [ACCESS_COPY] = "an asynchronous copy",
    [ACCESS_ENGINE_READ] = "an asynchronous read",
    [ACCESS_ENGINE_WRITE] = "a bulk copy",
};

static int band(const Cluster *cluster, int which) {
    return which * cluster->thread_count;
}

int race_copy_agent(const Thread *thread) {
    return band(thread->cluster, BAND_COPIES) + thread->agent;
}

int race_engine_agent(const Cluster *cluster, int engine) {
    return band(cluster, BAND_ENGINES) + engine;
}

/* Clocks */

Time *race_fresh_clock(Cluster *cluster, Time *clock) {
    size_t size = cluster->clock_size * sizeof(Time);
    return clock ? memset(clock, 0, size) : arena_alloc(&cluster->launch->arena, size);
}

void race_start_cluster(Cluster *cluster) {
    Launch *launch = cluster->launch;
    const SimKernel *kernel = launch->kernel;
    cluster->now = 1;
    if (!kernel->shared_bytes || launch->request->flags & SIM_IGNORE_RACES)
        return;
    int agents =
        race_engine_agent(cluster, kernel->model->count_engines ? kernel->model->count_engines(kernel) : 0);
    cluster->clock_size = (agents + TIMES_AT_ONCE - 1) / TIMES_AT_ONCE * TIMES_AT_ONCE;
    for (int i = 0; i < cluster->warp_count; i++)
        cluster->warps[i].clock = race_fresh_clock(cluster, cluster->warps[i].clock);
    for (int i = 0; i < cluster->thread_count; i++)
        cluster->threads[i].has_clock = false;
    size_t size = (kernel->shared_bytes / WORD_BYTES + 1) * sizeof(Shadow);
    for (Program *program = cluster->programs; program < cluster->programs + kernel->cluster_size; program++)
        program->shadow =
            program->shadow ? memset(program->shadow, 0, size) : arena_alloc(&launch->arena, size);
}

static void join(Time *into, const Time *from, int count) {
    for (int i = 0; i < count; i += TIMES_AT_ONCE) {
        Times mine = *(Times *)(into + i), theirs = *(const Times *)(from + i), later = theirs > mine;
        *(Times *)(into + i) = (theirs & later) | (mine & ~later);
    }
}

void race_join(const Cluster *cluster, Time *into, const Time *from) {
    cluster->launch->budget.spent += cluster->clock_size / TIMES_AT_ONCE;
    join(into, from, cluster->clock_size);
}

void race_advance(const Cluster *cluster, Time *clock, int agent, Time time) {
    if (cluster->clock_size && clock[agent] < time)
        clock[agent] = time;
}

static Time *own_clock(Thread *thread) {
    if (!thread->has_clock && thread->cluster->clock_size) {
        thread->clock = race_fresh_clock(thread->cluster, thread->clock);
        thread->has_clock = true;
    }
    return thread->clock;
}

void race_release(Thread *thread, Time *clock) {
    Cluster *cluster = thread->cluster;
    race_join(cluster, clock, thread->warp->clock);
    if (thread->has_clock)
        race_join(cluster, clock, thread->clock);
    race_advance(cluster, clock, thread->agent, cluster->now++);
}

void race_acquire(Thread *thread, const Time *clock) {
    race_join(thread->cluster, own_clock(thread), clock);
}

void race_learn(Thread *thread, int agent, Time time) {
    race_advance(thread->cluster, own_clock(thread), agent, time);
}

void race_join_warp(Warp *warp) {
    const Cluster *cluster = warp->threads->cluster;
    if (!cluster->clock_size)
        return;
    /* Lanes that have ended count too: what they did is over. */
    const Thread *end = warp->threads + cluster->launch->kernel->target->warp_size;
    for (Thread *thread = warp->threads; thread < end; thread++) {
        if (thread->has_clock)
            race_join(cluster, warp->clock, thread->clock);
        thread->has_clock = false;
        warp->clock[thread->agent] = cluster->now;
    }
}

void race_join_lanes(Thread *thread, LaneMask lanes) {
    EACH_LANE(lane, lanes)
        race_release(&thread->warp->threads[lane], own_clock(thread));
    EACH_LANE(lane, lanes)
        race_acquire(&thread->warp->threads[lane], thread->clock);
}

void race_fence_proxy(Thread *thread) {
    Cluster *cluster = thread->cluster;
    if (!cluster->clock_size)
        return;
    Time *fenced = own_clock(thread) + band(cluster, BAND_FENCED);
    join(fenced, thread->clock, cluster->thread_count);
    join(fenced, thread->warp->clock, cluster->thread_count);
    fenced[thread->agent] = cluster->now++;
}

/* Accesses */

static bool knows(const Thread *thread, int agent, Time time) {
    return agent == thread->agent || thread->warp->clock[agent] >= time ||
           (thread->has_clock && thread->clock[agent] >= time);
}

static bool is_threads(AccessKind kind) {
    return kind < ACCESS_COPY;
}

static bool needs_fence(const Record *earlier, AccessKind kind) {
    return kind >= ACCESS_ENGINE_READ && is_threads(earlier->kind);
}

/* Whether what `agent` did at the time of `earlier` is over, for an access of this kind. */
static bool follows(const Thread *thread, AccessKind kind, const Record *earlier, int agent) {
    return knows(thread, agent + (needs_fence(earlier, kind) ? band(thread->cluster, BAND_FENCED) : 0),
                 earlier->time);
}

static bool is_over(const Thread *thread, AccessKind kind, const Record *earlier) {
    return !earlier->bytes || follows(thread, kind, earlier, earlier->agent);
}

/* Following any one of several writers of the same value is enough to read it. */
static bool follows_replica(const Thread *thread, AccessKind kind, const Shadow *shadow) {
    EACH_LANE(index, shadow->replicas) {
        const Warp *warp = &thread->cluster->warps[index];
        if (warp == thread->warp || follows(thread, kind, &shadow->write, warp->threads->agent))
            return true;
    }
    return false;
}

static _Noreturn void report(Thread *thread, Place place, const Shadow *shadow, AccessKind kind,
                             const Record *earlier) {
    const Cluster *cluster = thread->cluster;
    const char *by = "", *lacking = "a barrier";
    if (earlier->agent < band(cluster, BAND_ENGINES))
        by = arena_printf(sim_arena(thread), " by thread %d",
                          cluster->threads[earlier->agent % cluster->thread_count].index);
    if (!is_threads(earlier->kind))
        lacking = "a wait for it, or a barrier after the wait,";
    else if (knows(thread, earlier->agent, earlier->time))
        lacking = "a proxy fence";
    sim_fault(thread, SIM_RACE,
              "race on shared memory at offset %td: %s by thread %d follows %s%s%s; %s is missing",
              (shadow - place.program->shadow) * WORD_BYTES, kind_names[kind], thread->index,
              kind_names[earlier->kind], by,
              sim_where(cluster->launch, sim_kernel(thread)->sites.items[earlier->site]), lacking);
}

static bool conflicts(const Thread *thread, const Record *access, const Record *earlier) {
    if (!(access->bytes & earlier->bytes) || is_over(thread, access->kind, earlier))
        return false;
    return earlier->kind != ACCESS_ATOMIC || (access->kind != ACCESS_ATOMIC && access->kind != ACCESS_POLL);
}

/* Readers in different warps are worth most, since they are the ones that a missing barrier leaves behind. */
static Record *choose_read_slot(const Thread *thread, Shadow *shadow, const Record *access) {
    const Thread *threads = thread->cluster->threads;
    for (Record *read = shadow->reads; read < shadow->reads + READS_KEPT; read++)
        if (read->agent == access->agent || is_over(thread, ACCESS_LOAD, read) ||
            (is_threads(read->kind) && threads[read->agent].warp == thread->warp))
            return read;
    return &shadow->reads[is_threads(shadow->reads[1].kind)];
}

/* The words of an access, one at a time. */
typedef struct Walk {
    Shadow *shadow;
    Record access;
    uint32_t at, next, end; /* offsets into shared memory */
} Walk;

static Walk start_walk(const Thread *thread, Place place, Stamp stamp) {
    uint32_t offset = place.bytes - place.program->shared;
    sim_budget(thread)->spent += (uint64_t)BUDGET_RACE_WORK * (place.size / WORD_BYTES + 1);
    return (Walk){.access = {stamp.time, thread->site->index, stamp.agent, stamp.kind, 0},
                  .next = offset,
                  .end = offset + place.size};
}

static inline bool step(Walk *walk, Place place) {
    if (walk->next == walk->end)
        return false;
    walk->at = walk->next;
    uint32_t word_end = (walk->at | (WORD_BYTES - 1)) + 1;
    walk->next = word_end < walk->end ? word_end : walk->end;
    walk->shadow = &place.program->shadow[walk->at / WORD_BYTES];
    walk->access.bytes = ((1 << (walk->next - walk->at)) - 1) << walk->at % WORD_BYTES;
    return true;
}

void race_read(Thread *thread, Place place, Stamp stamp) {
    if (!place.program || !place.program->shadow)
        return;
    for (Walk walk = start_walk(thread, place, stamp); step(&walk, place);) {
        Shadow *shadow = walk.shadow;
        if (conflicts(thread, &walk.access, &shadow->write) && !follows_replica(thread, stamp.kind, shadow))
            report(thread, place, shadow, stamp.kind, &shadow->write);
        if (stamp.kind != ACCESS_POLL)
            *choose_read_slot(thread, shadow, &walk.access) = walk.access;
    }
}

static bool all_over(const Thread *thread, AccessKind kind, const Shadow *shadow) {
    return is_over(thread, kind, &shadow->write) && is_over(thread, kind, &shadow->reads[0]) &&
           is_over(thread, kind, &shadow->reads[1]);
}

static void record_write(Thread *thread, Place place, Shadow *shadow, Record access) {
    if (conflicts(thread, &access, &shadow->write))
        report(thread, place, shadow, access.kind, &shadow->write);
    for (Record *read = shadow->reads; read < shadow->reads + READS_KEPT; read++) {
        if (conflicts(thread, &access, read))
            report(thread, place, shadow, access.kind, read);
        read->bytes &= ~access.bytes;
    }
    if (shadow->write.agent == access.agent && shadow->write.time == access.time)
        access.bytes |= shadow->write.bytes;
    shadow->write = access;
}

bool race_write(Thread *thread, Place place, const void *bytes, Stamp stamp) {
    if (!place.program || !place.program->shadow)
        return true;
    bool is_new = false;
    const uint8_t *value = bytes;
    for (Walk walk = start_walk(thread, place, stamp); step(&walk, place); value += walk.next - walk.at) {
        Shadow *shadow = walk.shadow;
        uint8_t *arriving = shadow->arriving + walk.at % WORD_BYTES;
        const uint8_t *old = is_threads(shadow->write.kind) ? place.program->shared + walk.at : arriving;
        /* An engine has no replicas, so its writing the same value again is luck. */
        bool same = stamp.kind != ACCESS_ENGINE_WRITE && !memcmp(old, value, walk.next - walk.at);
        if (same && !all_over(thread, stamp.kind, shadow)) {
            shadow->replicas |= (uint64_t)1 << thread->warp->index;
            continue;
        }
        record_write(thread, place, shadow, walk.access);
        memcpy(arriving, value, walk.next - walk.at);
        if (!same)
            shadow->replicas = 0;
        is_new = true;
    }
    return is_new;
}
