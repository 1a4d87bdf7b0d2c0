/* Moves, comparisons, selections and control flow (PTX ISA 9.7.6, 9.7.9, 9.7.12), and hints that change
 * nothing. */
#include "runtime/sim/nvidia/state.h"

/* A vector on either side is packed or unpacked, lowest part first. */
static void run_move(Thread *thread, const PtxInstruction *in) {
    int bits = in->types[0]->bits * in->types[0]->lanes;
    int sources = in->operands[1].count, results = in->operands[0].count;
    uint64_t whole = 0;
    for (int i = 0; i < sources; i++)
        whole |= ptx_low_bits(ptx_get_member(thread, in, 1, i), bits / sources) << i * (bits / sources);
    for (int i = 0; i < results; i++)
        ptx_set_member(thread, in, i, whole >> i * (bits / results));
}

static void run_select(Thread *thread, const PtxInstruction *in) {
    ptx_set(thread, in, ptx_get(thread, in, ptx_get(thread, in, 3) & 1 ? 1 : 2));
}

static void run_select_by_sign(Thread *thread, const PtxInstruction *in) {
    uint64_t bits = ptx_get(thread, in, 3);
    bool first =
        in->types[1]->format ? sim_ptx_float(in->types[1], bits, 0, in->flags) >= 0 : (int32_t)bits >= 0;
    ptx_set(thread, in, ptx_get(thread, in, first ? 1 : 2));
}

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* In the order of the sets of outcomes that make them true, from the empty set up; then those for unsigned
 * types. */
#define COMPARISONS "never lt eq le gt ne ge num nan ltu equ leu gtu neu geu always lo ls hi hs"

static int true_outcomes(int mode) {
    static const int for_unsigned[] = {LESS, LESS | EQUAL, GREATER, GREATER | EQUAL};
    return mode < 2 * UNORDERED ? mode : for_unsigned[mode - 2 * UNORDERED];
}

static bool compare(const Thread *thread, const PtxInstruction *in, const PtxType *type, int lane) {
    uint64_t a = ptx_get(thread, in, 1), b = ptx_get(thread, in, 2);
    /* A long double holds every 64-bit integer. */
    long double x =
        type->format ? sim_ptx_float(type, a, lane, in->flags) : (long double)ptx_integer(type, a, lane);
    long double y =
        type->format ? sim_ptx_float(type, b, lane, in->flags) : (long double)ptx_integer(type, b, lane);
    return true_outcomes(in->mode) & (x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED);
}

static bool combine(const Thread *thread, const PtxInstruction *in, bool x) {
    bool y = ptx_get(thread, in, 3) & 1;
    return in->flags & PTX_AND ? x && y : in->flags & PTX_OR ? x || y : in->flags & PTX_XOR ? x != y : x;
}

/* The second predicate is the upper halves' comparison, or else the opposite of the first. */
static void run_set_predicate(Thread *thread, const PtxInstruction *in) {
    const PtxType *type = in->types[0];
    bool holds = compare(thread, in, type, 0);
    bool second = combine(thread, in, type->lanes > 1 ? compare(thread, in, type, 1) : !holds);
    ptx_set(thread, in, combine(thread, in, holds));
    ptx_set_member(thread, in, 1, second);
}

static void run_set(Thread *thread, const PtxInstruction *in) {
    const PtxType *to = in->types[0], *from = in->types[1];
    int bits = to->bits * to->lanes / from->lanes;
    uint64_t truth = to->format ? sim_ptx_float_bits(to, 1, ROUND_EVEN, 0) : ptx_low_bits(UINT64_MAX, bits),
             result = 0;
    for (int lane = 0; lane < from->lanes; lane++)
        if (combine(thread, in, compare(thread, in, from, lane)))
            result |= truth << lane * bits;
    ptx_set(thread, in, result);
}

static void run_branch(Thread *thread, const PtxInstruction *in) {
    if (in->target < thread_state(thread)->next_instruction)
        sim_iterate(thread, 0);
    thread_state(thread)->next_instruction = in->target;
}

static void run_trap(Thread *thread, const PtxInstruction *in) {
    sim_fault(thread, SIM_ILLEGAL, "the kernel ran '%s'", in->op->name);
}

/* A nanosecond is a tick of the timers. */
static void run_sleep(Thread *thread, const PtxInstruction *in) {
    enum { LONGEST_SLEEP = 1000000 };
    uint32_t nanoseconds = ptx_get(thread, in, 0);
    thread->cluster->launch->time += nanoseconds < LONGEST_SLEEP ? nanoseconds : LONGEST_SLEEP;
    sim_poll(thread, thread->polled_address);
}

static void run_map_address(Thread *thread, const PtxInstruction *in) {
    uint32_t rank = ptx_get(thread, in, 2);
    if (rank >= (uint32_t)sim_kernel(thread)->cluster_size)
        sim_fault(thread, SIM_ILLEGAL, "mapa names program %u of a cluster of %d", rank,
                  sim_kernel(thread)->cluster_size);
    ptx_set(thread, in, sim_shared_address_in(rank, ptx_get(thread, in, 1)));
}

static void run_hint(Thread *thread, const PtxInstruction *in) {
    (void)thread, (void)in;
}

const PtxOp sim_ptx_move_ops[] = {
    {"mov", "*", "vv", .run = run_move},
    {"cvta", "i", "vv", run_move, .modifiers = "to global local const param param::entry shared shared::cta"},
    {"mapa.shared::cluster", "i", "vvv", run_map_address, .since = 90},
    {"selp", "*", "vvvv", .run = run_select},
    {"slct", "**", "vvvv", run_select_by_sign, .modifiers = "ftz"},
    {"setp", "*", "vvv?v", run_set_predicate, "and or xor ftz", .modes = COMPARISONS},
    {"set", "**", "vvv?v", run_set, "and or xor ftz", .modes = COMPARISONS},
    {"bra", "", "", run_branch, .modifiers = "uni"},
    {"trap", "", "", .run = run_trap},
    {"brkpt", "", "", .run = run_trap},
    {"nanosleep", "i", "v", .run = run_sleep},
    /* Global memory is sequentially consistent here, and launches do not overlap. */
    {"fence", "", "", run_hint, .modifiers = PTX_ORDERS "sc mbarrier_init sync_restrict::*"},
    {"membar", "", "", run_hint, .modes = "cta gl sys"},
    {"griddepcontrol", "", "", run_hint, .modes = "wait launch_dependents", .since = 90},
    {"prefetch", "", "a", run_hint, .modifiers = "global local const param tensormap L1 L2 L2::*"},
    {"createpolicy", "i", "v?v", run_hint, .modifiers = "fractional L2::*", .since = 80},
    {"setmaxnreg", "i", "v", run_hint, "sync aligned", "inc dec", .since = 90},
    {0},
};
