/* The instructions with which threads use shared memory, and the wavefronts that each takes. Every area
 * starts at a multiple of 16 bytes, so where it lies changes no conflict. */
#include "lowering/explain/explainer.h"
#include "lowering/layout/access.h"
#include "lowering/layout/conversion.h"
#include "lowering/layout/matrix.h"
#include "lowering/layout/steps.h"

enum { MATRIX_ROWS = 8 };

/* The threads of a layout each make one instruction for every register that has none of the bits `skipped`.
 */
typedef struct Transfer {
    const char *subject;
    MlirValue value; /* that has the layout, if any does */
    const Layout *layout;
    SharedMap map;
    SharedAccess access;
    bool writes;
    bool checks_padding; /* there is no room for padding, so its lanes do not write, and read the first
                            element */
    Bits skipped, idle_threads;
    Bits repeated; /* every instruction is made again for each value of these index bits */
    /* For a gather: the axis along which another block's elements choose the coordinate. */
    const Sample *chosen;
    int chosen_extent, chosen_step;
} Transfer;

static WarpAccess request_at(const Transfer *t, int bytes, int warp, Bits start) {
    const Layout *layout = t->layout;
    WarpAccess request = {t->access.matrices ? CHUNK_BYTES : bytes, t->writes,
                          .matrices = t->access.matrices};
    int lanes = t->access.matrices ? t->access.matrices * MATRIX_ROWS : 1 << layout->lane_bits;
    for (int lane = 0; lane < lanes; lane++) {
        Bits thread = warp << layout->lane_bits | lane,
             index = start | linear_apply(&t->access.address, thread);
        bool in_memory = !t->checks_padding || index_is_valid(&layout->shape, index);
        request.active |= (uint64_t)(!(thread & t->idle_threads) && (in_memory || !t->writes)) << lane;
        request.addresses[lane] = in_memory ? shared_offset(&t->map, index) : 0;
        if (t->chosen)
            request.addresses[lane] +=
                (uint64_t)sample_at(t->chosen, index) % t->chosen_extent * t->chosen_step;
    }
    return request;
}

static void count_transfer(Explainer *e, AccessFact *fact, const Transfer *t, Bits start) {
    for (int warp = 0; warp < 1 << (t->layout->threads.count - t->layout->lane_bits); warp++) {
        WarpAccess request = request_at(t, fact->bytes, warp, start);
        explain_count_request(e, fact, &request, warp);
    }
}

static void visit_transfer(Explainer *e, MlirOperation op, const Transfer *t) {
    const Layout *layout = t->layout;
    AccessFact *fact, wanted = {.is_shared = true,
                                .kind = t->writes ? "store" : "load",
                                .subject = t->subject,
                                .version = is_access(op) ? explain_version(op) : NULL,
                                .means = t->access.matrices      ? (t->writes ? "stmatrix" : "ldmatrix")
                                         : t->access.group.count ? "vector"
                                                                 : "scalar",
                                .bytes = t->map.element_bytes << t->access.group.count,
                                .spread = t->value.ptr ? explain_spread(e, t->value) : NULL};
    bool is_new = explain_find_access(e, op, &wanted, &fact);
    fact->runs += e->is_counting;
    fact->depends_on_data |= t->chosen && t->chosen->made_up;
    for (int again = 0; again < 1 << bits_count(t->repeated); again++) {
        for (int number = 0; number < layout->count; number++) {
            if (layout->indices[number] & t->skipped)
                continue;
            fact->instructions += is_new ? explain_passes(op) : 0;
            if (e->is_counting)
                count_transfer(e, fact, t, layout->indices[number] | bits_deposit(again, t->repeated));
        }
    }
}

/* A whole block, by the widest instructions that its layout allows. */
static Transfer block_transfer(const Explainer *e, Transfer t, const Linear *order) {
    t.layout = t.layout ? t.layout : explain_layout(e, t.value);
    bool matrices = shared_allows_matrices(e->options->target, t.layout, t.writes, !t.checks_padding);
    t.access = shared_access(t.layout, &t.map, matrices, order);
    t.skipped = linear_reach(&t.access.group);
    t.idle_threads = t.writes ? layout_copy_bits(t.layout) : 0;
    return t;
}

