/* The scheduler. In each round every resident cluster runs until its threads have all ended, blocked or
 * yielded. Clusters are admitted in grid order, and only one is resident unless it seems to wait for others.
 */
#include "runtime/headroom.h"
#include "runtime/sim/memory.h"

#include <assert.h>
#include <fenv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    STALE_ROUNDS_TO_GROW = 4, /* rounds that only repeat polls */
    GROWTH = 6,               /* of the residents after those */
    EXTRA_TURNS = 256,        /* in such a round; far fewer than a loop's passes that count as other work */
    ROUNDS_TO_ADD_ONE = 256,  /* rounds of any kind in which no program ends */
    STALE_SWITCH_POLLS = 16,  /* what a switch counts as in a round that only repeats polls */
    SWITCHES_TO_ASK = 64,     /* the interrupter */
    IDLE_POLL_LIMIT = 1 << 26,
};

typedef struct Scheduler {
    Launch launch;
    VEC(Cluster *) clusters; /* the resident ones come first */
    int resident;
    int stale_rounds, rounds;
} Scheduler;

/* SplitMix64. */
static uint64_t next_random(Launch *launch) {
    uint64_t x = launch->random += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static void place_threads(Cluster *cluster) {
    const SimKernel *kernel = cluster->launch->kernel;
    int lanes = kernel->target->warp_size;
    for (int i = 0; i < cluster->thread_count; i++)
        cluster->threads[i] = (Thread){.warp = &cluster->warps[i / lanes],
                                       .program = &cluster->programs[i / kernel->threads],
                                       .cluster = cluster,
                                       .lane = i % lanes,
                                       .index = i % kernel->threads,
                                       .agent = i};
    for (int i = 0; i < cluster->warp_count; i++) {
        cluster->warps[i] = (Warp){.threads = cluster->threads + (size_t)i * lanes, .index = i};
        cluster->order[i] = &cluster->warps[i];
    }
}

static Cluster *create_cluster(Launch *launch) {
    const SimKernel *kernel = launch->kernel;
    Arena *arena = &launch->arena;
    int threads = kernel->threads * kernel->cluster_size, warps = threads / kernel->target->warp_size;
    Cluster *cluster = ARENA_NEW(arena, Cluster, 1);
    *cluster = (Cluster){.launch = launch,
                         .programs = ARENA_NEW(arena, Program, kernel->cluster_size),
                         .warps = ARENA_NEW(arena, Warp, warps),
                         .order = ARENA_NEW(arena, Warp *, warps),
                         .threads = ARENA_NEW(arena, Thread, threads),
                         .warp_count = warps,
                         .thread_count = threads};
    place_threads(cluster);
    for (int rank = 0; rank < kernel->cluster_size; rank++)
        cluster->programs[rank] = (Program){.rank = rank, .shared = arena_alloc(arena, kernel->shared_bytes)};
    return sim_map_stacks(cluster) ? cluster : NULL;
}

static void start_cluster(Cluster *cluster, uint64_t first_program) {
    const SimKernel *kernel = cluster->launch->kernel;
    const uint32_t *grid = cluster->launch->request->grid;
    for (int rank = 0; rank < kernel->cluster_size; rank++) {
        Program *program = &cluster->programs[rank];
        uint64_t number = first_program + rank;
        program->id[0] = number % grid[0];
        program->id[1] = number / grid[0] % grid[1];
        program->id[2] = number / grid[0] / grid[1];
        program->live_warps = cluster->warp_count / kernel->cluster_size;
        memset(program->shared, SIM_POISON, kernel->shared_bytes);
    }
    for (Warp *warp = cluster->warps; warp < cluster->warps + cluster->warp_count; warp++)
        warp->live = warp->ready = ~(LaneMask)0 >> (SIM_MAX_LANES - kernel->target->warp_size);
    for (Thread *thread = cluster->threads; thread < cluster->threads + cluster->thread_count; thread++) {
        thread->site = NULL;
        thread->iterations = 0;
    }
    cluster->live_threads = cluster->thread_count;
    cluster->launch->budget.spent += (uint64_t)cluster->thread_count * BUDGET_THREAD_WORK;
    race_start_cluster(cluster);
    kernel->model->start_cluster(cluster);
}

static uint64_t count_unstarted(const Scheduler *scheduler) {
    return scheduler->launch.budget.programs - scheduler->launch.budget.started;
}

static bool can_admit(const Scheduler *scheduler) {
    const SimKernel *kernel = scheduler->launch.kernel;
    return count_unstarted(scheduler) &&
           scheduler->resident * kernel->threads * kernel->cluster_size < SIM_MAX_RESIDENT_THREADS;
}

static void admit(Scheduler *scheduler, int count) {
    Launch *launch = &scheduler->launch;
    for (; count > 0 && can_admit(scheduler); count--) {
        if (scheduler->resident == scheduler->clusters.count) {
            Cluster *cluster = !scheduler->resident || host_has_headroom() ? create_cluster(launch) : NULL;
            if (!cluster) {
                sim_fail(launch->failure, SIM_OUT_OF_MEMORY,
                         "the host has no room to simulate %d programs at once",
                         (scheduler->resident + 1) * launch->kernel->cluster_size);
                return;
            }
            VEC_PUSH(&launch->arena, &scheduler->clusters, cluster);
        }
        start_cluster(scheduler->clusters.items[scheduler->resident++], launch->budget.started);
        launch->budget.started += launch->kernel->cluster_size;
    }
    scheduler->stale_rounds = scheduler->rounds = 0;
}

/* A warp runs as far as it can, which puts warps as far out of step as they can be. */
static void run_warp(Launch *launch, Warp *warp) {
    bool upward = next_random(launch) & 1;
    /* With many programs resident, no stack is still cached when its turn comes again. */
    EACH_LANE(lane, warp->ready) {
        __builtin_prefetch(warp->threads[lane].fiber);
        __builtin_prefetch(warp->threads[lane].frame);
    }
    while (warp->ready && launch->failure->status == SIM_OK) {
        int lane = upward ? __builtin_ctzll(warp->ready) : SIM_MAX_LANES - 1 - __builtin_clzll(warp->ready);
        if (++launch->switches % SWITCHES_TO_ASK == 0 && interrupter_wants_stop(launch->request->interrupter))
            sim_fail(launch->failure, SIM_INTERRUPTED, "the launch was interrupted");
        else
            sim_resume(&warp->threads[lane]);
    }
}

static void run_warps_shuffled(Cluster *cluster) {
    for (int i = 0; i < cluster->warp_count; i++) {
        int chosen = i + (int)(next_random(cluster->launch) % (cluster->warp_count - i));
        Warp *warp = cluster->order[chosen];
        cluster->order[chosen] = cluster->order[i];
        cluster->order[i] = warp;
        run_warp(cluster->launch, warp);
    }
}

static const Thread *first_yielded(const Cluster *cluster) {
    for (const Warp *warp = cluster->warps; warp < cluster->warps + cluster->warp_count; warp++)
        if (warp->yielded)
            return &warp->threads[__builtin_ctzll(warp->yielded)];
    return NULL;
}

/* Names one thread for each place where threads are stuck. */
static void report_deadlock(Cluster *cluster) {
    Launch *launch = cluster->launch;
    const Thread **stuck = ARENA_NEW(&launch->arena, const Thread *, launch->kernel->sites.count);
    for (const Thread *thread = cluster->threads; thread < cluster->threads + cluster->thread_count;
         thread++) {
        if (!(thread->warp->live & sim_lane_bit(thread)))
            continue;
        /* The lane that acts for a meeting knows what the others are really waiting for. */
        const Thread **named = &stuck[thread->site->index];
        if (!*named || ((*named)->waits_for != thread->waits_for && thread->waits_for != sim_waits_for_lanes))
            *named = thread;
    }
    const Thread *first = NULL;
    Text text = {.arena = &launch->arena};
    for (int i = 0; i < launch->kernel->sites.count; i++) {
        if (!stuck[i])
            continue;
        text_printf(&text, "%sthread %d waits for %s%s", first ? "; " : "", stuck[i]->index,
                    stuck[i]->waits_for, sim_where(launch, stuck[i]->site));
        first = first ? first : stuck[i];
    }
    assert(first);
    sim_blame(first, SIM_DEADLOCK, "deadlock: %s", text.chars);
}

static void take_turn(Cluster *cluster) {
    Launch *launch = cluster->launch;
    for (Warp *warp = cluster->warps; warp < cluster->warps + cluster->warp_count; warp++) {
        warp->ready |= warp->yielded;
        warp->yielded = 0;
    }
    uint64_t before;
    do {
        before = launch->switches;
        run_warps_shuffled(cluster);
    } while (launch->switches != before && cluster->live_threads);
    if (launch->failure->status == SIM_OK && cluster->live_threads && !first_yielded(cluster))
        report_deadlock(cluster);
}

static void end_cluster(Scheduler *scheduler) {
    Launch *launch = &scheduler->launch;
    sim_note_progress(launch);
    scheduler->rounds = 0;
    const char *refusal = budget_end_programs(&launch->budget, launch->kernel->cluster_size, &launch->arena);
    if (refusal)
        sim_fail(launch->failure, SIM_OVER_BUDGET, "%s", refusal);
}

static void run_round(Scheduler *scheduler) {
    Launch *launch = &scheduler->launch;
    Cluster **clusters = scheduler->clusters.items;
    int kept = 0;
    for (int i = 0; i < scheduler->resident && launch->failure->status == SIM_OK; i++) {
        Cluster *cluster = clusters[i];
        take_turn(cluster);
        if (cluster->live_threads) {
            clusters[i] = clusters[kept];
            clusters[kept++] = cluster;
        } else {
            end_cluster(scheduler);
        }
    }
    scheduler->resident = kept;
}

/* A wait may give up after some tries. Among many residents none would get that far before it looked like a
 * deadlock, so the oldest has more turns. */
static void favor_oldest(Scheduler *scheduler) {
    Launch *launch = &scheduler->launch;
    Cluster *oldest = scheduler->clusters.items[0];
    int turns = MIN(scheduler->resident - 1, EXTRA_TURNS);
    for (int i = 0; i < turns && !launch->stirred && launch->failure->status == SIM_OK; i++) {
        take_turn(oldest);
        launch->stirred |= !oldest->live_threads;
    }
}

static void report_spin(Scheduler *scheduler) {
    const Thread *thread = first_yielded(scheduler->clusters.items[0]);
    uint64_t unstarted = count_unstarted(scheduler);
    const char *remark = "";
    if (unstarted && !can_admit(scheduler))
        remark = arena_printf(&scheduler->launch.arena, "; %" PRIu64 " more programs do not fit at once",
                              unstarted);
    sim_blame(thread, SIM_DEADLOCK, "deadlock: this loop goes on and on, and global memory does not change%s",
              remark);
}

/* A long wait is called a deadlock before the budget would take it for an endless loop, and sooner if the
 * machine is full, whose rounds are slow. */
static bool is_deadlocked(const Scheduler *scheduler) {
    const Budget *budget = &scheduler->launch.budget;
    return (double)scheduler->launch.idle_polls > budget->scale * IDLE_POLL_LIMIT ||
           (scheduler->stale_rounds >= STALE_ROUNDS_TO_GROW - 1 && !can_admit(scheduler) &&
            budget->spent - budget->advanced >
                budget->standstill_work / (count_unstarted(scheduler) ? 4 : 2));
}

/* What they waited for may be among the new ones. */
static void grow_residents(Scheduler *scheduler) {
    if (can_admit(scheduler))
        budget_renew(&scheduler->launch.budget);
    admit(scheduler, scheduler->resident * (GROWTH - 1));
}

static void run_grid(Scheduler *scheduler) {
    Launch *launch = &scheduler->launch;
    admit(scheduler, 1);
    while (scheduler->resident && launch->failure->status == SIM_OK) {
        uint64_t before = launch->switches;
        launch->stirred = false;
        run_round(scheduler);
        favor_oldest(scheduler);
        if (launch->failure->status != SIM_OK)
            return;
        scheduler->stale_rounds = launch->stirred ? 0 : scheduler->stale_rounds + 1;
        if (!launch->stirred)
            launch->idle_polls += (launch->switches - before) * STALE_SWITCH_POLLS;

        if (is_deadlocked(scheduler))
            report_spin(scheduler);
        else if (scheduler->stale_rounds >= STALE_ROUNDS_TO_GROW)
            grow_residents(scheduler);
        else if (!scheduler->resident || ++scheduler->rounds >= ROUNDS_TO_ADD_ONE)
            admit(scheduler, 1);
    }
}

static bool check_request(Scheduler *scheduler) {
    const SimKernel *kernel = scheduler->launch.kernel;
    const SimLaunch *request = scheduler->launch.request;
    SimFailure *failure = scheduler->launch.failure;
    if (__builtin_mul_overflow((uint64_t)request->grid[0] * request->grid[1], request->grid[2],
                               &scheduler->launch.budget.programs))
        return sim_fail(failure, SIM_ILLEGAL, "the grid is too large");
    if (request->grid[0] % kernel->cluster_size)
        return sim_fail(failure, SIM_ILLEGAL, "a grid %u programs wide does not divide into clusters of %d",
                        request->grid[0], kernel->cluster_size);
    for (int i = 0; i < kernel->tensor_map_count; i++) {
        const char *problem = kernel->model->check_tensor_map(&request->tensor_maps[i]);
        if (problem)
            return sim_fail(failure, SIM_ILLEGAL, "tensor map %d is not valid: %s", i, problem);
    }
    return true;
}

static bool choose_seed(Launch *launch) {
    const char *text = getenv("TCC_KERNEL_SIM_SEED");
    launch->random = launch->request->seed;
    if (launch->random || !text)
        return true;
    char *end;
    launch->random = strtoull(text, &end, 0);
    return !*end ||
           sim_fail(launch->failure, SIM_ILLEGAL, "TCC_KERNEL_SIM_SEED is '%s', not an integer", text);
}

SimStatus sim_launch(const SimKernel *kernel, const SimLaunch *request, SimFailure *out_failure) {
    *out_failure = (SimFailure){.thread = -1};
    Scheduler scheduler = {.launch = {.kernel = kernel,
                                      .request = request,
                                      .failure = out_failure,
                                      .budget = budget_start(request->limit_scale)}};
    if (!check_request(&scheduler) || !choose_seed(&scheduler.launch) || !sim_open_trace(&scheduler.launch))
        return out_failure->status;

    /* The host may round differently, flush subnormals or trap. */
    fenv_t host_environment;
    fegetenv(&host_environment);
    fesetenv(FE_DFL_ENV);
    arena_initialize(&scheduler.launch.arena);
    sim_collect_ranges(&scheduler.launch);
    run_grid(&scheduler);
    if (request->work)
        *request->work += scheduler.launch.budget.spent;
    sim_close_trace(&scheduler.launch);
    VEC_EACH(cluster, &scheduler.clusters)
        sim_unmap_stacks(*cluster);
    arena_deinitialize(&scheduler.launch.arena);
    fesetenv(&host_environment);
    return out_failure->status;
}
