/* Loops. A run-time loop's body is evaluated into a detached block, and only then is it known what the loop
 * carries and whether anything leaves it early, which decides between scf.for and scf.while. */
#include "frontend/eval/flow.h"

/* MLIR renumbers the later arguments of a block when one is erased. */
enum { RENUMBERED_PER_STEP = 32 };

/* One tensor that goes round. `tensor` is what variables hold: its handle is first an argument of the body,
 * then of a while loop's test, and at last a result of the loop. */
typedef struct Carried {
    Value *tensor;
    MlirValue initial, next;
} Carried;

typedef struct Loop {
    const Ast *node;
    const LoopFacts *facts;
    const Counter *counter; /* of a `for` loop, whose count is the first thing carried */
    int variable_slot;      /* of a `for` loop; otherwise -1 */
    Binding *initial;       /* the variables before the loop */
    Binding *variables;     /* the same, with what is carried in place of their tensors */
    MlirBlock body;
    VEC(Carried) carried;
    Flow flow; /* how the body ends */
} Loop;

/* The value with a new argument of the body for each tensor. With `starts_unset`, it is the body that gives
 * the tensors, and they are zero before the first pass. */
static const Value *carry(Evaluator *ev, Loop *loop, const Value *value, bool starts_unset) {
    if (value->kind == VALUE_TENSOR) {
        Value *tensor = value_new(ev, *value);
        tensor->handle = mlirBlockAddArgument(loop->body, ir_type(value->handle), eval_builder(ev)->location);
        VEC_PUSH(ev->arena, &loop->carried,
                 {tensor, starts_unset ? flow_filler(ev, value->handle) : value->handle,
                  starts_unset ? value->handle : tensor->handle});
        return tensor;
    }
    if (!value_has_items(value) || !eval_spend(ev, value->count))
        return value;
    const Value **items = ARENA_NEW(ev->arena, const Value *, value->count);
    for (int i = 0; i < value->count; i++)
        items[i] = carry(ev, loop, value->items[i], starts_unset);
    const Value *carried = value_with_items(ev, value, items);
    return carried ? carried : value;
}

static Carried *carried_as(Loop *loop, MlirValue argument) {
    if (!mlirValueIsABlockArgument(argument) ||
        !mlirBlockEqual(mlirBlockArgumentGetOwner(argument), loop->body))
        return NULL;
    return &loop->carried.items[mlirBlockArgumentGetArgNumber(argument)];
}

static void pass_on(Evaluator *ev, Loop *loop, const Value *carried, const Value *next) {
    Values arguments = {0}, values = {0};
    value_tensors(ev, carried, &arguments);
    value_tensors(ev, next, &values);
    for (int i = 0; i < arguments.count; i++)
        carried_as(loop, arguments.items[i]->handle)->next = values.items[i]->handle;
}

static bool goes_round(const Loop *loop, int slot) {
    const Value *value = loop->initial[slot].value;
    Store store = loop->facts->stores[slot];
    if (!value || value->kind == VALUE_UNAVAILABLE || slot == loop->variable_slot)
        return false;
    return store == STORE_BY_ASSIGNMENT || (store == STORE_BY_LOOP && value->kind == VALUE_TENSOR);
}

static void fail_type_change(Evaluator *ev, const Loop *loop, int slot, Binding last) {
    const char *name = ev->frame->routine->locals.items[slot];
    const Conflict *conflict = last.value->kind == VALUE_UNAVAILABLE ? last.value->conflict : NULL;
    const Value *before = loop->initial[slot].value, *after = last.value;
    if (conflict && conflict->first)
        after = value_same_type(ev, before, conflict->first) ? conflict->second : conflict->first;
    if (ev->failed)
        return;
    eval_fail_at(ev, conflict ? conflict->span : last.target->span,
                 "`%s` enters the loop as %s but becomes %s; a loop cannot change a variable's type or shape",
                 name, value_describe(ev, before), value_describe(ev, after));
    diag_note(ev->frontend->diags, loop->initial[slot].target->span, "`%s` is set before the loop here",
              name);
}

/* Gives each carried variable its next value. False if a constant turns out to vary: it is then a run-time
 * value before the loop, and the body must be evaluated again. */
static bool pass_variables_on(Evaluator *ev, Loop *loop) {
    const Binding *last = loop->flow.loop_variables;
    bool is_settled = true;
    for (int slot = 0; last && slot < ev->frame->routine->locals.count && !ev->failed; slot++) {
        if (!goes_round(loop, slot))
            continue;
        const Value *carried = loop->variables[slot].value, *next = last[slot].value;
        if (!value_same_type(ev, carried, next))
            next = tensor_materialize(ev, next);
        if (next && value_same_type(ev, carried, next)) {
            pass_on(ev, loop, carried, next);
            continue;
        }
        const Value *varying = tensor_materialize(ev, loop->initial[slot].value);
        if (!next || !varying)
            break;
        if (value_same_type(ev, varying, next)) {
            loop->initial[slot].value = varying;
            is_settled = false;
        } else {
            fail_type_change(ev, loop, slot, last[slot]);
        }
    }
    return is_settled;
}

