/* A program that has a multiprocessor to itself has all its shared memory too. More stages than were asked
 * for then cost nothing, and ride out more of memory's delays. */
#include "lowering/plan/occupancy.h"

/* The first few stages gain more than a result's tile does from being whole. The rest take what is left. */
enum { NEEDED_STAGES = 4, USEFUL_STAGES = 8 };
/* For a piece of a result, or for converting its layout. */
enum { RESULT_BYTES = 32768 };

static void deepen(Planner *p, int stages, int64_t reserved_bytes) {
    if (!p->plan->tensor_map_count || p->luxury_limit < LUXURY_DEEP_RINGS || !fills_multiprocessor(p))
        return;
    OpList rings = ir_collect(p->ir, p->ir->kernel, OP_RING_ALLOC);
    for (int depth = 1; depth < stages; depth++) {
        VEC_EACH(ring, &rings) {
            if (ir_int_attr(*ring, "stages") != depth || ir_int_attr(*ring, "once") ||
                ir_int_attr(*ring, "stage_bytes") + reserved_bytes > spare_shared_bytes(p))
                continue;
            ir_set_int_attr(*ring, "stages", depth + 1);
            p->dearest_luxury = LUXURY_DEEP_RINGS;
        }
    }
}

void plan_needed_stages(Planner *p) {
    deepen(p, NEEDED_STAGES, RESULT_BYTES);
}

void plan_spare_stages(Planner *p) {
    deepen(p, USEFUL_STAGES, ir_contains(p->ir->kernel, OP_TENSOR_STORE) ? 0 : RESULT_BYTES);
}