static void visit_block(Explainer *e, MlirOperation op, const char *subject, MlirValue value,
                        const SharedMap *map, bool writes) {
    Transfer t = block_transfer(
        e, (Transfer){subject, value, .map = *map, .writes = writes, .checks_padding = true}, NULL);
    visit_transfer(e, op, &t);
}

static SharedMap row_major(MlirValue value) {
    Shape shape = ir_shape(value);
    return shared_row_major(&shape, scalar_bytes(ir_scalar(value)));
}

static void visit_row_major(Explainer *e, MlirOperation op, const char *subject, MlirValue value,
                            bool writes) {
    SharedMap map = row_major(value);
    visit_block(e, op, subject, value, &map, writes);
}

static void visit_conversion(Explainer *e, MlirOperation op) {
    MlirValue from = ir_operand(op, 0), to = ir_result(op, 0);
    Conversion plan = conversion_plan(e->options->target, layout_of(e->ir, from), layout_of(e->ir, to),
                                      scalar_bytes(ir_scalar(to)));
    if (!plan.through_shared)
        return;
    Transfer write = block_transfer(e, (Transfer){"layout conversion", from, .map = plan.map, .writes = true},
                                    NULL),
             read = block_transfer(e, (Transfer){write.subject, to, .map = plan.map}, NULL);
    /* A warp reads in every round, whether or not the round is its own. */
    read.repeated = plan.rounds & ~read.layout->registers;
    visit_transfer(e, op, &write);
    visit_transfer(e, op, &read);
}

static void visit_partials(Explainer *e, MlirOperation op, const Step *step, int number) {
    MlirValue operand = ir_operand(op, number);
    const Layout *layout = layout_of(e->ir, operand);
    int bytes = scalar_bytes(ir_scalar(operand));
    Bits combined = ~(step->bits | step->remaining);
    Transfer t = {number ? arena_printf(e->ir->arena, "partial results of operand %d", number + 1)
                         : "partial results",
                  operand,
                  layout,
                  .map = {.added = steps_slots(layout, step), .element_bytes = bytes},
                  .access.address = layout->threads,
                  .writes = true,
                  .skipped = combined,
                  .idle_threads = layout_copy_bits(layout) | layout_thread_bits(layout, combined)};
    for (int i = 0; i < t.map.added.count; i++)
        t.map.added.images[i] *= bytes;
    visit_transfer(e, op, &t);

    t.writes = false;
    t.idle_threads = 0;
    t.skipped = ~step->remaining;
    for (int i = 0; i < layout->threads.count; i++)
        t.access.address.images[i] &= step->remaining;
    EACH_BIT(bit, step->bits)
        if (bytes << t.access.group.count < CHUNK_BYTES)
            linear_push(&t.access.group, bit);
    t.repeated = step->bits & ~linear_reach(&t.access.group);
    visit_transfer(e, op, &t);
}

static void visit_combination(Explainer *e, MlirOperation op) {
    Steps plan = steps_plan(layout_of(e->ir, ir_operand(op, 0)), op);
    for (const Step *step = plan.steps; step < plan.steps + plan.count; step++)
        for (int i = 0; step->kind == STEP_WARPS && i < ir_operand_count(op); i++)
            visit_partials(e, op, step, i);
}

static void visit_gather(Explainer *e, MlirOperation op) {
    MlirValue source = ir_operand(op, 0), result = ir_result(op, 0);
    visit_row_major(e, op, "gather", source, true);
    Shape from = ir_shape(source), to = ir_shape(result);
    int axis = (int)ir_int_attr(op, "axis");
    Transfer t = {"gather",
                  result,
                  layout_of(e->ir, result),
                  .map = row_major(result),
                  .chosen = e->is_counting ? follow_sample(&e->follower, ir_operand(op, 1)) : NULL,
                  .chosen_extent = from.extents[axis]};
    t.access.address = t.layout->threads;
    int steps[IR_MAX_RANK];
    for (int i = from.rank - 1, step = t.map.element_bytes; i >= 0; step *= from.extents[i--])
        steps[i] = step;
    t.chosen_step = steps[axis];
    EACH_BIT(bit, index_all_bits(&to)) {
        int along = index_axis_of(&to, bit);
        t.map.added.images[bits_position(bit)] =
            along == axis ? 0 : steps[along] * index_coordinate(&to, bit, along);
    }
    visit_transfer(e, op, &t);
}

