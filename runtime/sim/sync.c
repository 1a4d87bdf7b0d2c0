/* How threads wait for each other: wait lists, polls, loops, meetings of a warp's lanes, and barriers. */
#include "runtime/sim/race.h"

/* A turn is short in work too, so that a sample of the budget's sees every thread go round. */
enum { ITERATIONS_PER_TURN = 1 << 12, WORK_PER_TURN = 1 << 18 };

enum { LAST_TIME = INT32_MAX - (1 << 28) }; /* leaves room for all that comes between two passes */

const char sim_waits_for_lanes[] = "the rest of its warp";

static void block(Thread *thread, const char *what) {
    thread->waits_for = what;
    thread->warp->ready &= ~sim_lane_bit(thread);
    sim_suspend(thread);
}

void sim_wait(Thread *thread, WaitList *list, const char *what) {
    thread->next_waiter = list->first;
    list->first = thread;
    block(thread, what);
}

void sim_wake(WaitList *list) {
    for (; list->first; list->first = list->first->next_waiter)
        list->first->warp->ready |= sim_lane_bit(list->first);
}

static void yield(Thread *thread) {
    thread->warp->yielded |= sim_lane_bit(thread);
    block(thread, NULL);
}

void sim_poll(Thread *thread, uint64_t address) {
    Launch *launch = thread->cluster->launch;
    launch->stirred |= address != thread->polled_address;
    launch->idle_polls++;
    thread->polled_address = address;
    thread->iterations = 0;
    yield(thread);
}

void sim_iterate(Thread *thread, int depth) {
    Launch *launch = thread->cluster->launch;
    const char *refusal = budget_repeat_loop(&launch->budget, thread->loops, depth, &launch->arena);
    if (refusal)
        sim_fault(thread, SIM_OVER_BUDGET, "%s", refusal);
    if (thread->cluster->now > LAST_TIME)
        sim_fault(thread, SIM_UNSUPPORTED,
                  "this program synchronises more often than the simulator can count");
    if (++thread->iterations % ITERATIONS_PER_TURN && launch->budget.spent - launch->switched < WORK_PER_TURN)
        return;
    launch->stirred = true;
    yield(thread);
}

static bool all_have_come(const Thread *thread, LaneMask lanes) {
    if ((thread->warp->meeting & lanes) != lanes)
        return false;
    EACH_LANE(lane, lanes) {
        const Thread *other = &thread->warp->threads[lane];
        if (other->meeting_purpose != thread->meeting_purpose ||
            (other->meeting_lanes & thread->warp->live) != lanes)
            return false;
    }
    return true;
}

bool sim_meet(Thread *thread, LaneMask lanes, const void *purpose) {
    Warp *warp = thread->warp;
    LaneMask self = sim_lane_bit(thread);
    if (!(lanes & self))
        sim_fault(thread, SIM_ILLEGAL, "lane %d is not in its own member mask", thread->lane);
    thread->meeting_purpose = purpose;
    thread->meeting_lanes = lanes;
    warp->meeting |= self;
    while (!all_have_come(thread, lanes & warp->live)) {
        block(thread, sim_waits_for_lanes);
        if (!(warp->meeting & self))
            return false;
    }
    thread->meeting_lanes = lanes & warp->live;
    warp->meeting &= ~thread->meeting_lanes;
    warp->ready &= ~thread->meeting_lanes | self;
    if (thread->meeting_lanes == warp->live)
        race_join_warp(warp);
    return true;
}

void sim_part(Thread *leader) {
    if (leader->has_clock && leader->meeting_lanes == leader->warp->live)
        race_join_warp(leader->warp);
    leader->warp->ready |= leader->meeting_lanes;
    leader->cluster->now++;
}

void sim_end_thread(Thread *thread) {
    Warp *warp = thread->warp;
    warp->live &= ~sim_lane_bit(thread);
    /* A meeting may have lacked only this lane. */
    warp->ready = (warp->ready | warp->meeting) & warp->live;
    thread->program->live_warps -= !warp->live;
    thread->cluster->live_threads--;
    sim_kernel(thread)->model->end_thread(thread);
}

void sim_barrier_reset(Cluster *cluster, Barrier *barrier) {
    *barrier = (Barrier){.gathered = race_fresh_clock(cluster, barrier->gathered),
                         .released = race_fresh_clock(cluster, barrier->released)};
}

void sim_barrier_arrive(Thread *thread, Barrier *barrier) {
    race_release(thread, barrier->gathered);
    barrier->arrived++;
}

void sim_barrier_open(Cluster *cluster, Barrier *barrier) {
    race_join(cluster, barrier->released, barrier->gathered);
    barrier->arrived = 0;
    barrier->phase++;
    sim_wake(&barrier->waiters);
}

void sim_barrier_wait(Thread *thread, Barrier *barrier, uint32_t phase, const char *what) {
    while (barrier->phase == phase)
        sim_wait(thread, &barrier->waiters, what);
    race_acquire(thread, barrier->released);
}
