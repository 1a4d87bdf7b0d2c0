/* Gives each tile, ring and scratch area its {offset} and {bytes}. Those that are never live together
 * overlap. */
#include "lowering/layout/scratch.h"
#include "lowering/plan/rings.h"

#include <limits.h>
#include <sys/param.h>

/* Reusing memory costs a barrier, so small areas are kept apart, up to a point. */
enum { SMALL_BYTES = 1024, SMALL_BYTES_IN_ALL = 4096, SCRATCH_ALIGNMENT = 16 };

typedef struct Area {
    MlirOperation op;
    int bytes, alignment;
    int first, last; /* positions in program order */
    int64_t offset;
} Area;

typedef struct Allocator {
    Planner *planner;
    VEC(Area *) areas;
    Table area_of;
    int position;
} Allocator;

static void add_area(Allocator *a, MlirOperation op, int bytes, int alignment) {
    Arena *arena = a->planner->ir->arena;
    Area *area = arena_copy(arena, &(Area){op, bytes, alignment, a->position, a->position, 0}, sizeof(Area));
    VEC_PUSH(arena, &a->areas, area);
    table_set(&a->area_of, op.ptr, area);
}

static void find_areas(Allocator *a, MlirOperation op) {
    Ir *ir = a->planner->ir;
    int start = ++a->position, scratch = scratch_bytes(ir, a->planner->target, op), known = a->areas.count;
    if (scratch)
        add_area(a, op, scratch, scratch >= MAX_SWIZZLE_BYTES ? MAX_SWIZZLE_BYTES : SCRATCH_ALIGNMENT);
    else if (ir_opcode(op) == OP_TILE_ALLOC)
        add_area(a, op, tile_of(ir, ir_result(op, 0))->bytes, TILE_ALIGNMENT);
    else if (ir_opcode(op) == OP_RING_ALLOC)
        add_area(a, op, (int)MIN(INT_MAX, ring_size(op)), TILE_ALIGNMENT);
    for (int i = 0; i < ir_operand_count(op); i++)
        if (is_shared(ir, ir_operand(op, i)))
            ((Area *)table_get(&a->area_of, tile_home(ir_operand(op, i)).ptr))->last = a->position;
    for (int region = 0; region < ir_region_count(op); region++)
        IR_EACH_OP(inner, ir_body(op, region))
            find_areas(a, inner);
    /* What a loop uses from outside must last through all its passes. */
    for (int i = 0; ir_is_loop(op) && i < known; i++)
        if (a->areas.items[i]->last > start)
            a->areas.items[i]->last = a->position;
}

/* First fit among the live areas, which are kept in order of offset. */
static void place(Area *area, Area **live, int *count) {
    int kept = 0, slot = 0;
    for (int i = 0; i < *count; i++)
        if (live[i]->last >= area->first)
            live[kept++] = live[i];
    for (; slot < kept && area->offset + area->bytes > live[slot]->offset; slot++)
        area->offset = roundup(live[slot]->offset + live[slot]->bytes, area->alignment);
    for (int i = kept; i > slot; i--)
        live[i] = live[i - 1];
    live[slot] = area;
    *count = kept + 1;
}

void plan_shared_memory(Planner *p) {
    Allocator a = {.planner = p, .area_of.arena = p->ir->arena};
    find_areas(&a, p->ir->kernel);
    Area **live = ARENA_NEW(p->ir->arena, Area *, a.areas.count);
    int live_count = 0, small_bytes = 0;
    int64_t end = 0;
    VEC_EACH(entry, &a.areas) {
        Area *area = *entry;
        if (area->bytes <= SMALL_BYTES && (small_bytes += area->bytes) <= SMALL_BYTES_IN_ALL)
            area->last = INT_MAX;
        place(area, live, &live_count);
        ir_set_int_attr(area->op, "offset", area->offset);
        ir_set_int_attr(area->op, "bytes", area->bytes);
        end = MAX(end, area->offset + area->bytes);
    }
    VEC_EACH(entry, &a.areas) {
        MlirOperation ring = (*entry)->op;
        if (!ir_int_attr(ring, "tensor_copies"))
            continue;
        end = roundup(end, MBARRIER_BYTES);
        ir_set_int_attr(ring, "barrier_offset", end);
        end += ir_int_attr(ring, "stages") * 2 * MBARRIER_BYTES;
    }
    p->plan->shared_bytes = (int)MIN(INT_MAX, end);
}
