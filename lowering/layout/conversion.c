#include "lowering/layout/conversion.h"

enum {
    FEW_SHUFFLES = 16,   /* cheaper than a barrier, whatever they move */
    MOST_SHUFFLES = 64,  /* when each of them fills a register */
    ROUND_BYTES = 32768, /* more scratch than this would cost occupancy */
    BANK_BYTES = 128,
};

static bool plan_shuffles(const Layout *from, const Layout *to, Conversion *plan) {
    for (int i = 0; i < from->threads.count; i++) {
        bool moves = from->threads.images[i] && from->threads.images[i] != to->threads.images[i];
        if (moves && i >= from->lane_bits)
            return false;
        plan->moves_lanes |= moves;
    }
    plan->chosen = from->registers & ~to->registers;
    int64_t steps = (int64_t)to->count << bits_count(plan->chosen);
    if (!plan->moves_lanes)
        return bits_count(plan->chosen) <= 2 || steps <= MOST_SHUFFLES;
    return steps <= (plan->chosen ? FEW_SHUFFLES : MOST_SHUFFLES);
}

/* Whether the layout holds a 16-byte row as a matrix instruction does, given the bits of its first word. */
static bool continues_as_matrix(const Layout *layout, const Layout *other, int word_bytes) {
    Bits lanes = layout->threads.images[0] | layout->threads.images[1];
    return word_bytes == 4 && bits_count(lanes & other->registers) == 2;
}

/* The index bits that fill 16 contiguous bytes. Both sides get a vector from the registers that they share,
 * and beyond those the source does, unless a matrix instruction can serve one of the two. */
static Linear choose_chunk(const Target *target, const Layout *from, const Layout *to, int element_bytes) {
    Linear chunk = {0};
    int wanted = log2_ceil(CHUNK_BYTES / element_bytes);
    EACH_BIT(bit, from->registers & to->registers) {
        int bytes = element_bytes << chunk.count;
        const Layout *matrix =
            (target->features & FEATURE_STORE_MATRIX) && continues_as_matrix(from, to, bytes)  ? from
            : (target->features & FEATURE_LOAD_MATRIX) && continues_as_matrix(to, from, bytes) ? to
                                                                                               : NULL;
        if (matrix) {
            linear_push(&chunk, matrix->threads.images[0]);
            linear_push(&chunk, matrix->threads.images[1]);
        }
        if (chunk.count < wanted)
            linear_push(&chunk, bit);
    }
    Bits rest[] = {from->registers, layout_lane_reach(from), index_all_bits(&from->shape)};
    for (int i = 0; i < COUNT_OF(rest); i++)
        EACH_BIT(bit, rest[i] & ~linear_reach(&chunk))
            if (chunk.count < wanted)
                linear_push(&chunk, bit);
    return chunk;
}

static Bits highest(Bits set) {
    return set ? 1U << (MAX_BITS - 1 - __builtin_clz(set)) : 0;
}

/* Rounds over registers that both sides share keep every thread busy. Lanes never sit a round out. */
static Bits choose_rounds(const Layout *from, const Layout *to, Bits chunk, int element_bytes) {
    Bits all = index_all_bits(&from->shape), rounds = 0;
    Bits spare = all & ~chunk & ~layout_lane_reach(from) & ~layout_lane_reach(to);
    while (spare && (int64_t)element_bytes << bits_count(all & ~rounds) > ROUND_BYTES) {
        Bits common = spare & from->registers & to->registers, bit = highest(common ? common : spare);
        rounds |= bit;
        spare ^= bit;
    }
    return rounds;
}

/* The lanes that hit different chunks at once: the first three that lie outside the chunk. */
static Bits competing_lanes(const Layout *layout, Bits chunk) {
    Bits lanes = 0;
    for (int i = 0; i < layout->lane_bits && bits_count(lanes) < log2_ceil(BANK_BYTES / CHUNK_BYTES); i++)
        lanes |= layout->threads.images[i] & ~chunk;
    return lanes;
}

/* The source's competing lanes pick the bank. Those of the destination that are not among them are XORed into
 * the banks that it does not use otherwise, so neither side has a conflict. */
static void place_bits(const Layout *from, const Layout *to, const Linear *chunk, Conversion *plan) {
    Bits *images = plan->map.swizzled.images, low = linear_reach(chunk);
    Bits writers = competing_lanes(from, low), readers = competing_lanes(to, low);
    plan->bytes = plan->map.element_bytes;
    for (int i = 0; i < chunk->count; i++, plan->bytes *= 2)
        images[bits_position(chunk->images[i])] = plan->bytes;
    Bits groups[] = {writers, index_all_bits(&from->shape) & ~low & ~writers & ~plan->rounds};
    Bits banks = BANK_BYTES - CHUNK_BYTES;
    for (int i = 0; i < COUNT_OF(groups); i++) {
        EACH_BIT(bit, groups[i]) {
            images[bits_position(bit)] = plan->bytes;
            banks &= bit & readers ? ~plan->bytes : ~0;
            plan->bytes *= 2;
        }
    }
    EACH_BIT(bit, readers) {
        if (images[bits_position(bit)] < BANK_BYTES)
            continue;
        images[bits_position(bit)] ^= bits_lowest(banks);
        banks ^= bits_lowest(banks);
    }
}

Conversion conversion_plan(const Target *target, const Layout *from, const Layout *to, int element_bytes) {
    Conversion plan = {.map.element_bytes = element_bytes};
    if (plan_shuffles(from, to, &plan))
        return plan;
    plan.through_shared = true;
    plan.map.swizzled.count = plan.map.added.count = index_bit_count(&from->shape);
    Linear chunk = choose_chunk(target, from, to, element_bytes);
    plan.rounds = choose_rounds(from, to, linear_reach(&chunk), element_bytes);
    place_bits(from, to, &chunk, &plan);
    return plan;
}
