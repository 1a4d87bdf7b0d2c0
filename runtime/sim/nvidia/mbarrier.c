/* Barriers in shared memory (PTX ISA 9.7.13.15). The eight bytes hold only a tag that leads to the real
 * state. Copies that report to an mbarrier land as late as they can: when someone waits, and nothing else is
 * lacking. */
#include "runtime/sim/nvidia/state.h"

#include <string.h>

enum { MAX_COUNT = (1 << 20) - 1 };

static const uint64_t first_tag = 0x6d62617200000000;

static Place locate(Thread *thread, Space space, uint64_t address) {
    Place place = sim_locate(thread, space, address, sizeof first_tag, sizeof first_tag, "mbarrier access");
    if (!place.program)
        sim_fault(thread, SIM_ILLEGAL, "an mbarrier must be in shared memory");
    return place;
}

/* NULL if the bytes are no mbarrier. */
static Mbarrier *read_tag(const Thread *thread, Place place) {
    const ClusterState *state = cluster_state(thread);
    uint64_t tag;
    memcpy(&tag, place.bytes, sizeof tag);
    Mbarrier *mbarrier =
        tag - first_tag < (unsigned)state->mbarrier_count ? state->mbarriers.items[tag - first_tag] : NULL;
    return mbarrier && mbarrier->place.bytes == place.bytes ? mbarrier : NULL;
}

Mbarrier *sim_ptx_find_mbarrier(Thread *thread, Space space, uint64_t address) {
    Place place = locate(thread, space, address);
    race_read(thread, place, race_stamp(thread, ACCESS_POLL));
    Mbarrier *mbarrier = read_tag(thread, place);
    if (!mbarrier)
        sim_fault(thread, SIM_RACE,
                  "the mbarrier at offset %td of shared memory is not initialised yet, or was overwritten",
                  place.bytes - place.program->shared);
    return mbarrier;
}

static Mbarrier *find(Thread *thread, const PtxInstruction *in, int operand) {
    return sim_ptx_find_mbarrier(thread, in->space, ptx_get_address(thread, in, operand));
}

static void check_idle(Thread *thread, const Mbarrier *mbarrier, const char *event) {
    if (mbarrier->copies.count)
        sim_fault(thread, SIM_RACE, "%s, but nobody has waited for the bulk copy that thread %d started%s",
                  event, mbarrier->copier->index, sim_where(thread->cluster->launch, mbarrier->copy_site));
}

void sim_ptx_check_mbarriers_idle(Thread *thread) {
    for (int i = 0; i < cluster_state(thread)->mbarrier_count; i++)
        check_idle(thread, cluster_state(thread)->mbarriers.items[i], "the program ends");
}

/* One that was here before is used again, or initialising in a loop would take ever more memory. */
static Mbarrier *allocate(Thread *thread, Place place) {
    ClusterState *state = cluster_state(thread);
    for (int i = 0; i < state->mbarrier_count; i++)
        if (state->mbarriers.items[i]->place.bytes == place.bytes)
            return state->mbarriers.items[i];
    if (state->mbarrier_count == state->mbarriers.count)
        VEC_PUSH(sim_arena(thread), &state->mbarriers, ARENA_NEW(sim_arena(thread), Mbarrier, 1));
    Mbarrier *mbarrier = state->mbarriers.items[state->mbarrier_count];
    mbarrier->number = state->mbarrier_count++;
    mbarrier->place = place;
    return mbarrier;
}

static void run_init(Thread *thread, const PtxInstruction *in) {
    Mbarrier *mbarrier = allocate(thread, locate(thread, in->space, ptx_get_address(thread, in, 0)));
    uint32_t count = ptx_get(thread, in, 1);
    if (!count || count > MAX_COUNT)
        sim_fault(thread, SIM_ILLEGAL, "an mbarrier cannot expect %u arrivals", count);
    check_idle(thread, mbarrier, "an mbarrier is initialised again");
    uint64_t tag = first_tag + mbarrier->number;
    sim_write(thread, mbarrier->place, &tag, ACCESS_STORE);
    sim_barrier_reset(thread->cluster, &mbarrier->barrier);
    mbarrier->expected = (int)count;
    mbarrier->bytes_expected = 0;
}

static void run_invalidate(Thread *thread, const PtxInstruction *in) {
    Mbarrier *mbarrier = find(thread, in, 0);
    check_idle(thread, mbarrier, "an mbarrier is invalidated");
    uint64_t no_tag = 0;
    sim_write(thread, mbarrier->place, &no_tag, ACCESS_STORE);
}

static bool has_all_arrivals(const Mbarrier *mbarrier) {
    return mbarrier->barrier.arrived == mbarrier->expected;
}

/* Follows any change. A waiter may now have copies to land. */
static void update(Cluster *cluster, Mbarrier *mbarrier) {
    if (has_all_arrivals(mbarrier) && !mbarrier->bytes_expected)
        sim_barrier_open(cluster, &mbarrier->barrier);
    else if (has_all_arrivals(mbarrier) && mbarrier->copies.count)
        sim_wake(&mbarrier->barrier.waiters);
}