/* The atomic additions in between are not counted: where they land is the data's choice. */
static void visit_histogram(Explainer *e, MlirOperation op) {
    visit_row_major(e, op, "histogram", ir_result(op, 0), true);
    visit_row_major(e, op, "histogram", ir_result(op, 0), false);
}

static void visit_reshape(Explainer *e, MlirOperation op) {
    Linear map;
    if (tile_of(e->ir, ir_operand(op, 0)) || index_source_map(op, &map))
        return;
    visit_row_major(e, op, "reshape", ir_operand(op, 0), true);
    visit_row_major(e, op, "reshape", ir_result(op, 0), false);
}

static void visit_access(Explainer *e, MlirOperation op) {
    for (int writes = 1; access_shares_result(e->ir, op) && writes >= 0; writes--)
        visit_row_major(e, op, "one thread's result", ir_result(op, 0), writes);
}

static void visit_tile_move(Explainer *e, MlirOperation op) {
    bool writes = ir_opcode(op) == OP_TILE_STORE;
    visit_block(e, op, "tile", writes ? ir_operand(op, 1) : ir_result(op, 0),
                &tile_of(e->ir, ir_operand(op, 0))->map, writes);
}

/* Only elements too narrow for cp.async go through registers. */
static void visit_tile_copy(Explainer *e, MlirOperation op) {
    int bytes = explain_width(e->ir, op);
    if (bytes >= SMALLEST_ASYNC_BYTES)
        return;
    MlirValue pointers = access_pointer(op);
    Transfer t = {"tile",
                  pointers,
                  layout_of(e->ir, pointers),
                  tile_of(e->ir, ir_operand(op, 0))->map,
                  .writes = true,
                  .checks_padding = true};
    t.access.address = t.layout->threads;
    if (bytes > t.map.element_bytes)
        linear_push(&t.access.group, access_of(op).first);
    t.skipped = linear_reach(&t.access.group);
    t.idle_threads = layout_copy_bits(t.layout);
    visit_transfer(e, op, &t);
}

/* An asynchronous instruction reads its tiles by itself. */
static void visit_product(Explainer *e, MlirOperation op) {
    const MatrixInstruction *instruction = matrix_instruction_of(e->options->target, op);
    for (MatrixOperand which = MATRIX_A; which <= MATRIX_B && !matrix_is_async(e->options->target, op);
         which++) {
        const Tile *tile = tile_of(e->ir, ir_operand(op, which));
        if (!tile)
            continue;
        Linear order = {0};
        if (instruction)
            order = matrix_fragment_elements(
                which == MATRIX_A ? instruction->a_fragment : instruction->b_fragment, &tile->shape);
        const Layout *layout = matrix_operand_layout(e->ir, instruction, layout_of(e->ir, ir_result(op, 0)),
                                                     which, &tile->shape);
        Transfer t = block_transfer(e,
                                    (Transfer){which == MATRIX_A ? "left operand" : "right operand",
                                               .layout = layout, .map = tile->map, .checks_padding = true},
                                    &order);
        visit_transfer(e, op, &t);
    }
}

static void (*const visitors[OP_COUNT])(Explainer *, MlirOperation) = {
    [OP_CONVERT] = visit_conversion,   [OP_REDUCE] = visit_combination,  [OP_SCAN] = visit_combination,
    [OP_GATHER] = visit_gather,        [OP_HISTOGRAM] = visit_histogram, [OP_RESHAPE] = visit_reshape,
    [OP_LOAD] = visit_access,          [OP_ATOMIC_RMW] = visit_access,   [OP_ATOMIC_CAS] = visit_access,
    [OP_TILE_STORE] = visit_tile_move, [OP_TILE_LOAD] = visit_tile_move, [OP_TILE_COPY] = visit_tile_copy,
    [OP_MMA] = visit_product,
};

void explain_shared(Explainer *e, MlirOperation op) {
    if (visitors[ir_opcode(op)])
        visitors[ir_opcode(op)](e, op);
}
