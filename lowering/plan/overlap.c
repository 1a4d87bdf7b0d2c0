/* In a loop such as attention's, one product feeds much elementwise work, which feeds a second product. Run
 * in that order, the tensor cores idle during the work. So the second product is put off to the next pass,
 * where it runs beside that pass's work:
 *
 *     first(0), work(0);  for i in 1..n: { first(i), second(i - 1), work(i) };  second(n - 1)
 *
 * The two warp groups also take turns to start their products, so that each works while the other multiplies.
 */
#include "lowering/analysis/polynomial.h"
#include "lowering/layout/matrix.h"
#include "lowering/plan/passes.h"

/* Both results and the second product's left operand are in registers at once. */
enum { MOST_REGISTERS = 184, FEWEST_PASSES = 3 };

/* The parts of the body, in their new order. */
typedef enum Part {
    PART_FIRST,    /* up to the start of the first product */
    PART_SECOND,   /* the start of the second */
    PART_WORK,     /* from the wait for the first */
    PART_RETIRE,   /* the wait for the second */
    PART_OPERANDS, /* what is computed from its sum, and into the registers that it reads */
    PART_COUNT,
} Part;

typedef struct Overlap {
    Ir *ir;
    MlirOperation loop, first, second;
    int sum; /* which carried value the second product adds to */
    OpList parts[PART_COUNT];
} Overlap;

static int64_t registers_of(const Planner *p, MlirValue value) {
    Shape shape = ir_shape(value);
    return shape_elements(&shape) * scalar_bytes(ir_scalar(value)) / 4 >> thread_bit_count(p->threads);
}

static bool is_short(Planner *p, MlirOperation loop) {
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    Polynomial lower = polynomial_of(&guard, ir_operand(loop, 0), NULL),
               upper = polynomial_of(&guard, ir_operand(loop, 1), NULL);
    Polynomial span = polynomial_add(&upper, -1, &lower);
    guard_undo(&guard, mark);
    int64_t step;
    return !span.invalid && span.count == 1 && !span.terms[0].count &&
           ir_match_int(ir_operand(loop, 2), &step) && span.terms[0].coefficient / FEWEST_PASSES < step;
}

static bool find_products(Planner *p, Overlap *o) {
    OpList products = ir_collect(p->ir, o->loop, OP_MMA);
    if (products.count != 2)
        return false;
    VEC_EACH(product, &products)
        if (ir_parent(*product).ptr != o->loop.ptr || !matrix_is_async(p->target, *product) ||
            ir_opcode(ir_next(*product)) != OP_MMA_WAIT)
            return false;
    o->first = products.items[0];
    o->second = products.items[1];
    MlirValue sum = ir_result(ir_next(o->second), 0), left = ir_operand(o->second, MATRIX_A);
    if (tile_of(p->ir, left) || ir_only_user(sum).ptr != ir_terminator(o->loop, 0).ptr)
        return false;
    o->sum = (int)mlirOpOperandGetOperandNumber(mlirValueGetFirstUse(sum));
    return registers_of(p, ir_result(o->first, 0)) + registers_of(p, left) + registers_of(p, sum) <=
           MOST_REGISTERS;
}

static void mark(Table *parts, MlirOperation op, Part part) {
    static const Part names[] = {PART_FIRST, PART_SECOND, PART_WORK, PART_RETIRE, PART_OPERANDS};
    table_set(parts, op.ptr, &names[part]);
}

/* The second product's tile must come from a ring that nothing else reads, so that it can be held a pass
 * longer. */
static bool mark_second(Overlap *o, Table *parts) {
    MlirOperation wait = ir_next(o->second), release = ir_next(wait),
                  source = ir_definer(ir_operand(o->second, MATRIX_B));
    mark(parts, o->second, PART_SECOND);
    mark(parts, wait, PART_RETIRE);
    mark(parts, release, PART_RETIRE);
    for (MlirOperation user = o->second;; user = source, source = ir_definer(ir_operand(source, 0))) {
        IR_EACH_USE(use, ir_result(source, 0))
            if (mlirOpOperandGetOwner(use).ptr != user.ptr && mlirOpOperandGetOwner(use).ptr != wait.ptr)
                return false;
        mark(parts, source, PART_SECOND);
        if (ir_opcode(source) != OP_TRANS)
            break;
    }
    return ir_opcode(source) == OP_RING_WAIT && ir_result_count(source) == 1 &&
           ir_opcode(release) == OP_RING_RELEASE && ir_same(ir_operand(release, 0), ir_operand(source, 0));
}

