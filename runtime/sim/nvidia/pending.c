/* The results of wgmma instructions that no wait has retired. They are kept aside, and the registers hold
 * tickets for them, which read as NaN. Another wgmma takes a ticket as its accumulator. The assembly that
 * waits must have the registers among its results, as it must for LLVM to keep their readers after it, and
 * there the tickets are redeemed. */
#include "runtime/sim/nvidia/state.h"

enum { TICKET_MARK = 0x7ffb, TICKET_SHIFT = 16, FREE = -1 };

/* One register, in every lane. */
typedef struct PendingSum {
    uint32_t lanes[PTX_LANES];
    int group; /* that it is committed in, or FREE */
} PendingSum;

static PendingSum *find_sum(const WarpState *warp, uint32_t ticket) {
    uint32_t number = ticket - (TICKET_MARK << TICKET_SHIFT);
    return number < (uint32_t)warp->sums.count && warp->sums.items[number].group != FREE
               ? &warp->sums.items[number]
               : NULL;
}

static PendingSum *add_sum(Thread *leader) {
    WarpState *warp = warp_state(leader);
    if (warp->free_sums.count)
        return &warp->sums.items[warp->free_sums.items[--warp->free_sums.count]];
    if (warp->sums.count >> TICKET_SHIFT)
        sim_fault(leader, SIM_RACE, "the results of wgmma pile up; a wait for them is missing");
    VEC_PUSH(sim_arena(leader), &warp->sums, (PendingSum){0});
    return &warp->sums.items[warp->sums.count - 1];
}

/* Puts the values in the place of a ticket that every lane holds, if its group is one of the first `groups`.
 */
static void redeem(Thread *leader, int slot, int groups) {
    WarpState *warp = warp_state(leader);
    Thread *threads = leader->warp->threads;
    uint32_t ticket = leader->frame[slot];
    PendingSum *sum = find_sum(warp, ticket);
    if (!sum || sum->group > groups)
        return;
    for (int lane = 0; lane < PTX_LANES; lane++)
        if ((uint32_t)threads[lane].frame[slot] != ticket)
            return;
    for (int lane = 0; lane < PTX_LANES; lane++)
        threads[lane].frame[slot] = sum->lanes[lane];
    sum->group = FREE;
    VEC_PUSH(sim_arena(leader), &warp->free_sums, (int)(sum - warp->sums.items));
}

void sim_ptx_resume_sums(Thread *leader, const PtxOperand *sums) {
    for (int i = 0; i < sums->count; i++)
        if (sums->values[i].slot >= 0)
            redeem(leader, sums->values[i].slot, INT32_MAX);
}

void sim_ptx_withhold_sums(Thread *leader, const PtxInstruction *in) {
    const WarpState *warp = warp_state(leader);
    for (int i = 0; i < in->operands[0].count; i++) {
        PendingSum *sum = add_sum(leader);
        sum->group = warp->wgmma_groups + 1;
        for (int lane = 0; lane < PTX_LANES; lane++) {
            Thread *thread = &leader->warp->threads[lane];
            sum->lanes[lane] = ptx_get_member(thread, in, 0, i);
            ptx_set_member(thread, in, i, TICKET_MARK << TICKET_SHIFT | (sum - warp->sums.items));
        }
    }
}

void sim_ptx_retire_sums(Thread *leader, int groups) {
    WarpState *warp = warp_state(leader);
    if (warp->retired_groups < groups)
        warp->retired_groups = groups;
    for (int slot = 0; slot < sim_ptx_running_program(leader)->slot_count; slot++)
        redeem(leader, slot, warp->retired_groups);
}
