/* What an NVIDIA GPU keeps for each thread, program and cluster, beyond the neutral machine's. */
#pragma once

#include "runtime/sim/nvidia/ptx.h"

enum { NAMED_BARRIERS = 16, WARPGROUP_WARPS = 4, MBARRIER_ENGINES = 64 };

/* Asynchronous copies that their thread commits in groups and waits for. */
typedef struct CopyGroups {
    Copies copies;
    VEC(Time) commits; /* when each unfinished group was closed, oldest first */
} CopyGroups;

typedef struct ThreadState {
    int next_instruction;
    bool carry;
    CopyGroups loads, bulk_stores;
    const struct Mbarrier *failed_wait; /* where its last try_wait came back false */
    bool at_cluster_barrier;
    uint32_t cluster_phase;
} ThreadState;

typedef struct WarpState {
    bool wgmma_fenced;
    int wgmma_groups, retired_groups; /* committed so far, and waited for */
    VEC(struct PendingSum) sums;
    VEC(int) free_sums;
} WarpState;

typedef struct NamedBarrier {
    Barrier barrier; /* counts warps */
    int expected;    /* 0 for all that are live */
    int votes, voters, last_votes, last_voters;
} NamedBarrier;

typedef struct ProgramState {
    NamedBarrier named[NAMED_BARRIERS];
    unsigned named_in_use; /* a bit for each that has been reset since the program began */
} ProgramState;

typedef struct Mbarrier {
    Barrier barrier;
    Place place;
    int number, expected;
    int64_t bytes_expected;
    Copies copies;
    const Thread *copier; /* who started the newest of the copies, and where */
    const Site *copy_site;
} Mbarrier;

typedef struct ClusterState {
    Barrier barrier; /* counts threads */
    WarpState *warps;
    WaitList wgmma_waiters;
    struct Product *product; /* work space for matrix instructions */
    VEC(Mbarrier *) mbarriers;
    int mbarrier_count; /* the rest are left from earlier programs */
} ClusterState;

static inline ThreadState *thread_state(const Thread *thread) {
    return thread->state;
}

static inline ClusterState *cluster_state(const Thread *thread) {
    return thread->cluster->state;
}

static inline WarpState *warp_state(const Thread *thread) {
    return &cluster_state(thread)->warps[thread->warp->index];
}

/* The race detector's engines: the mbarriers, each warp's bulk stores, and each warpgroup's matrix unit. */
static inline int mbarrier_agent(const Cluster *cluster, const Mbarrier *mbarrier) {
    return race_engine_agent(cluster, mbarrier->number % MBARRIER_ENGINES);
}

static inline int bulk_store_agent(const Thread *thread) {
    return race_engine_agent(thread->cluster, MBARRIER_ENGINES + thread->warp->index);
}

/* The cluster's number for the first warp of the thread's group. A program need not be whole groups. */
static inline int warpgroup_start(const Thread *thread) {
    return thread->warp->index - thread->index / PTX_LANES % WARPGROUP_WARPS;
}

static inline int wgmma_agent(const Thread *thread) {
    int warpgroup = warpgroup_start(thread) / WARPGROUP_WARPS;
    return race_engine_agent(thread->cluster, MBARRIER_ENGINES + thread->cluster->warp_count + warpgroup);
}

/* Opens the barriers that lacked only a thread that has now ended. */
void sim_ptx_leave_barriers(Thread *thread);
Mbarrier *sim_ptx_find_mbarrier(Thread *thread, Space space, uint64_t address);
/* Follows adding copies to an mbarrier. */
void sim_ptx_await_copies(Thread *thread, Mbarrier *mbarrier);
/* Faults if a cluster ends while a copy into it is still on its way. */
void sim_ptx_check_mbarriers_idle(Thread *thread);
const char *sim_ptx_check_tensor_map(const TensorMapSpec *map);
const PtxProgram *sim_ptx_running_program(const Thread *thread);
/* Before and after a wgmma, and once a wait has retired the first `groups`. See pending.c. */
void sim_ptx_resume_sums(Thread *leader, const PtxOperand *sums);
void sim_ptx_withhold_sums(Thread *leader, const PtxInstruction *in);
void sim_ptx_retire_sums(Thread *leader, int groups);
/* Replaces a call of a function that the driver provides. Returns false if the name is not one of them. */
bool sim_ptx_rewrite_system_call(Rewriter *rewriter, const char *name);

/* Swizzling XORs the number of each 16-byte chunk with the number of its 128-byte row. */
static inline uint32_t ptx_swizzle(uint32_t address, int swizzle_bytes) {
    return swizzle_bytes ? address ^ (address >> 3 & (swizzle_bytes - 16)) : address;
}
