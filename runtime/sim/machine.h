/* The simulated machine, as a vendor's model sees it. A launch runs clusters of programs, a program is warps
 * of threads, and each thread is a fiber. All of one launch runs on one host thread, so nothing here locks.
 */
#pragma once

#include "runtime/sim/budget.h"
#include "runtime/sim/sim.h"

#include <llvm-c/LLJIT.h>

enum { SIM_MAX_LANES = 64 };

typedef uint64_t LaneMask;
#define EACH_LANE(lane, mask)                                                                                \
    for (LaneMask rest_ = (mask), lane; rest_ && (lane = __builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

/* A count of a cluster's synchronising events. See race.h. */
typedef int32_t Time;

typedef struct Thread Thread;
typedef struct Warp Warp;
typedef struct Program Program;
typedef struct Cluster Cluster;
typedef struct Launch Launch;
typedef struct Rewriter Rewriter;

typedef struct Location {
    const char *file;
    int line, column;
} Location;

/* Finds its operands in the thread's frame and its constants in the thread's site. */
typedef void Handler(Thread *thread);

/* A place where the compiled kernel calls the simulator. */
typedef struct Site {
    const SimKernel *kernel;
    Handler *run;
    const void *data;
    Location location;
    int index;
} Site;

/* What is particular to one vendor. */
typedef struct Model {
    const char *backend;
    bool wraps_shifts; /* a shift's count is taken modulo the width */
    /* Replaces a call of inline assembly, of a target intrinsic or of an undefined function. */
    bool (*rewrite_call)(Rewriter *rewriter, LLVMValueRef call);
    /* Optional: adds what a fence does, before the instruction is erased. */
    void (*rewrite_fence)(Rewriter *rewriter);
    /* Why the driver would refuse the map, or NULL. Absent where there are no tensor maps and no clusters. */
    const char *(*check_tensor_map)(const TensorMapSpec *map);
    /* Optional: how many asynchronous units the race detector must tell apart in a cluster. */
    int (*count_engines)(const SimKernel *kernel);
    /* A cluster's storage is used again and again, so this finds the `state` that it left last time. */
    void (*start_cluster)(Cluster *cluster);
    Handler *end_thread;
} Model;

extern const Model sim_nvidia_model, sim_amd_model;

struct SimKernel {
    Arena arena;
    const Target *target;
    const Model *model;
    int threads, shared_bytes, cluster_size, tensor_map_count;
    size_t stack_bytes; /* a power of two */
    VEC(const Site *) sites;
    VEC(SimRange) variables; /* the module's own tables and strings */
    LLVMOrcLLJITRef jit;
    void (*entry)(const uint64_t *arguments, const TensorMapSpec *maps);
};

typedef struct WaitList {
    Thread *first;
} WaitList;

struct Thread {
    Warp *warp;
    Program *program;
    Cluster *cluster;
    int lane, index, agent; /* its number in its warp, its program and its cluster */
    void *state;            /* the model's */

    const Site *site;
    uint64_t *frame;

    void *fiber;
    char *stack; /* NULL before it starts and after it ends */
    const char *waits_for;
    Thread *next_waiter;
    const void *meeting_purpose;
    LaneMask meeting_lanes;
    uint64_t polled_address;
    uint32_t iterations;
    BudgetLoop loops[BUDGET_LOOP_DEPTH];

    Time *clock; /* what it knows beyond its warp, if `has_clock` */
    bool has_clock;
};

struct Warp {
    Thread *threads;
    int index; /* in the cluster */
    LaneMask live, ready, yielded, meeting;
    Time *clock; /* what all its lanes know */
};

struct Program {
    uint32_t id[3];
    int rank, live_warps;
    uint8_t *shared;
    struct Shadow *shadow;
    void *state; /* the model's */
};

struct Cluster {
    Launch *launch;
    Program *programs;
    Warp *warps;
    Thread *threads;
    int warp_count, thread_count, live_threads;
    void *state; /* the model's */

    Time now;
    int clock_size; /* 0 if races are not looked for */

    Warp **order;
    void *mapping;
    size_t mapping_bytes;
    char **free_stacks;
    int free_stack_count;
};

struct Launch {
    Arena arena;
    const SimKernel *kernel;
    const SimLaunch *request;
    SimFailure *failure;
    VEC(SimRange) ranges; /* sorted and apart */
    SimRange recent_range;
    uint64_t random;
    uint64_t switches; /* to fibers */
    uint64_t time;     /* what the kernel's timers show */
    void *scheduler;
    /* For AddressSanitizer. */
    void *fake_stack;
    const void *host_stack;
    size_t host_stack_bytes;

    FILE *trace; /* NULL unless accesses are traced */

    Budget budget;
    uint64_t switched;   /* what was spent at the last switch */
    uint64_t idle_polls; /* since global memory last changed or a program ended */
    bool stirred;        /* this round did something other than repeat a poll */
};

/* Faults (fault.c) */

void sim_describe(SimFailure *failure, SimStatus status, Location location, const char *format, va_list args)
    PRINTF_LIKE(4, 0);
/* For a failure that is no thread's. Returns false. */
bool sim_fail(SimFailure *failure, SimStatus status, const char *format, ...) PRINTF_LIKE(3, 4);
/* Records a failure at the thread's site, from outside the thread. */
void sim_blame(const Thread *thread, SimStatus status, const char *format, ...) PRINTF_LIKE(3, 4);
/* Ends the launch. */
_Noreturn void sim_fault(Thread *thread, SimStatus status, const char *format, ...) PRINTF_LIKE(3, 4);
/* " at FILE:LINE:COL", or nothing. */
const char *sim_where(Launch *launch, const Site *site);

/* The trace of memory accesses (trace.c) */

bool sim_open_trace(Launch *launch);
void sim_close_trace(Launch *launch);
void sim_trace(const Thread *thread, const char *what, bool is_shared, uint64_t address, uint32_t size);

/* Fibers (fiber.c) */

/* Gives the cluster a stack for each thread. */
bool sim_map_stacks(Cluster *cluster);
void sim_unmap_stacks(Cluster *cluster);
/* Runs the thread until it suspends or ends. */
void sim_resume(Thread *thread);
void sim_suspend(Thread *thread);
/* All that compiled code ever calls. */
void sim_enter(const Site *site, uint64_t *frame, uint64_t *instructions_run);

/* Waiting (sync.c) */

/* Blocks until the list is woken. The caller tests its condition again. */
void sim_wait(Thread *thread, WaitList *list, const char *what);
void sim_wake(WaitList *list);
/* Comes before a read that may be part of a spin, and lets everyone else run. */
void sim_poll(Thread *thread, uint64_t address);
/* Comes at every backward branch. For the depth, see budget_repeat_loop. */
void sim_iterate(Thread *thread, int depth);
/* Waits until the live ones of `lanes` have come for the same purpose. One is told so: it acts for all of
 * `meeting_lanes`, and then calls sim_part. A meeting of the whole warp orders its shared-memory accesses. */
bool sim_meet(Thread *thread, LaneMask lanes, const void *purpose);
void sim_part(Thread *leader);
extern const char sim_waits_for_lanes[];
void sim_end_thread(Thread *thread);

/* Counts whatever its user likes: warps or threads. */
typedef struct Barrier {
    int arrived;
    uint32_t phase;
    Time *gathered, *released;
    WaitList waiters;
} Barrier;

void sim_barrier_reset(Cluster *cluster, Barrier *barrier);
void sim_barrier_arrive(Thread *thread, Barrier *barrier);
void sim_barrier_open(Cluster *cluster, Barrier *barrier);
/* Returns once the given phase is over. */
void sim_barrier_wait(Thread *thread, Barrier *barrier, uint32_t phase, const char *what);

static inline LaneMask sim_lane_bit(const Thread *thread) {
    return (LaneMask)1 << thread->lane;
}

static inline const SimKernel *sim_kernel(const Thread *thread) {
    return thread->cluster->launch->kernel;
}

static inline Arena *sim_arena(const Thread *thread) {
    return &thread->cluster->launch->arena;
}

static inline Budget *sim_budget(const Thread *thread) {
    return &thread->cluster->launch->budget;
}