void sim_ptx_await_copies(Thread *thread, Mbarrier *mbarrier) {
    mbarrier->copier = thread;
    mbarrier->copy_site = thread->site;
    update(thread->cluster, mbarrier);
}

/* Lands whole bulk copies, oldest first, until the phase is over. */
static void land(Cluster *cluster, Mbarrier *mbarrier) {
    while (has_all_arrivals(mbarrier) && mbarrier->copies.count) {
        Time time = mbarrier->copies.items[0].time;
        mbarrier->bytes_expected -= sim_land_copies(cluster->launch, &mbarrier->copies, time);
        race_advance(cluster, mbarrier->barrier.gathered, mbarrier_agent(cluster, mbarrier), time);
        update(cluster, mbarrier);
    }
}

/* Returns the phase that it arrived in. */
static uint32_t arrive(Thread *thread, Mbarrier *mbarrier, uint32_t count, uint32_t bytes) {
    land(thread->cluster, mbarrier);
    if (count > (uint32_t)(mbarrier->expected - mbarrier->barrier.arrived))
        sim_fault(thread, SIM_ILLEGAL, "an mbarrier gets more than the %d arrivals that its phase expects",
                  mbarrier->expected);
    uint32_t phase = mbarrier->barrier.phase;
    mbarrier->bytes_expected += bytes;
    sim_barrier_arrive(thread, &mbarrier->barrier);
    mbarrier->barrier.arrived += (int)count - 1;
    update(thread->cluster, mbarrier);
    return phase;
}

static void run_arrive(Thread *thread, const PtxInstruction *in) {
    bool expects = in->flags & PTX_EXPECT_TX;
    uint32_t operand = ptx_get(thread, in, 2), count = in->operand_count > 2 && !expects ? operand : 1;
    ptx_set(thread, in, arrive(thread, find(thread, in, 1), count, expects ? operand : 0));
}

static void run_expect_bytes(Thread *thread, const PtxInstruction *in) {
    Mbarrier *mbarrier = find(thread, in, 0);
    mbarrier->bytes_expected += (uint32_t)ptx_get(thread, in, 1);
    update(thread->cluster, mbarrier);
}

/* The copies land at once, but only those who wait for the phase learn of it. */
static void run_arrive_after_copies(Thread *thread, const PtxInstruction *in) {
    Mbarrier *mbarrier = find(thread, in, 0);
    Cluster *cluster = thread->cluster;
    sim_land_copies(cluster->launch, &thread_state(thread)->loads.copies, cluster->now);
    race_advance(cluster, mbarrier->barrier.gathered, race_copy_agent(thread), cluster->now);
    arrive(thread, mbarrier, in->flags & PTX_NOINC ? 1 : 0, 0);
}

static const char *describe_wait(const Mbarrier *mbarrier) {
    if (!has_all_arrivals(mbarrier))
        return "an mbarrier that lacks arrivals";
    return mbarrier->bytes_expected > 0 ? "an mbarrier that expects more bytes than were copied"
                                        : "an mbarrier that expects fewer bytes than were copied";
}

enum { NEVER_BLOCKS, MAY_BLOCK };

/* The first try may be only a look. A thread that tries again is taken to be in a loop, and blocks. */
static void run_try_wait(Thread *thread, const PtxInstruction *in) {
    Mbarrier *mbarrier = find(thread, in, 1);
    ThreadState *state = thread_state(thread);
    uint32_t parity = ptx_get(thread, in, 2) & 1;
    bool is_over;
    for (;;) {
        if ((mbarrier->barrier.phase & 1) == parity)
            land(thread->cluster, mbarrier);
        is_over = (mbarrier->barrier.phase & 1) != parity;
        if (is_over || state->failed_wait != mbarrier || in->op->variant == NEVER_BLOCKS)
            break;
        sim_wait(thread, &mbarrier->barrier.waiters, describe_wait(mbarrier));
    }
    state->failed_wait = is_over ? NULL : mbarrier;
    if (is_over)
        race_acquire(thread, mbarrier->barrier.released);
    ptx_set(thread, in, is_over);
}

#define COMMON PTX_SHARED_SPACES PTX_ORDERS

const PtxOp sim_ptx_mbarrier_ops[] = {
    {"mbarrier.init", "i", "av", run_init, COMMON, .since = 80},
    {"mbarrier.inval", "i", "a", run_invalidate, COMMON, .since = 80},
    {"mbarrier.arrive", "i", "va?v", run_arrive, COMMON "expect_tx noComplete", .since = 80},
    {"mbarrier.expect_tx", "i", "av", run_expect_bytes, COMMON, .since = 90},
    {"mbarrier.test_wait", "i", "vav", run_try_wait, COMMON "parity", .since = 80, .variant = NEVER_BLOCKS},
    {"mbarrier.try_wait", "i", "vav?v", run_try_wait, COMMON "parity", .since = 90, .variant = MAY_BLOCK},
    {"cp.async.mbarrier.arrive", "i", "a", run_arrive_after_copies, COMMON "noinc", .since = 80},
    {0},
};
