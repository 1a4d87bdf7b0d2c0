/* Pipelines, and the copy engine. A thread counts the stages that it has filled, used and released; a count
 * gives both the stage and the lap. */
#include "ir/names.h"
#include "lowering/print/thread/writer.h"

#include <string.h>

typedef struct Ring {
    const char *stages, *filled, *used, *released;
    const char *full, *empty; /* NULL unless the copy engine fills it */
    int count;
} Ring;

static const Ring *ring_of(const Writer *w, MlirOperation op) {
    return table_get(&w->rings, ir_operand(op, 0).ptr);
}

static const char *barrier_at(const Writer *w, const Ring *ring, const char *barriers, const char *count) {
    return arena_printf(w->arena, "&%s[%s %% %d]", barriers, count, ring->count);
}

void write_ring_alloc(Writer *w, MlirOperation op) {
    Ring *ring = ARENA_NEW(w->arena, Ring, 1);
    table_set(&w->rings, ir_result(op, 0).ptr, ring);
    ring->count = (int)ir_int_attr(op, "stages");
    ring->stages = variable_new(w, "stages")->name;
    ring->filled = variable_new(w, "filled")->name;
    ring->used = variable_new(w, "used")->name;
    write_note(w, "a pipeline of %d stages", ring->count);
    write_line(w, "__shared__ char %s[%d][%d];", ring->stages, ring->count,
               (int)ir_int_attr(op, "stage_bytes"));
    if (!ir_int_attr(op, "tensor_copies")) {
        write_line(w, "int %s = 0, %s = 0;", ring->filled, ring->used);
        return;
    }
    ring->released = variable_new(w, "released")->name;
    ring->full = variable_new(w, "full")->name;
    ring->empty = variable_new(w, "empty")->name;
    write_line(w, "int %s = 0, %s = 0, %s = 0;", ring->filled, ring->used, ring->released);
    write_line(w, "__shared__ Mbarrier %s[%d], %s[%d];", ring->full, ring->count, ring->empty, ring->count);
    write_note(w, "the arrivals that end a lap");
    write_line(w, "if (%s == 0) mbarrier_init(%s, 1), mbarrier_init(%s, %d);", w->indexing.thread.name,
               ring->full, ring->empty, w->options->num_warps * w->plan->cluster);
}

static void define_tiles(Writer *w, MlirOperation op, const Ring *ring, const char *count,
                         const char *suffix) {
    for (int i = 0, offset = 0; i < ir_result_count(op); i++) {
        MlirValue tile = ir_result(op, i);
        const char *name = ir_variable_of(tile) ? ir_variable_of(tile) : "tile";
        Variable *variable = variable_new(w, arena_printf(w->arena, "%s%s", name, suffix));
        variable_give(w, variable, tile);
        Formula stage = formula_atom(w->arena, "%s[%s %% %d]", ring->stages, count, ring->count);
        variable_declare(w, variable, value_type_name(w, tile),
                         (offset ? formula_with(w->arena, stage, "+", offset) : stage).text);
        offset += round_up(tile_of(w->ir, tile)->bytes, TILE_ALIGNMENT);
    }
}

void write_ring_acquire(Writer *w, MlirOperation op) {
    const Ring *ring = ring_of(w, op);
    if (ring->full) {
        write_note(w, "until the stage's last readers are done");
        write_line(w, "mbarrier_wait(%s, %s / %d - 1);", barrier_at(w, ring, ring->empty, ring->filled),
                   ring->filled, ring->count);
        write_line(w, "mbarrier_expect_bytes(%s, %d);", barrier_at(w, ring, ring->full, ring->filled),
                   (int)ir_int_attr(op, "expected_bytes"));
    }
    define_tiles(w, op, ring, ring->filled, "_next");
}

void write_ring_commit(Writer *w, MlirOperation op) {
    const Ring *ring = ring_of(w, op);
    if (!ring->full)
        write_line(w, "cp_async_commit();");
    write_line(w, "%s++;", ring->filled);
}

