/* Run-time branches, the guards that stand for early exits, and the merging of what two paths know. */
#include "frontend/eval/flow.h"

enum { LOOP_WAYS = WAY_CONTINUE | WAY_BREAK };

typedef struct Arm {
    MlirBlock block;
    Flow flow;
} Arm;

/* A branch that is not finished: statements go on into `arms[open]`. */
typedef struct Guard {
    const Value *condition;
    Span span;
    Arm arms[2];
    int open;
    MlirBlock outer;
} Guard;

/* An scf.if in the making. Its results are tensors that get their handles once the op exists. */
typedef struct Merge {
    Evaluator *ev;
    MlirBlock blocks[2];
    VEC(MlirValue) yields[2];
    VEC(Value *) results;
} Merge;

MlirValue flow_filler(Evaluator *ev, MlirValue like) {
    return ir_zero(eval_builder(ev), ir_type(like));
}

static bool is_defined_in(MlirValue value, MlirBlock block) {
    MlirOperation definer = ir_definer(value);
    return definer.ptr && mlirBlockEqual(mlirOperationGetBlock(definer), block);
}

static const Value *merge_tensors(Merge *merge, const Value *const pair[2]) {
    Evaluator *ev = merge->ev;
    int known = pair[0] ? 0 : 1;
    const Value *tensor = pair[known], *other = pair[!known];
    if (other ? ir_same(tensor->handle, other->handle) : !is_defined_in(tensor->handle, merge->blocks[known]))
        return tensor;
    for (int i = 0; i < 2; i++)
        VEC_PUSH(ev->arena, &merge->yields[i], pair[i] ? pair[i]->handle : flow_filler(ev, tensor->handle));
    Value *result = value_new(ev, *tensor);
    VEC_PUSH(ev->arena, &merge->results, result);
    return result;
}

/* The values have the same type. One may be NULL: then it does not matter what that path gives. */
static const Value *merge_alike(Merge *merge, const Value *a, const Value *b) {
    const Value *known = a ? a : b;
    if (a == b)
        return a;
    if (known->kind == VALUE_TENSOR)
        return merge_tensors(merge, (const Value *[]){a, b});
    if (!value_has_items(known) || !eval_spend(merge->ev, known->count))
        return known;
    const Value **items = ARENA_NEW(merge->ev->arena, const Value *, known->count);
    for (int i = 0; i < known->count; i++)
        items[i] = merge_alike(merge, a ? a->items[i] : NULL, b ? b->items[i] : NULL);
    return value_with_items(merge->ev, known, items);
}

/* NULL with nothing reported if the types disagree. Constants that differ become run-time values. */
static const Value *merge_values(Merge *merge, const Value *a, const Value *b) {
    if (a && b && !value_same_type(merge->ev, a, b)) {
        a = tensor_materialize(merge->ev, a);
        b = tensor_materialize(merge->ev, b);
        if (!a || !b || !value_same_type(merge->ev, a, b))
            return NULL;
    }
    return merge_alike(merge, a, b);
}

static const Value *merge_variable(Merge *merge, const Value *a, const Value *b) {
    Evaluator *ev = merge->ev;
    if (a == b || (a && a->kind == VALUE_UNAVAILABLE))
        return a;
    if (b && b->kind == VALUE_UNAVAILABLE)
        return b;
    const Value *merged = a && b ? merge_values(merge, a, b) : NULL;
    if (merged)
        return merged;
    Conflict conflict = a && b ? (Conflict){ev->span, a, b} : (Conflict){.span = ev->span};
    return value_new(
        ev, (Value){VALUE_UNAVAILABLE, .conflict = arena_copy(ev->arena, &conflict, sizeof conflict)});
}

/* An array is NULL if its path never goes that way. */
static Binding *merge_variables(Merge *merge, const Binding *a, const Binding *b) {
    if (!a && !b)
        return NULL;
    Binding *merged = flow_copy_variables(merge->ev, a ? a : b);
    for (int slot = 0; slot < merge->ev->frame->routine->locals.count; slot++)
        if (a && b)
            merged[slot].value = merge_variable(merge, a[slot].value, b[slot].value);
        else
            merged[slot].value = merge_alike(merge, a ? a[slot].value : NULL, b ? b[slot].value : NULL);
    return merged;
}

