/* Instructions by which the lanes of a warp exchange registers (PTX ISA 9.7.9.6, 9.7.13.2, 9.7.13.9 to 14).
 */
#include "runtime/sim/nvidia/ptx.h"

/* The member mask is the last operand. Returns the lanes to act for, or none if another thread does. */
static LaneMask meet(Thread *thread, const PtxInstruction *in) {
    return sim_meet(thread, (uint32_t)ptx_get(thread, in, in->operand_count - 1), in) ? thread->meeting_lanes
                                                                                      : 0;
}

static void give_to_all(Thread *leader, const PtxInstruction *in, uint64_t result) {
    EACH_LANE(lane, leader->meeting_lanes)
        ptx_set(&leader->warp->threads[lane], in, result);
    sim_part(leader);
}

#define SHUFFLE_MODES "up down bfly idx"
enum { UP, DOWN, BUTTERFLY, INDEXED };

/* -1 if it is out of range. */
static int source_lane(const Thread *thread, const PtxInstruction *in) {
    int lane = thread->lane, b = (int)(ptx_get(thread, in, 2) % PTX_LANES);
    uint32_t c = ptx_get(thread, in, 3);
    int segment = (int)((c >> 8) % PTX_LANES), limit = (lane & segment) | ((int)(c % PTX_LANES) & ~segment);
    int sources[] = {[UP] = lane - b,
                     [DOWN] = lane + b,
                     [BUTTERFLY] = lane ^ b,
                     [INDEXED] = (lane & segment) | (b & ~segment)};
    int source = sources[in->mode];
    return (in->mode == UP ? source >= limit : source <= limit) ? source : -1;
}

static void run_shuffle(Thread *thread, const PtxInstruction *in) {
    LaneMask lanes = meet(thread, in);
    if (!lanes)
        return;
    Thread *threads = thread->warp->threads;
    uint32_t values[PTX_LANES];
    for (int lane = 0; lane < PTX_LANES; lane++)
        values[lane] = lanes >> lane & 1 ? ptx_get(&threads[lane], in, 1) : SIM_POISON * 0x01010101U;
    EACH_LANE(lane, lanes) {
        int source = source_lane(&threads[lane], in);
        ptx_set(&threads[lane], in, values[source >= 0 ? source : (int)lane]);
        ptx_set_member(&threads[lane], in, 1, source >= 0);
    }
    sim_part(thread);
}

#define VOTE_MODES "all any uni ballot"

static void run_vote(Thread *thread, const PtxInstruction *in) {
    LaneMask lanes = meet(thread, in), ayes = 0;
    if (!lanes)
        return;
    EACH_LANE(lane, lanes)
        ayes |= (ptx_get(&thread->warp->threads[lane], in, 1) & 1) << lane;
    uint64_t results[] = {ayes == lanes, ayes != 0, ayes == lanes || !ayes, ayes};
    give_to_all(thread, in, results[in->mode]);
}

#define MATCH_MODES "any all"

static void run_match(Thread *thread, const PtxInstruction *in) {
    LaneMask lanes = meet(thread, in);
    if (!lanes)
        return;
    Thread *threads = thread->warp->threads;
    uint64_t values[PTX_LANES];
    EACH_LANE(lane, lanes)
        values[lane] = ptx_element(in->types[0], ptx_get(&threads[lane], in, 1), 0);
    EACH_LANE(lane, lanes) {
        LaneMask same = 0;
        EACH_LANE(other, lanes)
            same |= (LaneMask)(values[other] == values[lane]) << other;
        ptx_set(&threads[lane], in, in->mode && same != lanes ? 0 : same);
        ptx_set_member(&threads[lane], in, 1, same == lanes);
    }
    sim_part(thread);
}

#define REDUCE_MODES "add min max and or xor"

static void run_reduce(Thread *thread, const PtxInstruction *in) {
    LaneMask lanes = meet(thread, in);
    if (!lanes)
        return;
    int64_t x = (int64_t)ptx_element(in->types[0], ptx_get(thread, in, 1), 0);
    EACH_LANE(lane, lanes & ~sim_lane_bit(thread)) {
        int64_t y = (int64_t)ptx_element(in->types[0], ptx_get(&thread->warp->threads[lane], in, 1), 0);
        int64_t results[] = {x + y, x < y ? x : y, x > y ? x : y, x & y, x | y, x ^ y};
        x = results[in->mode];
    }
    give_to_all(thread, in, x);
}

static void run_elect(Thread *thread, const PtxInstruction *in) {
    LaneMask lanes = meet(thread, in);
    if (!lanes)
        return;
    LaneMask elected = __builtin_ctzll(lanes);
    EACH_LANE(lane, lanes)
        ptx_set_member(&thread->warp->threads[lane], in, 1, lane == elected);
    give_to_all(thread, in, elected);
}

static void run_warp_barrier(Thread *thread, const PtxInstruction *in) {
    LaneMask lanes = meet(thread, in);
    if (!lanes)
        return;
    if (lanes != thread->warp->live)
        race_join_lanes(thread, lanes);
    sim_part(thread);
}

/* Lanes do not run in step here, so this is what a converged warp would see. */
static void run_active_mask(Thread *thread, const PtxInstruction *in) {
    ptx_set(thread, in, thread->warp->live);
}

const PtxOp sim_ptx_warp_ops[] = {
    {"shfl.sync", "i", "vvvvv", run_shuffle, .modes = SHUFFLE_MODES},
    {"vote.sync", "i", "vvv", run_vote, .modes = VOTE_MODES},
    {"match", "i", "vvv", run_match, "sync", .modes = MATCH_MODES},
    {"redux.sync", "i", "vvv", run_reduce, .modes = REDUCE_MODES, .since = 80},
    {"elect.sync", "", "vv", run_elect, .since = 90},
    {"bar.warp.sync", "", "v", .run = run_warp_barrier},
    {"activemask", "i", "v", .run = run_active_mask},
    {0},
};
