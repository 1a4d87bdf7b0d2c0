/* `max(x * scale)` is `max(x) * scale`, bit for bit, if the scale is positive: rounding keeps the order. That
 * saves a multiplication for each element in a softmax, whose other use of the product fuses into its
 * subtraction. */
#include "lowering/analysis/guard.h"
#include "lowering/layout/steps.h"
#include "lowering/plan/passes.h"

/* A product of up to four such factors neither vanishes nor overflows. */
static const float least_factor = 0x1p-30F, greatest_factor = 0x1p30F;
enum { PRODUCT_DEPTH = 2 };

static bool require_positive(Planner *p, Guard *guard, MlirValue scale, int depth) {
    MlirOperation op = ir_definer(scale);
    double constant;
    if (ir_match_float(scale, &constant))
        return constant >= least_factor && constant <= greatest_factor;
    if (ir_opcode(op) == OP_MULF && depth)
        return require_positive(p, guard, ir_operand(op, 0), depth - 1) &&
               require_positive(p, guard, ir_operand(op, 1), depth - 1);
    return p->options->use_guard && ir_param_of(p->ir, scale) &&
           guard_require_float(guard, scale, least_factor, greatest_factor);
}

static void scale_afterwards(Planner *p, MlirOperation reduce) {
    Opcode combiner = combiner_opcode(reduce);
    MlirOperation product = ir_definer(ir_operand(reduce, 0));
    if ((combiner != OP_MAXNUMF && combiner != OP_MINNUMF) || ir_opcode(product) != OP_MULF ||
        ir_scalar(ir_result(reduce, 0)) != SCALAR_F32)
        return;
    int side = ir_definer_opcode(ir_operand(product, 1)) == OP_SPLAT;
    MlirOperation splat = ir_definer(ir_operand(product, side));
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    if (ir_opcode(splat) != OP_SPLAT || !require_positive(p, &guard, ir_operand(splat, 0), PRODUCT_DEPTH)) {
        guard_undo(&guard, mark);
        return;
    }
    mlirOperationSetOperand(reduce, 0, ir_operand(product, !side));
    IrBuilder b = ir_after(p->ir, reduce);
    MlirValue extreme = ir_result(reduce, 0),
              scaled = ir_binary(&b, OP_MULF, extreme, ir_splat(&b, ir_operand(splat, 0), ir_type(extreme)));
    MlirOperation scaling = ir_definer(scaled);
    mlirValueReplaceAllUsesExcept(extreme, scaled, 1, &scaling);
}

void plan_scaled_extremes(Planner *p) {
    OpList reductions = ir_collect(p->ir, p->ir->kernel, OP_REDUCE);
    VEC_EACH(reduce, &reductions)
        scale_afterwards(p, *reduce);
}