/* Gives the blocks to a new op or, after an error, destroys them. */
static void finish_merge(Merge *merge, const Value *condition) {
    Evaluator *ev = merge->ev;
    if (ev->failed) {
        ir_discard_block(merge->blocks[0]);
        ir_discard_block(merge->blocks[1]);
        return;
    }
    for (int i = 0; i < 2; i++) {
        IrBuilder end = ir_at_end(eval_builder(ev), merge->blocks[i]);
        ir_emit_effect(&end, OP_YIELD, merge->yields[i].count, merge->yields[i].items);
    }
    MlirOperation op = ir_if(eval_builder(ev), condition->handle, merge->blocks[0], merge->blocks[1]);
    for (int i = 0; i < merge->results.count; i++)
        merge->results.items[i]->handle = ir_result(op, i);
}

static bool is_one_way(unsigned ways) {
    return (ways & (ways - 1)) == 0;
}

const Value *flow_way(Evaluator *ev, const Flow *flow) {
    return is_one_way(flow->ways) ? tensor_from(ev, value_int(ev, flow->ways)) : flow->way;
}

static void merge_arms(Evaluator *ev, const Value *condition, const Arm arms[2]) {
    Merge merge = {ev, .blocks = {arms[0].block, arms[1].block}};
    const Flow *a = &arms[0].flow, *b = &arms[1].flow;
    Flow merged = {.ways = a->ways | b->ways};
    if (!ev->failed) {
        if (!is_one_way(merged.ways))
            merged.way = merge_alike(&merge, flow_way(ev, a), flow_way(ev, b));
        merged.variables = merge_variables(&merge, a->variables, b->variables);
        merged.loop_variables = merge_variables(&merge, a->loop_variables, b->loop_variables);
        merged.result = merge_values(&merge, a->result, b->result);
        if (a->result && b->result && !merged.result)
            eval_fail(ev, "the function returns %s on one path from here, but %s on another",
                      value_describe(ev, a->result), value_describe(ev, b->result));
    }
    finish_merge(&merge, condition);
    ev->frame->flow = merged;
}

static void open_guard(Evaluator *ev, const Value *condition, const Arm arms[2], int open) {
    Guard *guard = ARENA_NEW(ev->arena, Guard, 1);
    *guard = (Guard){condition, ev->span, {arms[0], arms[1]}, open, eval_enter_block(ev, arms[open].block)};
    VEC_PUSH(ev->arena, &ev->guards, guard);
    ev->frame->flow = arms[open].flow;
}

void flow_close_guards(Evaluator *ev, int mark) {
    Span span = ev->span;
    while (ev->guards.count > mark) {
        Guard *guard = ev->guards.items[--ev->guards.count];
        guard->arms[guard->open].flow = ev->frame->flow;
        eval_leave_block(ev, guard->outer);
        ev->span = guard->span;
        merge_arms(ev, guard->condition, guard->arms);
    }
    ev->span = span;
}

Binding *flow_copy_variables(Evaluator *ev, const Binding *variables) {
    int count = ev->frame->routine->locals.count;
    eval_spend(ev, count / 8);
    return arena_copy(ev->arena, variables, count * sizeof(Binding));
}

void flow_leave(Evaluator *ev, Way way) {
    Flow *flow = &ev->frame->flow;
    if (flow->ways == WAY_ON)
        *flow = (Flow){way, .loop_variables = way & LOOP_WAYS ? flow->variables : NULL};
}

static MlirBlock new_block(Evaluator *ev) {
    return ir_new_block(eval_builder(ev), 0, NULL);
}

