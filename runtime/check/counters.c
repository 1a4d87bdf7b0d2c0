/* Reading a `while` loop's test, for the budget. */
#include "runtime/check/counters.h"

#include "ir/fold.h"

/* Integer arithmetic only, of which moving changes no finding. */
static bool may_move(MlirOperation op) {
    Opcode opcode = ir_opcode(op);
    return (opcode >= OP_CONSTANT && opcode <= OP_CMPI) || opcode == OP_EXTSI || opcode == OP_EXTUI ||
           opcode == OP_PROGRAM_ID || opcode == OP_NUM_PROGRAMS;
}

/* Returns whether the value is known before the loop, once it has been moved there. */
static bool hoist(Ir *ir, MlirValue value, MlirOperation loop, int depth) {
    enum { DEEPEST = 8 };
    if (!ir_defined_inside(value, loop))
        return true;
    MlirOperation op = ir_definer(value);
    if (!may_move(op) || depth == DEEPEST)
        return false;
    for (int i = 0; i < ir_operand_count(op); i++)
        if (!hoist(ir, ir_operand(op, i), loop, depth + 1))
            return false;
    IrBuilder before = ir_before(ir, loop);
    ir_move(op, &before);
    return true;
}

/* Whether a value in the body is what the head had as that argument. */
static bool is_passed_on(MlirOperation loop, MlirValue value, MlirValue argument) {
    return !ir_definer(value).ptr && mlirBlockEqual(mlirBlockArgumentGetOwner(value), ir_body(loop, 1)) &&
           ir_same(ir_operand(ir_terminator(loop, 0), 1 + ir_position(value)), argument);
}

static bool read_counter(Ir *ir, MlirOperation loop, MlirOperation test, int side, Counter *out) {
    MlirValue counter = ir_operand(test, side), bound = ir_operand(test, !side);
    if (ir_definer(counter).ptr || ir_owner(counter).ptr != loop.ptr)
        return false;
    MlirOperation next = ir_definer(ir_operand(ir_terminator(loop, 1), ir_position(counter)));
    if (ir_opcode(next) != OP_ADDI && ir_opcode(next) != OP_SUBI)
        return false;
    int own = ir_opcode(next) == OP_ADDI && is_passed_on(loop, ir_operand(next, 1), counter);
    MlirValue step = ir_operand(next, !own);
    *out = (Counter){ir_int_op(test).predicate, .value_count = 3, .side = side,
                     .counts_down = ir_opcode(next) == OP_SUBI};
    out->values[side] = ir_operand(loop, ir_position(counter));
    out->values[!side] = bound;
    out->values[2] = step;
    return is_passed_on(loop, ir_operand(next, own), counter) && hoist(ir, bound, loop, 0) &&
           hoist(ir, step, loop, 0);
}

static bool read_test(Ir *ir, MlirOperation loop, Counter *out) {
    MlirValue condition = ir_operand(ir_terminator(loop, 0), 0);
    if (hoist(ir, condition, loop, 0)) {
        *out = (Counter){CMP_NE, {condition}, .value_count = 1};
        return true;
    }
    MlirOperation test = ir_definer(condition);
    return ir_opcode(test) == OP_CMPI &&
           (read_counter(ir, loop, test, 0, out) || read_counter(ir, loop, test, 1, out));
}

Table counters_find(Ir *ir) {
    Table counters = {.arena = ir->arena};
    OpList loops = ir_collect(ir, ir->kernel, OP_WHILE);
    VEC_EACH(loop, &loops) {
        Counter counter;
        if (read_test(ir, *loop, &counter))
            table_set(&counters, loop->ptr, arena_copy(ir->arena, &counter, sizeof counter));
    }
    return counters;
}
