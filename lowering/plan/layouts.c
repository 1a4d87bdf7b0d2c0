/* Rewrites the IR to the chosen layouts. A free value is computed where it is used, in the layout that it is
 * used in; any other block that is wanted in a second layout is converted. */
#include "ir/simplify.h"
#include "lowering/plan/layout_choice.h"

typedef struct Rewriter {
    LayoutChoice choice;
    Ir *ir;
    Table versions; /* (value, layout) -> the latest value that is it in that layout */
} Rewriter;

static MlirValue in_layout(Rewriter *r, MlirOperation user, MlirValue value, const Layout *layout);

static void rewrite_operands(Rewriter *r, MlirOperation op, const Layout *layout) {
    const Planner *p = r->choice.planner;
    for (int i = 0; i < ir_operand_count(op); i++) {
        MlirValue value = ir_operand(op, i), targets[2];
        if (!needs_layout(r->ir, value))
            continue;
        if (ir_opcode(op) == OP_MMA_WAIT) {
            mlirValueSetType(ir_result(op, i), ir_type(value));
            continue;
        }
        const Layout *wanted = ir_flow_targets((Use){op, i}, targets)
                                   ? table_get(&r->choice.of_values, targets[0].ptr)
                                   : operand_layout(p, op, i, layout);
        if (!wanted)
            wanted =
                is_free(&r->choice.free_values, value) ? default_layout(p, value) : layout_of(r->ir, value);
        mlirOperationSetOperand(op, i, in_layout(r, op, value, wanted));
    }
}

static MlirValue in_layout(Rewriter *r, MlirOperation user, MlirValue value, const Layout *layout) {
    if (layout_of(r->ir, value) == layout)
        return value;
    const void *key[] = {value.ptr, layout};
    MlirValue known = {table_find(&r->versions, (const void *)key, sizeof key)};
    if (known.ptr && ir_dominates(ir_definer(known), user))
        return known;
    IrBuilder b = ir_before(r->ir, user);
    MlirType type = layout_type(r->ir, layout, ir_type(value));
    MlirOperation op;
    if (is_free(&r->choice.free_values, value)) {
        op = ir_clone(&b, ir_definer(value), &(Table){.arena = r->ir->arena});
        mlirValueSetType(ir_result(op, 0), type);
        rewrite_operands(r, op, layout);
    } else {
        op = ir_emit_op(&b, OP_CONVERT, type, 1, &value);
    }
    table_insert(&r->versions, (const void *)key, sizeof key, ir_result(op, 0).ptr);
    return ir_result(op, 0);
}

static void retype(Rewriter *r, MlirValue value) {
    const Layout *layout = table_get(&r->choice.of_values, value.ptr);
    if (layout)
        mlirValueSetType(value, layout_type(r->ir, layout, ir_type(value)));
}

void plan_layouts(Planner *p) {
    Rewriter r = {choose_layouts(p), p->ir, {.arena = p->ir->arena}};
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        if (ir_result_count(*op) && is_free(&r.choice.free_values, ir_result(*op, 0)))
            continue;
        for (int i = 0; i < ir_result_count(*op); i++)
            retype(&r, ir_result(*op, i));
        for (int region = 0; region < ir_region_count(*op); region++)
            for (int i = 0; i < ir_argument_count(ir_body(*op, region)); i++)
                retype(&r, ir_argument(ir_body(*op, region), i));
        rewrite_operands(&r, *op, table_get(&r.choice.of_ops, op->ptr));
    }
    /* The free values that the copies were made from no longer fit their operands. */
    ir_remove_dead_code(p->ir);
}