void write_ring_await(Writer *w, MlirOperation op) {
    const Ring *ring = ring_of(w, op);
    write_note(w, "until the oldest stage has landed");
    if (ring->full)
        write_line(w, "mbarrier_wait(%s, %s / %d);", barrier_at(w, ring, ring->full, ring->used), ring->used,
                   ring->count);
    else
        write_line(w, "cp_async_wait(%d);", (int)ir_int_attr(op, "pending"));
}

void write_ring_wait(Writer *w, MlirOperation op) {
    const Ring *ring = ring_of(w, op);
    if (!ir_int_attr(op, "awaited"))
        write_ring_await(w, op);
    define_tiles(w, op, ring, ring->used, "");
    write_line(w, "%s++;", ring->used);
}

void write_ring_release(Writer *w, MlirOperation op) {
    const Ring *ring = ring_of(w, op);
    const char *barrier = barrier_at(w, ring, ring->empty, ring->released), *lane = w->indexing.lane.name;
    if (ir_int_attr(op, "after_loads"))
        write_line(w, "__syncwarp();");
    write_note(w, "this warp is done with the stage");
    if (w->plan->cluster > 1)
        write_line(w, "if (%s < 2) mbarrier_arrive_in_program(%s, %s);", lane, barrier,
                   formula_choice(w->arena, value_at(w, ir_operand(op, 1), &(Element){0}), formula_name(lane),
                                  formula_name("blockIdx.x % 2"))
                       .text);
    else
        write_line(w, "if (%s == 0) mbarrier_arrive(%s);", lane, barrier);
    write_line(w, "%s++;", ring->released);
}

void write_ring_drain(Writer *w, MlirOperation op) {
    const Ring *ring = ring_of(w, op);
    Walk walk = {0};
    Counter *stage = indexing_counter(&w->indexing, "i", 1, ring->count);
    VEC_PUSH(w->arena, &walk.counters, stage);
    const char *count = arena_printf(w->arena, "(%s + %s)", ring->filled, stage->name);
    write_note(w, "until every stage has been released");
    write_each(w, &walk, (Formula){0}, "mbarrier_wait(%s, %s / %d - 1);",
               barrier_at(w, ring, ring->empty, count), count, ring->count);
}

/* "map0, {row, column}", of the op whose coordinates start at that operand. */
static const char *place_in_tensor(Writer *w, MlirOperation op, int first) {
    int map = (int)ir_int_attr(op, "map");
    Text text = {.arena = w->arena};
    text_printf(&text, "%s, {", indexing_name(&w->indexing, arena_printf(w->arena, "map%d", map)));
    for (int axis = w->plan->tensor_maps[map].rank - 1; axis >= 0; axis--)
        text_printf(&text, "%s%s", scalar_text(w, ir_operand(op, first + axis)), axis ? ", " : "}");
    return text.chars;
}

void write_tensor_load(Writer *w, MlirOperation op) {
    const Ring *ring = ring_of(w, op);
    MlirValue shared = ir_operand(op, 2 + w->plan->tensor_maps[ir_int_attr(op, "map")].rank);
    write_line(w, "tma_load(%s, %s, %s%s);", scalar_text(w, ir_operand(op, 1)), place_in_tensor(w, op, 2),
               barrier_at(w, ring, ring->full, ring->filled),
               shared.ptr ? arena_printf(w->arena, ", /* multicast */ %s", scalar_text(w, shared)) : "");
}

void write_tensor_store(Writer *w, MlirOperation op) {
    write_line(w, "if (%s == 0) tma_store(%s, %s);", w->indexing.thread.name, place_in_tensor(w, op, 1),
               scalar_text(w, ir_operand(op, 0)));
}

void write_tensor_wait(Writer *w, MlirOperation op) {
    write_note(w, "until it has %s", ir_int_attr(op, "reads_only") ? "read the tile" : "been written");
    write_line(w, "if (%s == 0) tma_store_wait();", w->indexing.thread.name);
}
