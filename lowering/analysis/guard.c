#include "lowering/analysis/guard.h"

/* Bounds the time spent on one expression, whose shared parts are visited once for each use. */
enum { MAX_VISITS = 4096, MAX_DEPTH = 64 };

static int add_node(Guard *guard, PlanOp op, int bits, int left, int right, int64_t value) {
    LaunchPlan *plan = guard->plan;
    if (left == NO_NODE || right == NO_NODE)
        return NO_NODE;
    for (int i = 0; i < plan->node_count; i++) {
        const PlanNode *node = &plan->nodes[i];
        if (node->op == op && node->bits == bits && node->left == left && node->right == right &&
            node->value == value)
            return i;
    }
    if (plan->node_count == PLAN_MAX_NODES)
        return NO_NODE;
    plan->nodes[plan->node_count] = (PlanNode){op, bits, left, right, value};
    return plan->node_count++;
}

int guard_constant(Guard *guard, int64_t value) {
    return add_node(guard, PLAN_CONSTANT, 64, 0, 0, value);
}

static bool is_constant(const Guard *guard, int node, int64_t value) {
    return node != NO_NODE && guard->plan->nodes[node].op == PLAN_CONSTANT &&
           guard->plan->nodes[node].value == value;
}

int guard_combine(Guard *guard, PlanOp op, int left, int right) {
    bool adds = op == PLAN_ADD || op == PLAN_SUBTRACT, scales = op == PLAN_MULTIPLY || op == PLAN_DIVIDE;
    if ((adds || scales) && is_constant(guard, right, scales))
        return left;
    if ((op == PLAN_ADD || op == PLAN_MULTIPLY) && is_constant(guard, left, scales))
        return right;
    return add_node(guard, op, 64, left, right, 0);
}

bool guard_is_exact(const Guard *guard, int node) {
    if (node == NO_NODE)
        return false;
    /* Nodes come after their operands, so one pass settles them all. */
    bool exact[PLAN_MAX_NODES];
    for (int i = 0; i <= node; i++) {
        const PlanNode *n = &guard->plan->nodes[i];
        exact[i] = n->op <= PLAN_GRID || (n->op >= PLAN_ADD && exact[n->left] && exact[n->right]);
    }
    return exact[node];
}

static int up_to(Guard *guard, int least, int end) {
    return guard_combine(guard, PLAN_BETWEEN, least,
                         guard_combine(guard, PLAN_SUBTRACT, end, guard_constant(guard, 1)));
}

int guard_pass_number(Guard *guard, MlirOperation loop) {
    int last = guard_combine(guard, PLAN_SUBTRACT, guard_range(guard, ir_operand(loop, 1)),
                             guard_constant(guard, 1));
    int span = guard_combine(guard, PLAN_SUBTRACT, last, guard_range(guard, ir_operand(loop, 0)));
    int passes = guard_combine(guard, PLAN_DIVIDE, span, guard_range(guard, ir_operand(loop, 2)));
    return guard_combine(guard, PLAN_BETWEEN, guard_constant(guard, 0), passes);
}

MlirValue induction_step(MlirValue carried) {
    MlirOperation loop = ir_owner(carried);
    if (ir_opcode(loop) != OP_FOR || !mlirValueIsABlockArgument(carried) || !ir_position(carried) ||
        ir_is_block(carried))
        return NO_VALUE;
    MlirOperation next = ir_definer(ir_next_value(carried));
    if (ir_opcode(next) != OP_ADDI && ir_opcode(next) != OP_ADDPTR)
        return NO_VALUE;
    for (int side = 0; side < 2; side++)
        if (ir_same(ir_operand(next, side), carried) && !ir_defined_inside(ir_operand(next, !side), loop))
            return ir_operand(next, !side);
    return NO_VALUE;
}

static int range_of_argument(Guard *guard, MlirValue value, int bits) {
    MlirOperation loop = ir_owner(value);
    if (ir_param_of(guard->ir, value))
        return add_node(guard, PLAN_ARGUMENT, bits, 0, 0, ir_position(value));
    if (ir_opcode(loop) != OP_FOR || ir_scalar(value) == SCALAR_POINTER)
        return NO_NODE;
    if (!ir_position(value))
        return up_to(guard, guard_range(guard, ir_operand(loop, 0)), guard_range(guard, ir_operand(loop, 1)));
    MlirValue step = induction_step(value);
    if (!step.ptr)
        return NO_NODE;
    int gain = guard_combine(guard, PLAN_MULTIPLY, guard_pass_number(guard, loop), guard_range(guard, step));
    return add_node(guard, PLAN_ADD, bits, guard_range(guard, ir_first_value(value)), gain, 0);
}

static int natural_range(Guard *guard, MlirValue value) {
    int node = guard_range(guard, value);
    return guard_require(guard, (PlanCheck){node, 1, 0, INT64_MAX}) ? node : NO_NODE;
}