/* The carried sum may only be scaled, or the like, on its way to the second product. */
static bool mark_operands(Overlap *o, Table *parts) {
    MlirValue value = ir_argument(ir_body(o->loop, 0), 1 + o->sum);
    for (MlirOperation user; (user = ir_only_user(value)).ptr != o->second.ptr; value = ir_result(user, 0)) {
        if (!ir_has_trait(user, TRAIT_ELEMENTWISE) || ir_result_count(user) != 1 ||
            ir_parent(user).ptr != o->loop.ptr)
            return false;
        mark(parts, user, PART_OPERANDS);
    }
    MlirValue left = ir_operand(o->second, MATRIX_A);
    if (ir_definer_opcode(left) == OP_TRUNCF && ir_only_user(left).ptr)
        mark(parts, ir_definer(left), PART_OPERANDS);
    return ir_same(value, ir_operand(o->second, MATRIX_C));
}

static bool divide_body(Overlap *o) {
    Table parts = {.arena = o->ir->arena};
    if (!mark_second(o, &parts) || !mark_operands(o, &parts))
        return false;
    Part ordinary = PART_FIRST;
    IR_EACH_OP(op, ir_body(o->loop, 0)) {
        const Part *marked = table_get(&parts, op.ptr);
        if (!ir_has_trait(op, TRAIT_TERMINATOR))
            VEC_PUSH(o->ir->arena, &o->parts[marked ? *marked : ordinary], op);
        ordinary = op.ptr == o->first.ptr ? PART_WORK : ordinary;
    }
    return true;
}

static void emit_part(const Overlap *o, IrBuilder *b, Part part, Table *map) {
    VEC_EACH(op, &o->parts[part])
        ir_clone(b, *op, map);
}

/* The state between passes is the loop's own, with the sum not yet added to, and then the left operand. */
static void emit_second(const Overlap *o, IrBuilder *b, const ValueList *state, Table *map) {
    ir_map(map, ir_operand(o->second, MATRIX_C), state->items[o->sum]);
    ir_map(map, ir_operand(o->second, MATRIX_A), state->items[state->count - 1]);
    emit_part(o, b, PART_SECOND, map);
}

static MlirValue emit_retire(const Overlap *o, IrBuilder *b, Table *map) {
    emit_part(o, b, PART_RETIRE, map);
    return ir_mapped(map, ir_result(ir_next(o->second), 0));
}

static ValueList emit_pass(const Overlap *o, IrBuilder *b, MlirValue variable, const ValueList *state,
                           bool overlaps) {
    MlirBlock body = ir_body(o->loop, 0);
    Table map = {.arena = o->ir->arena}, earlier = {.arena = o->ir->arena};
    for (int i = 0; i < ir_argument_count(body); i++)
        ir_map(&map, ir_argument(body, i), i ? state->items[i - 1] : variable);
    emit_part(o, b, PART_FIRST, &map);
    if (overlaps) {
        emit_second(o, b, state, &earlier);
        IrBuilder start = ir_before(o->ir, ir_definer(ir_mapped(&map, ir_result(o->first, 0))));
        ir_emit_effect(&start, OP_TAKE_TURN, 0, NULL);
        ir_emit_effect(b, OP_PASS_TURN, 0, NULL);
    }
    emit_part(o, b, PART_WORK, &map);
    /* Waiting here for the next tile also ends a basic block. Within one, ptxas moves the wait for the second
     * product up above most of the work. */
    MlirValue ring = ir_operand(o->parts[PART_SECOND].items[0], 0);
    ir_emit_effect(b, OP_RING_AWAIT, 1, &ring);
    if (overlaps) {
        ir_set_int_attr(ir_definer(ir_mapped(&map, ir_result(ir_next(o->first), 0))), "pending", 1);
        ir_map(&map, ir_argument(body, 1 + o->sum), emit_retire(o, b, &earlier));
    }
    emit_part(o, b, PART_OPERANDS, &map);
    ValueList next = ir_operands(o->ir, ir_terminator(o->loop, 0));
    next.items[o->sum] = ir_operand(o->second, MATRIX_C);
    VEC_PUSH(o->ir->arena, &next, ir_operand(o->second, MATRIX_A));
    VEC_EACH(value, &next)
        *value = ir_mapped(&map, *value);
    return next;
}

