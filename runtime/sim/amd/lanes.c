/* Instructions by which the lanes of a wave exchange registers. A lane that has ended counts as disabled. */
#include "runtime/sim/amd/amd.h"

enum { QUAD = 4, ROW = 16, HALF_WAVE = 32, NO_LANE = -1 };

static int wave_size(const Thread *thread) {
    return sim_kernel(thread)->target->warp_size;
}

static bool is_enabled(const Thread *thread, int lane) {
    return lane != NO_LANE && thread->warp->live >> lane & 1;
}

static void copy_result(Thread *to, const Thread *from, const AmdCall *call, int operand) {
    memcpy(to->frame, amd_bytes(from, call, operand), call->result.bytes);
}

/* Where the lane is disabled, each byte of the result is `otherwise`. */
static void read_lane(Thread *thread, const AmdCall *call, int operand, int lane, int otherwise) {
    if (is_enabled(thread, lane))
        copy_result(thread, &thread->warp->threads[lane], call, operand);
    else
        memset(thread->frame, otherwise, call->result.bytes);
}

/* An operand that the chip keeps in a scalar register. */
static uint32_t get_uniform(Thread *leader, const AmdCall *call, int operand) {
    uint64_t value = amd_get(leader, call, operand);
    EACH_LANE(lane, leader->meeting_lanes)
        if (amd_get(&leader->warp->threads[lane], call, operand) != value)
            sim_fault(leader, SIM_ILLEGAL, "the lanes of a wave give %s different values for operand %d",
                      call->op->name, operand);
    return value;
}

static void run_read_lane(Thread *leader, const AmdCall *call) {
    int source = call->operand_count == 1 ? __builtin_ctzll(leader->meeting_lanes)
                                          : (int)(get_uniform(leader, call, 1) % wave_size(leader));
    EACH_LANE(lane, leader->meeting_lanes)
        read_lane(&leader->warp->threads[lane], call, 0, source, SIM_POISON);
}

static void run_backward_permute(Thread *leader, const AmdCall *call) {
    EACH_LANE(lane, leader->meeting_lanes) {
        Thread *thread = &leader->warp->threads[lane];
        read_lane(thread, call, 1, (int)(amd_get(thread, call, 0) / sizeof(uint32_t) % wave_size(thread)), 0);
    }
}

static int permute_quad(int lane, uint32_t choices) {
    return lane / QUAD * QUAD + (int)(choices >> 2 * (lane % QUAD)) % QUAD;
}

static void run_swizzle(Thread *leader, const AmdCall *call) {
    enum { QUAD_MODE = 0x8000, OTHER_MODES = 0xc000, MASK_BITS = 5 };
    int pattern = (uint16_t)amd_get(leader, call, 1);
    if (pattern >= OTHER_MODES)
        sim_fault(leader, SIM_UNSUPPORTED, "the simulator does not model the ds_swizzle pattern %#x",
                  pattern);
    for (int lane = 0; lane < wave_size(leader); lane++) {
        int masked = ((lane & pattern) | pattern >> MASK_BITS) ^ pattern >> 2 * MASK_BITS;
        int source =
            pattern & QUAD_MODE ? permute_quad(lane, pattern) : (lane & HALF_WAVE) + masked % HALF_WAVE;
        if (is_enabled(leader, lane))
            read_lane(&leader->warp->threads[lane], call, 0, source, 0);
    }
}

/* Data-parallel primitives. The first of each run of sixteen has an amount in its low bits. */
enum {
    DPP_ROW_SHIFT_LEFT = 0x100,
    DPP_ROW_SHIFT_RIGHT = 0x110,
    DPP_ROW_ROTATE_RIGHT = 0x120,
    DPP_WAVE_SHIFT_LEFT = 0x130,
    DPP_WAVE_ROTATE_LEFT = 0x134,
    DPP_WAVE_SHIFT_RIGHT = 0x138,
    DPP_WAVE_ROTATE_RIGHT = 0x13c,
    DPP_ROW_MIRROR = 0x140,
    DPP_ROW_HALF_MIRROR = 0x141,
    DPP_ROW_BROADCAST_15 = 0x142,
    DPP_ROW_BROADCAST_31 = 0x143,
    DPP_ROW_SHARE = 0x150,
    DPP_ROW_XOR = 0x160,
    DPP_NO_SUCH_CONTROL = -2,
};

static int source_across_rows(int control, int lane) {
    switch (control) {
    case DPP_WAVE_SHIFT_LEFT: return lane + 1 < SIM_MAX_LANES ? lane + 1 : NO_LANE;
    case DPP_WAVE_ROTATE_LEFT: return (lane + 1) % SIM_MAX_LANES;
    case DPP_WAVE_SHIFT_RIGHT: return lane ? lane - 1 : NO_LANE;
    case DPP_WAVE_ROTATE_RIGHT: return (lane + SIM_MAX_LANES - 1) % SIM_MAX_LANES;
    case DPP_ROW_BROADCAST_15: return lane >= ROW ? lane / ROW * ROW - 1 : NO_LANE;
    case DPP_ROW_BROADCAST_31: return lane >= HALF_WAVE ? HALF_WAVE - 1 : NO_LANE;
    default: return DPP_NO_SUCH_CONTROL;
    }
}