static int range_of_result(Guard *guard, MlirOperation op, int bits) {
    static const struct {
        Opcode opcode;
        PlanOp op;
        int (*first)(Guard *, MlirValue);
    } arithmetic[] = {
        {OP_ADDI, PLAN_ADD, guard_range},          {OP_SUBI, PLAN_SUBTRACT, guard_range},
        {OP_MULI, PLAN_MULTIPLY, guard_range},     {OP_DIVSI, PLAN_DIVIDE, guard_range},
        {OP_DIVUI, PLAN_DIVIDE, natural_range},    {OP_REMSI, PLAN_REMAINDER, guard_range},
        {OP_REMUI, PLAN_REMAINDER, natural_range}, {OP_MINSI, PLAN_MINIMUM, guard_range},
        {OP_MAXSI, PLAN_MAXIMUM, guard_range},
    };
    Opcode opcode = ir_opcode(op);
    for (int i = 0; i < COUNT_OF(arithmetic); i++) {
        if (arithmetic[i].opcode != opcode)
            continue;
        int left = arithmetic[i].first(guard, ir_operand(op, 0));
        return add_node(guard, arithmetic[i].op, bits, left,
                        left == NO_NODE ? left : guard_range(guard, ir_operand(op, 1)), 0);
    }
    int64_t start = ir_int_attr(op, "start");
    switch (opcode) {
    case OP_NUM_PROGRAMS: return add_node(guard, PLAN_GRID, bits, 0, 0, ir_int_attr(op, "axis"));
    case OP_PROGRAM_ID:
        return up_to(guard, guard_constant(guard, 0),
                     add_node(guard, PLAN_GRID, bits, 0, 0, ir_int_attr(op, "axis")));
    case OP_MAKE_RANGE:
        return guard_combine(guard, PLAN_BETWEEN, guard_constant(guard, start),
                             guard_constant(guard, start + ir_shape(ir_result(op, 0)).extents[0] - 1));
    case OP_SELECT:
        return guard_combine(guard, PLAN_EITHER, guard_range(guard, ir_operand(op, 1)),
                             guard_range(guard, ir_operand(op, 2)));
    case OP_EXTUI: return natural_range(guard, ir_operand(op, 0));
    case OP_TRUNCI:
        return add_node(guard, PLAN_ADD, bits, guard_range(guard, ir_operand(op, 0)),
                        guard_constant(guard, 0), 0);
    case OP_EXTSI:
    case OP_SPLAT:
    case OP_HINT: return guard_range(guard, ir_operand(op, 0));
    default: return ir_has_trait(op, TRAIT_VIEW) ? guard_range(guard, ir_operand(op, 0)) : NO_NODE;
    }
}

int guard_range(Guard *guard, MlirValue value) {
    Scalar scalar = ir_scalar(value);
    int64_t constant;
    guard->visits = guard->depth ? guard->visits + 1 : 0;
    if (scalar == SCALAR_I1 || scalar_is_float(scalar) || guard->depth == MAX_DEPTH ||
        guard->visits > MAX_VISITS)
        return NO_NODE;
    if (ir_match_int(value, &constant))
        return guard_constant(guard, constant);
    guard->depth++;
    int node = mlirValueIsAOpResult(value) ? range_of_result(guard, ir_definer(value), scalar_bits(scalar))
                                           : range_of_argument(guard, value, scalar_bits(scalar));
    guard->depth--;
    return node;
}

bool guard_require(Guard *guard, PlanCheck check) {
    LaunchPlan *plan = guard->plan;
    if (check.node == NO_NODE)
        return false;
    const PlanNode *node = &plan->nodes[check.node];
    if (node->op == PLAN_CONSTANT)
        return node->value >= check.least && node->value <= check.greatest &&
               node->value % check.multiple == 0;
    for (const PlanCheck *known = plan->checks; known < plan->checks + plan->check_count; known++)
        if (known->node == check.node && known->multiple >= check.multiple && known->least >= check.least &&
            known->greatest <= check.greatest)
            return true;
    if (plan->check_count == PLAN_MAX_CHECKS)
        return false;
    plan->checks[plan->check_count++] = check;
    return true;
}

GuardMark guard_mark(const Guard *guard) {
    return (GuardMark){guard->plan->node_count, guard->plan->check_count, guard->plan->tensor_map_count};
}

void guard_undo(Guard *guard, GuardMark mark) {
    guard->plan->node_count = mark.node_count;
    guard->plan->check_count = mark.check_count;
    guard->plan->tensor_map_count = mark.tensor_map_count;
}

int guard_program_count(Guard *guard) {
    int count = guard_constant(guard, 1);
    for (int axis = 0; axis < GRID_AXES; axis++)
        count = guard_combine(guard, PLAN_MULTIPLY, count, add_node(guard, PLAN_GRID, 32, 0, 0, axis));
    return count;
}

/* Positive floats are in the same order as their bits. */
bool guard_require_float(Guard *guard, MlirValue parameter, float least, float greatest) {
    union {
        float real;
        int32_t bits;
    } low = {least}, high = {greatest};
    return guard_require(guard, (PlanCheck){add_node(guard, PLAN_ARGUMENT, 32, 0, 0, ir_position(parameter)),
                                            1, low.bits, high.bits});
}