static void evaluate_body(Evaluator *ev, AstList body) {
    ev->frame->loop_depth++;
    eval_statements(ev, body);
    ev->frame->loop_depth--;
    flow_leave(ev, WAY_CONTINUE);
}

/* After the loop, its variable has the value of the last pass, as in Python. */
static void keep_variable(Evaluator *ev, Loop *loop, const Value *variable) {
    const Value *before = loop->initial[loop->variable_slot].value;
    if (!before || !value_same_type(ev, before, variable))
        before = tensor_constant(ev, before && value_is_integer(before) ? before : value_bool(false),
                                 variable->dtype);
    Binding *after = &loop->variables[loop->variable_slot];
    *after = (Binding){before, loop->node->loop.target};
    if (!loop->facts->variable_outlives || !before)
        return;
    const Value *last =
        loop->flow.loop_variables ? loop->flow.loop_variables[loop->variable_slot].value : variable;
    bool keeps_type = value_same_type(ev, last, variable);
    /* One that was set before may be carried by an outer loop, and so must have a value. */
    if (!keeps_type && !loop->initial[loop->variable_slot].value) {
        Conflict conflict = {loop->node->loop.target->span, variable, last};
        after->value =
            last->kind == VALUE_UNAVAILABLE
                ? last
                : value_new(ev, (Value){VALUE_UNAVAILABLE,
                                        .conflict = arena_copy(ev->arena, &conflict, sizeof conflict)});
        return;
    }
    after->value = carry(ev, loop, before, false);
    pass_on(ev, loop, after->value, keeps_type ? last : variable);
}

static bool try_body(Evaluator *ev, Loop *loop) {
    loop->body = ir_new_block(eval_builder(ev), 0, NULL);
    loop->carried.count = 0;
    const Value *count = loop->counter ? carry(ev, loop, loop->counter->lower, false) : NULL;
    loop->variables = flow_copy_variables(ev, loop->initial);
    for (int slot = 0; slot < ev->frame->routine->locals.count; slot++) {
        if (!goes_round(loop, slot))
            continue;
        loop->variables[slot].value = carry(ev, loop, loop->initial[slot].value, false);
        eval_label(ev, loop->variables[slot].value, ev->frame->routine->locals.items[slot]);
    }

    MlirBlock outer = eval_enter_block(ev, loop->body);
    int mark = ev->guards.count;
    ev->frame->flow = (Flow){WAY_ON, .variables = flow_copy_variables(ev, loop->variables)};
    const Value *variable = count ? range_variable(ev, loop->counter, count) : NULL;
    if (variable)
        eval_assign(ev, loop->node->loop.target, variable);
    evaluate_body(ev, count ? loop->node->loop.body : loop->node->branch.body);
    flow_close_guards(ev, mark);
    eval_leave_block(ev, outer);
    loop->flow = ev->frame->flow;

    bool is_settled = !ev->failed && pass_variables_on(ev, loop);
    if (is_settled && variable && !ev->failed)
        keep_variable(ev, loop, variable);
    if (is_settled && !ev->failed)
        return true;
    ir_discard_block(loop->body);
    return false;
}

/* On success the caller must give `loop->body` to an op. */
static bool build_body(Evaluator *ev, Loop *loop) {
    loop->facts = loop_facts(ev, loop->node);
    loop->initial = ev->frame->flow.variables;
    while (!ev->failed)
        if (try_body(ev, loop))
            return true;
    return false;
}

/* Stops carrying what the body never changes. The first `kept` stay in any case. */
static void drop_invariants(Evaluator *ev, Loop *loop, int kept) {
    Carried *all = loop->carried.items;
    bool *is_invariant = ARENA_NEW(ev->arena, bool, loop->carried.count);
    for (int i = kept; i < loop->carried.count; i++)
        is_invariant[i] = ir_same(all[i].next, all[i].tensor->handle);
    VEC_EACH(carried, &loop->carried) {
        const Carried *source = carried_as(loop, carried->next);
        if (source && is_invariant[source - all])
            carried->next = source->initial;
    }
    int count = 0;
    for (int i = 0; i < loop->carried.count; i++) {
        if (!is_invariant[i] || !eval_spend(ev, (loop->carried.count - i) / RENUMBERED_PER_STEP)) {
            all[count++] = all[i];
            continue;
        }
        mlirValueReplaceAllUsesOfWith(all[i].tensor->handle, all[i].initial);
        mlirBlockEraseArgument(loop->body, count);
        all[i].tensor->handle = all[i].initial;
    }
    loop->carried.count = count;
}