static int dpp_source(Chip chip, int control, int lane) {
    int amount = control % ROW, place = lane % ROW, row = lane - place;
    if (control < DPP_ROW_SHIFT_LEFT)
        return permute_quad(lane, control);
    if (control == DPP_ROW_MIRROR || control == DPP_ROW_HALF_MIRROR)
        return lane ^ (control == DPP_ROW_MIRROR ? ROW - 1 : ROW / 2 - 1);
    switch (control - amount) {
    case DPP_ROW_SHIFT_LEFT: return place + amount < ROW ? lane + amount : NO_LANE;
    case DPP_ROW_SHIFT_RIGHT: return place >= amount ? lane - amount : NO_LANE;
    case DPP_ROW_ROTATE_RIGHT: return row + (place + ROW - amount) % ROW;
    case DPP_ROW_SHARE: return row + amount;
    case DPP_ROW_XOR: return chip & CHIPS_RDNA ? lane ^ amount : DPP_NO_SUCH_CONTROL;
    default: return chip & CHIPS_CDNA ? source_across_rows(control, lane) : DPP_NO_SUCH_CONTROL;
    }
}

static void run_dpp(Thread *leader, const AmdCall *call) {
    enum { OLD, SOURCE, CONTROL, ROW_MASK, BANK_MASK, ZERO_OUT_OF_BOUNDS };
    int control = (uint16_t)amd_get(leader, call, CONTROL);
    EACH_LANE(lane, leader->meeting_lanes) {
        Thread *thread = &leader->warp->threads[lane];
        int source = dpp_source(call->chip, control, thread->lane);
        if (source == DPP_NO_SUCH_CONTROL)
            sim_fault(leader, SIM_ILLEGAL, "%s has no DPP control %#x", sim_kernel(leader)->target->name,
                      control);
        bool writes = amd_get(thread, call, ROW_MASK) >> lane / ROW &
                      amd_get(thread, call, BANK_MASK) >> lane % ROW / QUAD & 1;
        if (writes && (is_enabled(thread, source) || amd_get(thread, call, ZERO_OUT_OF_BOUNDS)))
            read_lane(thread, call, SOURCE, source, 0);
        else
            copy_result(thread, thread, call, OLD);
    }
}

/* Each place in a row has four bits that choose a place in the same row or, as a variant, in the other. */
static void run_permute_rows(Thread *leader, const AmdCall *call) {
    enum { OLD, SOURCE, LOW_CHOICES, HIGH_CHOICES };
    uint64_t choices = (uint64_t)get_uniform(leader, call, HIGH_CHOICES) << 32;
    choices |= get_uniform(leader, call, LOW_CHOICES);
    EACH_LANE(lane, leader->meeting_lanes) {
        int source = (int)((lane / ROW ^ call->op->variant) * ROW + (choices >> 4 * (lane % ROW)) % ROW);
        read_lane(&leader->warp->threads[lane], call, SOURCE, source, SIM_POISON);
    }
}

static void run_ballot(Thread *leader, const AmdCall *call) {
    LaneMask ayes = 0;
    EACH_LANE(lane, leader->meeting_lanes)
        ayes |= amd_get(&leader->warp->threads[lane], call, 0) << lane;
    EACH_LANE(lane, leader->meeting_lanes)
        amd_set(&leader->warp->threads[lane], ayes);
}

/* The meeting is all there is to it. */
static void run_wave_barrier(Thread *leader, const AmdCall *call) {
    (void)leader, (void)call;
}

static void run_count_lanes_below(Thread *thread, const AmdCall *call) {
    uint32_t below = (sim_lane_bit(thread) - 1) >> call->op->variant;
    amd_set(thread, __builtin_popcount(amd_get(thread, call, 0) & below) + amd_get(thread, call, 1));
}

const AmdOp sim_amd_lane_ops[] = {
    {"readlane", run_read_lane, .is_collective = true},
    {"readfirstlane", run_read_lane, .is_collective = true},
    {"ds.bpermute", run_backward_permute, .is_collective = true},
    {"ds.swizzle", run_swizzle, .is_collective = true},
    {"update.dpp", run_dpp, .is_collective = true},
    {"permlane16", run_permute_rows, CHIPS_RDNA, .is_collective = true, .variant = 0},
    {"permlanex16", run_permute_rows, CHIPS_RDNA, .is_collective = true, .variant = 1},
    {"ballot", run_ballot, .is_collective = true},
    {"wave.barrier", run_wave_barrier, .is_collective = true},
    {"mbcnt.lo", run_count_lanes_below, .variant = 0},
    {"mbcnt.hi", run_count_lanes_below, .variant = HALF_WAVE},
    {0},
};
