/* The race detector for shared memory.
 *
 * Whatever touches memory is an agent: a thread, the asynchronous copies of a thread, or one of the model's
 * engines. Each access is stamped with its agent and a time. A clock holds, for each agent, the time up to
 * which its accesses are known to be over; barriers join clocks, and a wait learns an asynchronous agent's
 * time. Two accesses race if one writes and the later one's clock does not cover the earlier. */
#pragma once

#include "runtime/sim/machine.h"

/* Checked memory. */
typedef struct Place {
    uint8_t *bytes;
    uint32_t size;
    Program *program; /* NULL unless it is shared memory */
} Place;

typedef enum AccessKind {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,
    ACCESS_POLL, /* a read that expects atomics to come at any time */
    ACCESS_COPY,
    /* Engines reach memory by another path than threads, and need a proxy fence to see their accesses in
       order. */
    ACCESS_ENGINE_READ,
    ACCESS_ENGINE_WRITE,
} AccessKind;

typedef struct Stamp {
    AccessKind kind;
    int agent;
    Time time;
} Stamp;

static inline Stamp race_stamp(const Thread *thread, AccessKind kind) {
    return (Stamp){kind, thread->agent, thread->cluster->now};
}

int race_copy_agent(const Thread *thread);
int race_engine_agent(const Cluster *cluster, int engine);

void race_start_cluster(Cluster *cluster);
/* Clears the clock, or makes one if it is NULL. */
Time *race_fresh_clock(Cluster *cluster, Time *clock);
void race_join(const Cluster *cluster, Time *into, const Time *from);
void race_advance(const Cluster *cluster, Time *clock, int agent, Time time);

void race_release(Thread *thread, Time *clock);
void race_acquire(Thread *thread, const Time *clock);
void race_learn(Thread *thread, int agent, Time time);
void race_join_warp(Warp *warp);
/* The same, more slowly, for some of the lanes of a thread's warp. */
void race_join_lanes(Thread *thread, LaneMask lanes);
/* Makes every thread's access that this thread knows of visible to engines. */
void race_fence_proxy(Thread *thread);

/* `thread` makes the access or starts it. Both fault on a race, and ignore all but shared memory. */
void race_read(Thread *thread, Place place, Stamp stamp);
/* Comes before the write. Returns false if it only repeats what someone else is writing or reading. */
bool race_write(Thread *thread, Place place, const void *bytes, Stamp stamp);