void flow_resume(Evaluator *ev, unsigned ways) {
    Flow flow = ev->frame->flow;
    if (ev->failed || !(flow.ways & ways))
        return;
    Flow going_on = {WAY_ON, .variables = ways & WAY_ON ? flow.variables : flow.loop_variables};
    unsigned rest = flow.ways & ~ways;
    if (!rest) {
        ev->frame->flow = going_on;
        return;
    }
    going_on.variables = flow_copy_variables(ev, going_on.variables);
    Flow gone = {rest, flow.way, NULL, rest & LOOP_WAYS ? flow.loop_variables : NULL, flow.result};
    const Value *condition =
        tensor_cast(ev, tensor_binary(ev, AST_OP_BIT_AND, flow.way, value_int(ev, ways)), DTYPE_BOOL);
    open_guard(ev, condition, (Arm[]){{new_block(ev), going_on}, {new_block(ev), gone}}, 0);
}

const Value *flow_condition(Evaluator *ev, const Ast *test) {
    const Value *value = eval_expression(ev, test);
    if (!value)
        return NULL;
    if (value->kind != VALUE_TENSOR || ev->frame->is_python) {
        bool truth = constant_truth(ev, value);
        return ev->failed ? NULL : value_bool(truth);
    }
    Shape shape = tensor_shape(value);
    if (shape_elements(&shape) != 1)
        return eval_fail_at(
            ev, test->span,
            "a condition must be a single value, not %s; choose for each element with tl.where",
            value_describe(ev, value));
    return tensor_cast(ev, tensor_reshape(ev, value, &(Shape){0}), DTYPE_BOOL);
}

static Arm evaluate_arm(Evaluator *ev, AstList statements, const Binding *variables) {
    MlirBlock block = new_block(ev), outer = eval_enter_block(ev, block);
    int mark = ev->guards.count;
    ev->frame->flow = (Flow){WAY_ON, .variables = flow_copy_variables(ev, variables)};
    eval_statements(ev, statements);
    flow_close_guards(ev, mark);
    eval_leave_block(ev, outer);
    return (Arm){block, ev->frame->flow};
}

void flow_if(Evaluator *ev, const Ast *node) {
    const Value *condition = flow_condition(ev, node->branch.test);
    if (!condition)
        return;
    if (condition->kind == VALUE_BOOL) {
        eval_statements(ev, condition->integer ? node->branch.body : node->branch.otherwise);
        return;
    }
    const Binding *variables = ev->frame->flow.variables;
    Arm arms[2];
    arms[0] = evaluate_arm(ev, node->branch.body, variables);
    arms[1] = evaluate_arm(ev, node->branch.otherwise, variables);
    bool then_goes_on = arms[0].flow.ways & WAY_ON, else_goes_on = arms[1].flow.ways & WAY_ON;
    if (then_goes_on != else_goes_on)
        open_guard(ev, condition, arms, else_goes_on);
    else
        merge_arms(ev, condition, arms);
    flow_resume(ev, WAY_ON);
}

const Value *flow_choose(Evaluator *ev, const Value *condition, ArmEvaluator *evaluate, const Ast *then,
                         const Ast *otherwise) {
    Merge merge = {ev, .blocks = {new_block(ev), new_block(ev)}};
    const Value *values[2];
    /* A hint changes variables, and must not outlive its arm. */
    Binding *variables = ev->frame->flow.variables;
    for (int i = 0; i < 2; i++) {
        MlirBlock outer = eval_enter_block(ev, merge.blocks[i]);
        ev->frame->flow.variables = flow_copy_variables(ev, variables);
        values[i] = tensor_materialize(ev, evaluate(ev, i == 0 ? then : otherwise));
        eval_leave_block(ev, outer);
    }
    ev->frame->flow.variables = variables;
    const Value *result = NULL;
    if (values[0] && values[1]) {
        result = merge_values(&merge, values[0], values[1]);
        if (!result)
            eval_fail(ev, "a run-time choice needs one type, but its arms give %s and %s; tl.where promotes",
                      value_describe(ev, values[0]), value_describe(ev, values[1]));
    }
    finish_merge(&merge, condition);
    return ev->failed ? NULL : result;
}
