#include "lowering/plan/in_flight.h"

#include "lowering/layout/matrix.h"
#include "lowering/plan/rings.h"

/* Whether the product only adds to a sum that the loop carries, from tiles that outlive the pass. */
static bool can_stay_in_flight(Planner *p, MlirOperation loop, MlirOperation mma) {
    for (MatrixOperand operand = MATRIX_A; operand <= MATRIX_B; operand++)
        if (!tile_of(p->ir, ir_operand(mma, operand)) ||
            ir_is_inside(tile_home(ir_operand(mma, operand)), loop))
            return false;
    MlirValue first = ir_operand(mma, MATRIX_C);
    while (ir_definer_opcode(first) == OP_MMA_WAIT && ir_only_user(first).ptr &&
           ir_defined_inside(first, loop))
        first = ir_operand(ir_definer(ir_operand(ir_definer(first), 0)), MATRIX_C);
    if (ir_owner(first).ptr != loop.ptr || !ir_only_user(first).ptr)
        return false;
    MlirValue sum = ir_result(ir_only_user(ir_result(mma, 0)), 0);
    MlirOperation next = ir_only_user(sum);
    if (next.ptr == ir_terminator(loop, 0).ptr)
        return ir_same(ir_operand(next, ir_position(first) - 1), sum);
    return matrix_is_async(p->target, next) && ir_same(ir_operand(next, MATRIX_C), sum) &&
           ir_int_attr(next, "whole_rows") == ir_int_attr(mma, "whole_rows");
}

/* Puts the loop and the wait after it under a test that the loop runs at all. Were the initial sums to reach
 * the wait along another path, ptxas would take them for writes to sums in flight, and run the products one
 * by one. */
static void enter_only_if_it_runs(Ir *ir, MlirOperation loop, MlirOperation wait) {
    IrBuilder b = ir_before(ir, loop);
    IrBuilder runs = ir_in_new_block(&b), skips = ir_in_new_block(&b);
    ValueList results = {0};
    for (int i = 0; i < ir_result_count(loop); i++) {
        MlirValue result = ir_result(loop, i);
        for (int j = 0; j < ir_result_count(wait); j++)
            result = ir_same(ir_operand(wait, j), result) ? ir_result(wait, j) : result;
        VEC_PUSH(ir->arena, &results, result);
    }
    MlirOperation yield = ir_emit_effect(&runs, OP_YIELD, results.count, results.items);
    ir_emit_effect(&skips, OP_YIELD, results.count, ir_operands(ir, loop).items + FOR_BOUNDS);
    MlirOperation branch =
        ir_if(&b, ir_cmpi(&b, CMP_SLT, ir_operand(loop, 0), ir_operand(loop, 1)), runs.block, skips.block);
    for (int i = 0; i < results.count; i++)
        mlirValueReplaceAllUsesExcept(results.items[i], ir_result(branch, i), 1, &yield);
    mlirOperationMoveBefore(loop, yield);
    mlirOperationMoveBefore(wait, yield);
}

MlirOperation keep_in_flight(Planner *p, MlirOperation loop) {
    Ir *ir = p->ir;
    OpList products = ir_collect(ir, loop, OP_MMA);
    VEC_EACH(mma, &products)
        if (!matrix_is_async(p->target, *mma) || ir_parent(*mma).ptr != loop.ptr ||
            !can_stay_in_flight(p, loop, *mma))
            return NO_OP;
    if (!products.count)
        return NO_OP;
    ValueList memory = {0}, sums = {0};
    VEC(MlirType) types = {0};
    VEC_EACH(mma, &products) {
        ir_replace(ir_only_user(ir_result(*mma, 0)), ir_result(*mma, 0));
        for (MatrixOperand operand = MATRIX_A; operand <= MATRIX_B; operand++)
            VEC_PUSH(ir->arena, &memory, ir_result(tile_home(ir_operand(*mma, operand)), 0));
    }
    MlirOperation yield = ir_terminator(loop, 0);
    for (int i = 0; i < ir_result_count(loop); i++) {
        if (ir_definer_opcode(ir_operand(yield, i)) != OP_MMA ||
            !ir_defined_inside(ir_operand(yield, i), loop))
            continue;
        VEC_PUSH(ir->arena, &sums, ir_result(loop, i));
        VEC_PUSH(ir->arena, &types, ir_type(ir_result(loop, i)));
    }
    VEC_EACH(value, &memory)
        VEC_PUSH(ir->arena, &sums, *value);
    IrBuilder b = ir_after(ir, loop);
    MlirOperation last =
        ir_create(&b, &(OpSpec){OP_MMA_WAIT, sums.items, sums.count, types.items, types.count, NULL, 0});
    ir_set_int_attr(last, "pending", 0);
    for (int i = 0; i < types.count; i++)
        mlirValueReplaceAllUsesExcept(sums.items[i], ir_result(last, i), 1, &last);
    if (!ir_int_attr(loop, "runs"))
        enter_only_if_it_runs(ir, loop, last);
    b = ir_before(ir, yield);
    MlirOperation wait = ir_emit_effect(&b, OP_MMA_WAIT, memory.count, memory.items);
    ir_set_int_attr(wait, "pending", products.count);
    return wait;
}
