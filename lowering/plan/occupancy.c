#include "lowering/plan/occupancy.h"

#include "lowering/layout/matrix.h"
#include "lowering/plan/rings.h"

/* With fewer sums than this, a thread does not run short of registers. */
enum { MANY_SUMS = 96 };
/* ptxas refuses an instruction whose operands outnumber the starting registers, less a few of its own. */
enum { RESERVED_REGISTERS = 40 };
enum { BARRIER_BYTES = 1024 };

static int64_t bytes_of_all(Ir *ir, Opcode opcode) {
    int64_t bytes = 0;
    OpList homes = ir_collect(ir, ir->kernel, opcode);
    VEC_EACH(home, &homes)
        bytes += opcode == OP_RING_ALLOC ? ring_size(*home) : tile_of(ir, ir_result(*home, 0))->bytes;
    return bytes;
}

static bool rings_fill_multiprocessor(const Planner *p) {
    return 2 * bytes_of_all(p->ir, OP_RING_ALLOC) > p->target->max_shared_bytes;
}

static bool is_one_group(const Planner *p) {
    return p->threads.warps == GROUP_WARP_BITS;
}

/* With the producer's group, these let two consumer groups fill a multiprocessor, or two programs of one. */
int starting_registers(const Planner *p) {
    /* One group that has a multiprocessor to itself can have all it wants. */
    if (is_one_group(p) && rings_fill_multiprocessor(p))
        return 0;
    int registers = is_one_group(p) ? 128 : 168;
    OpList products = ir_collect(p->ir, p->ir->kernel, OP_MMA);
    int64_t sums = 0;
    VEC_EACH(product, &products) {
        if (ir_int_attr(*product, "columns") / 2 > registers - RESERVED_REGISTERS)
            return 0;
        Shape shape = ir_shape(ir_result(*product, 0));
        sums += shape_elements(&shape) >> thread_bit_count(p->threads);
    }
    return sums >= MANY_SUMS ? registers : 0;
}

bool fills_multiprocessor(const Planner *p) {
    return rings_fill_multiprocessor(p) || (!is_one_group(p) && starting_registers(p));
}

int64_t spare_shared_bytes(const Planner *p) {
    return p->target->max_shared_bytes - BARRIER_BYTES - bytes_of_all(p->ir, OP_RING_ALLOC) -
           bytes_of_all(p->ir, OP_TILE_ALLOC);
}