/* Makes the loop op, which carries everything from `first` on, after the operands in `bounds`. */
static MlirOperation emit_loop(Evaluator *ev, Loop *loop, OpSpec spec, int first) {
    int count = loop->carried.count - first;
    MlirValue *operands = ARENA_NEW(ev->arena, MlirValue, spec.operand_count + count);
    MlirValue *yields = ARENA_NEW(ev->arena, MlirValue, count);
    MlirType *types = ARENA_NEW(ev->arena, MlirType, count);
    for (int i = 0; i < spec.operand_count; i++)
        operands[i] = spec.operands[i];
    for (int i = 0; i < count; i++) {
        const Carried *carried = &loop->carried.items[first + i];
        operands[spec.operand_count++] = carried->initial;
        yields[i] = carried->next;
        types[i] = ir_type(carried->initial);
    }
    IrBuilder end = ir_at_end(eval_builder(ev), loop->body);
    ir_emit_effect(&end, OP_YIELD, count, yields);
    spec.operands = operands;
    spec.types = types;
    spec.result_count = count;
    MlirOperation op = ir_create(eval_builder(ev), &spec);
    for (int i = 0; i < count; i++)
        loop->carried.items[first + i].tensor->handle = ir_result(op, i);
    return op;
}

/* Names that the body was the first to set are gone after it. */
static void go_on_after(Evaluator *ev, Loop *loop) {
    Conflict conflict = {.span = ev->span};
    Value gone = {VALUE_UNAVAILABLE, .conflict = arena_copy(ev->arena, &conflict, sizeof conflict)};
    for (int slot = 0; slot < ev->frame->routine->locals.count; slot++)
        if (!loop->variables[slot].value && loop->facts->stores[slot] != STORE_NONE)
            loop->variables[slot].value = value_new(ev, gone);
    Flow flow = loop->flow;
    ev->frame->flow = (Flow){flow.ways | WAY_CONTINUE, flow.way, NULL, loop->variables, flow.result};
    flow_resume(ev, WAY_CONTINUE | WAY_BREAK);
}

static bool leaves_early(const Loop *loop) {
    return loop->flow.ways != WAY_CONTINUE;
}

/* Carries the way that the body took, and what it returned. */
static void carry_exits(Evaluator *ev, Loop *loop) {
    const Value *way = flow_way(ev, &loop->flow);
    loop->flow.way = carry(ev, loop, tensor_from(ev, value_int(ev, WAY_CONTINUE)), false);
    pass_on(ev, loop, loop->flow.way, way);
    if (loop->flow.result)
        loop->flow.result = carry(ev, loop, loop->flow.result, true);
}

/* Steps the count of a `for` loop by hand, and returns whether a pass is left. */
static const Value *carry_count(Evaluator *ev, Loop *loop) {
    const Counter *counter = loop->counter;
    const Value *count = loop->carried.items[0].tensor;
    const Value *goes_on =
        carry(ev, loop, tensor_binary(ev, AST_OP_LESS, counter->lower, counter->upper), false);
    MlirBlock outer = eval_enter_block(ev, loop->body);
    pass_on(ev, loop, count, tensor_binary(ev, AST_OP_ADD, count, counter->step));
    IrBuilder *b = eval_builder(ev);
    MlirValue left = ir_binary(b, OP_SUBI, counter->upper->handle, count->handle);
    carried_as(loop, goes_on->handle)->next = ir_cmpi(b, CMP_UGT, left, counter->step->handle);
    eval_leave_block(ev, outer);
    return goes_on;
}

/* A `while` loop's own test is not evaluated once the body has left. */
static const Value *evaluate_test(Evaluator *ev, const Loop *loop, const Value *count_goes_on) {
    static const Ast never = {.kind = AST_FALSE};
    ev->frame->flow = (Flow){WAY_ON, .variables = flow_copy_variables(ev, loop->variables)};
    if (!leaves_early(loop))
        return tensor_from(ev, flow_condition(ev, loop->node->branch.test));
    const Value *stays = tensor_binary(ev, AST_OP_EQUAL, loop->flow.way, value_int(ev, WAY_CONTINUE));
    if (count_goes_on || !stays)
        return tensor_binary(ev, AST_OP_AND, stays, count_goes_on);
    return flow_choose(ev, stays, flow_condition, loop->node->branch.test, &never);
}