static void rotate(const Overlap *o) {
    Ir *ir = o->ir;
    ir_set_int_attr(o->parts[PART_SECOND].items[0], "awaited", true);
    MlirValue lower = ir_operand(o->loop, 0), upper = ir_operand(o->loop, 1), step = ir_operand(o->loop, 2);
    int count = ir_result_count(o->loop);
    IrBuilder b = ir_before(ir, o->loop);
    IrBuilder runs = ir_in_new_block(&b), skips = ir_in_new_block(&b);
    ValueList initial = {ir_operands(ir, o->loop).items + FOR_BOUNDS, count, count},
              state = emit_pass(o, &runs, lower, &initial, false);

    MlirValue second = ir_binary(&runs, OP_ADDI, lower,
                                 ir_binary(&runs, OP_MINUI, step, ir_binary(&runs, OP_SUBI, upper, lower)));
    MlirOperation loop = ir_for(&runs, second, upper, step, state.count, state.items);
    IrBuilder inside = ir_at_end(&runs, ir_body(loop, 0));
    for (int i = 0; i < state.count; i++)
        state.items[i] = ir_argument(inside.block, 1 + i);
    ValueList next = emit_pass(o, &inside, ir_argument(inside.block, 0), &state, true);
    ir_emit_effect(&inside, OP_YIELD, next.count, next.items);

    for (int i = 0; i < state.count; i++)
        state.items[i] = ir_result(loop, i);
    Table map = {.arena = ir->arena};
    emit_second(o, &runs, &state, &map);
    state.items[o->sum] = emit_retire(o, &runs, &map);
    ir_emit_effect(&runs, OP_YIELD, count, state.items);
    ir_emit_effect(&skips, OP_YIELD, count, initial.items);
    MlirOperation branch =
        ir_if(&b, ir_int_attr(o->loop, "runs") ? ir_bool(&b, true) : ir_cmpi(&b, CMP_SLT, lower, upper),
              runs.block, skips.block);
    for (int i = 0; i < count; i++)
        mlirValueReplaceAllUsesOfWith(ir_result(o->loop, i), ir_result(branch, i));
    mlirOperationDestroy(o->loop);
}

void plan_overlap(Planner *p) {
    /* Smaller kernels share a multiprocessor, and overlap with each other for fewer registers. */
    if (!ir_has_attr(p->ir->kernel, "tt.registers") || p->threads.warps == GROUP_WARP_BITS)
        return;
    OpList groups = ir_collect(p->ir, p->ir->kernel, OP_WARP_GROUP);
    MlirOperation consumers = groups.items[groups.count - 1];
    OpList loops = ir_collect(p->ir, consumers, OP_FOR);
    bool rotated = false;
    for (int i = loops.count - 1; i >= 0; i--) {
        Overlap o = {.ir = p->ir, .loop = loops.items[i]};
        if (!find_products(p, &o) || is_short(p, o.loop) || !divide_body(&o))
            continue;
        rotate(&o);
        rotated = true;
    }
    if (!rotated)
        return;
    IrBuilder b = ir_before(p->ir, mlirBlockGetFirstOperation(ir_body(consumers, 0)));
    ir_set_int_attr(ir_emit_effect(&b, OP_PASS_TURN, 0, NULL), "start", true);
    b = ir_before(p->ir, ir_terminator(consumers, 0));
    ir_set_int_attr(ir_emit_effect(&b, OP_TAKE_TURN, 0, NULL), "finish", true);
}