static void emit_while(Evaluator *ev, Loop *loop) {
    if (leaves_early(loop))
        carry_exits(ev, loop);
    const Value *count_goes_on = loop->counter && !ev->failed ? carry_count(ev, loop) : NULL;
    drop_invariants(ev, loop, 0);

    MlirBlock test = ir_new_block(eval_builder(ev), 0, NULL), outer = eval_enter_block(ev, test);
    MlirValue *operands = ARENA_NEW(ev->arena, MlirValue, 1 + loop->carried.count);
    for (int i = 0; i < loop->carried.count; i++) {
        Carried *carried = &loop->carried.items[i];
        operands[1 + i] = mlirBlockAddArgument(test, ir_type(carried->initial), ev->builder.location);
        carried->tensor->handle = operands[1 + i];
    }
    const Value *condition = ev->failed ? NULL : evaluate_test(ev, loop, count_goes_on);
    if (condition) {
        operands[0] = condition->handle;
        ir_emit_effect(eval_builder(ev), OP_CONDITION, 1 + loop->carried.count, operands);
    }
    eval_leave_block(ev, outer);
    if (!condition) {
        ir_discard_block(test);
        ir_discard_block(loop->body);
        return;
    }
    emit_loop(ev, loop, (OpSpec){OP_WHILE, .blocks = (MlirBlock[]){test, loop->body}, .block_count = 2}, 0);
    go_on_after(ev, loop);
}

static void emit_for(Evaluator *ev, Loop *loop, const Value *options) {
    const Counter *counter = loop->counter;
    drop_invariants(ev, loop, 1);
    MlirValue bounds[] = {counter->lower->handle, counter->upper->handle, counter->step->handle};
    MlirOperation op =
        emit_loop(ev, loop, (OpSpec){OP_FOR, bounds, 3, .blocks = &loop->body, .block_count = 1}, 1);
    for (int i = 0; i < options->count; i += 2)
        ir_set_int_attr(op, options->items[i]->string, (int64_t)options->items[i + 1]->integer);
    go_on_after(ev, loop);
}

/* One pass of a loop that runs at compile time, for the paths that are still in the loop. */
static void unroll_pass(Evaluator *ev, const Ast *node, const Value *item) {
    int mark = ev->guards.count;
    flow_resume(ev, WAY_CONTINUE);
    if (node->kind == AST_FOR) {
        eval_assign(ev, node->loop.target, item);
        evaluate_body(ev, node->loop.body);
    } else if (flow_condition(ev, node->branch.test) == value_bool(true)) {
        evaluate_body(ev, node->branch.body);
    } else {
        flow_leave(ev, WAY_BREAK);
    }
    flow_close_guards(ev, mark);
}

/* A `while` loop has no items. */
static void unroll(Evaluator *ev, const Ast *node, const Value *items) {
    Span outer = ev->unrolling;
    if (!outer.source && !ev->frame->routine->in_library)
        ev->unrolling = ev->span;
    flow_leave(ev, WAY_CONTINUE);
    for (int i = 0; (!items || i < items->count) && ev->frame->flow.ways & WAY_CONTINUE && eval_spend(ev, 1);
         i++)
        unroll_pass(ev, node, items ? items->items[i] : NULL);
    flow_resume(ev, WAY_CONTINUE | WAY_BREAK);
    ev->unrolling = outer;
}

static bool check_no_else(Evaluator *ev, AstList otherwise) {
    if (otherwise.count)
        eval_fail_at(ev, otherwise.items[0]->span, "a loop in a kernel cannot have an `else`");
    return !ev->failed;
}

void flow_for(Evaluator *ev, const Ast *node) {
    const Value *iterable = eval_expression(ev, node->loop.iterable);
    if (!iterable || !check_no_else(ev, node->loop.otherwise))
        return;
    eval_point_at(ev, node->loop.iterable->span);
    if (iterable->kind != VALUE_RANGE || iterable->items[RANGE_IS_STATIC]->integer || ev->frame->is_python) {
        const Value *items = eval_iterate(ev, iterable);
        if (items)
            unroll(ev, node, items);
        return;
    }
    if (node->loop.target->kind != AST_NAME) {
        eval_fail_at(ev, node->loop.target->span, "a range gives one number at a time, which needs one name");
        return;
    }
    Counter counter;
    Loop loop = {node, .counter = &counter,
                 .variable_slot = eval_slot(ev->frame->routine, node->loop.target->name)};
    if (!range_counter(ev, iterable, &counter) || !build_body(ev, &loop))
        return;
    if (leaves_early(&loop))
        emit_while(ev, &loop);
    else
        emit_for(ev, &loop, iterable->items[RANGE_OPTIONS]);
}

void flow_while(Evaluator *ev, const Ast *node) {
    if (!check_no_else(ev, node->branch.otherwise))
        return;
    Loop loop = {node, .variable_slot = -1};
    if (ev->frame->is_python)
        unroll(ev, node, NULL);
    else if (build_body(ev, &loop))
        emit_while(ev, &loop);
}
