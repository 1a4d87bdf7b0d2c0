/* Block IR to steps. Structured control flow becomes jumps, and each value gets a slot of the frame, which is
 * used again after the value's last use. */
#include "runtime/check/counters.h"
#include "runtime/check/steps.h"
#include "runtime/sim/budget.h"

#include <assert.h>

typedef VEC(Slot) Slots;

typedef struct Translator {
    CheckedKernel *code;
    Arena *arena;
    Table slots;      /* value -> its Slot */
    Table last_users; /* value -> the last op of its own block that uses it, or has a region that does */
    Table dying;      /* op -> a ValueList of those */
    Table spare;      /* count -> Slots */
    Table counters;   /* `while` loop -> its Counter, if it has one */
    Table *captured;  /* in a routine of many lanes: value from outside -> the Slot of its copies */
} Translator;

/* ---- Slots ---- */

static Slot fresh_slot(Translator *t, int count) {
    Slot slot = {t->code->frame_elements, count};
    t->code->frame_elements += count;
    return slot;
}

static Slots *spare_slots(Translator *t, int count) {
    Slots *spare = table_find(&t->spare, &count, sizeof count);
    if (!spare)
        table_insert(&t->spare, &count, sizeof count, spare = ARENA_NEW(t->arena, Slots, 1));
    return spare;
}

static Slot take_slot(Translator *t, int count) {
    Slots *spare = spare_slots(t, count);
    return spare->count ? spare->items[--spare->count] : fresh_slot(t, count);
}

static void give_back(Translator *t, Slot slot) {
    Slots *spare = spare_slots(t, slot.count);
    VEC_PUSH(t->arena, spare, slot);
}

static int element_count(MlirValue value) {
    Shape shape = ir_shape(value);
    return (int)shape_elements(&shape);
}

static Slot assign_slot(Translator *t, MlirValue value, Slot slot) {
    table_set(&t->slots, value.ptr, arena_copy(t->arena, &slot, sizeof slot));
    return slot;
}

static Slot define(Translator *t, MlirValue value) {
    return assign_slot(t, value, take_slot(t, t->captured ? ROUTINE_LANES : element_count(value)));
}

static Slot slot_of(const Translator *t, MlirValue value) {
    const Slot *copies = t->captured ? table_get(t->captured, value.ptr) : NULL;
    return copies ? *copies : *(const Slot *)table_get(&t->slots, value.ptr);
}

static void note_use(Translator *t, MlirValue value, MlirOperation user) {
    MlirOperation definer = ir_definer(value);
    if (!definer.ptr)
        return;
    while (mlirOperationGetBlock(user).ptr != mlirOperationGetBlock(definer).ptr)
        user = ir_parent(user);
    table_set(&t->last_users, value.ptr, user.ptr);
}

static void find_last_uses(Translator *t) {
    OpList ops = ir_collect(&t->code->ir, t->code->ir.kernel, OP_NONE);
    VEC_EACH(op, &ops)
        for (int i = 0; i < ir_operand_count(*op); i++)
            note_use(t, ir_operand(*op, i), *op);
    VEC_EACH(op, &ops) {
        for (int i = 0; i < ir_result_count(*op); i++) {
            const void *user = table_get(&t->last_users, ir_result(*op, i).ptr),
                       *last = user ? user : op->ptr;
            ValueList *dying = table_get(&t->dying, last);
            if (!dying)
                table_set(&t->dying, last, dying = ARENA_NEW(t->arena, ValueList, 1));
            VEC_PUSH(t->arena, dying, ir_result(*op, i));
        }
    }
}

static void retire(Translator *t, MlirOperation op) {
    const ValueList *dying = table_get(&t->dying, op.ptr);
    for (int i = 0; dying && i < dying->count; i++)
        give_back(t, slot_of(t, dying->items[i]));
}

/* ---- Steps ---- */

static int here(const Translator *t) {
    return t->code->steps.count;
}

static Step *step_at(const Translator *t, int number) {
    return &t->code->steps.items[number];
}

static int append(Translator *t, Step step) {
    step.number = here(t);
    step.inputs = arena_copy(t->arena, step.inputs, step.input_count * sizeof(Slot));
    step.outputs = arena_copy(t->arena, step.outputs, step.output_count * sizeof(Slot));
    VEC_PUSH(t->arena, &t->code->steps, step);
    return step.number;
}

static void append_move(Translator *t, Action *action, MlirOperation op, Slot to, Slot from) {
    append(t, (Step){action, op, .count = t->captured ? 0 : to.count, .inputs = &from, .outputs = &to,
                     .input_count = 1, .output_count = 1});
}

static int append_jump(Translator *t, Action *action, MlirOperation op, int target, const Slot *inputs,
                       int input_count) {
    return append(
        t, (Step){action, op, .count = 1, .inputs = inputs, .input_count = input_count, .target = target});
}

/* The op's step, with slots for its results but no action yet. */
static Step *append_op(Translator *t, MlirOperation op) {
    int input_count = ir_operand_count(op), output_count = ir_result_count(op);
    Slot inputs[input_count + 1], outputs[output_count + 1];
    for (int i = 0; i < input_count; i++)
        inputs[i] = slot_of(t, ir_operand(op, i));
    for (int i = 0; i < output_count; i++)
        outputs[i] = define(t, ir_result(op, i));
    int count = t->captured ? 0 : output_count ? outputs[0].count : input_count ? inputs[0].count : 1;
    Step step = {.op = op,
                 .count = count,
                 .inputs = inputs,
                 .outputs = outputs,
                 .input_count = input_count,
                 .output_count = output_count,
                 .state = ir_has_trait(op, TRAIT_READS | TRAIT_WRITES) ? fresh_slot(t, 1) : (Slot){0}};
    return step_at(t, append(t, step));
}

/* ---- Control flow ---- */

/* Leaves the terminator to the caller, who then retires it. */
static MlirOperation translate_block(Translator *t, MlirBlock block);

/* Passes the op's operands from `first` on into `targets`. The block's own arguments may be among both. */
static void pass_operands(Translator *t, MlirOperation op, int first, const Slot *targets,
                          const bool *matters) {
    int count = ir_operand_count(op) - first;
    Slot sources[count + 1];
    bool is_held[count + 1];
    for (int i = 0; i < count; i++) {
        Slot source = sources[i] = slot_of(t, ir_operand(op, first + i));
        is_held[i] = false;
        for (int j = 0; j < i; j++)
            is_held[i] |= targets[j].offset == source.offset;
        if (is_held[i])
            append_move(t, check_copy, op, sources[i] = take_slot(t, source.count), source);
    }
    for (int i = 0; i < count; i++)
        if (targets[i].offset != sources[i].offset)
            append_move(t, matters && matters[i] ? check_carry : check_copy, op, targets[i], sources[i]);
    for (int i = 0; i < count; i++)
        if (is_held[i])
            give_back(t, sources[i]);
}

static void translate_and_yield(Translator *t, MlirBlock block, const Slot *targets, const bool *matters) {
    MlirOperation yield = translate_block(t, block);
    pass_operands(t, yield, 0, targets, matters);
    retire(t, yield);
}

/* The arguments of `block` from `first` on share the results' slots. */
static Slot *define_results(Translator *t, MlirOperation op, MlirBlock block, int first) {
    Slot *slots = ARENA_NEW(t->arena, Slot, ir_result_count(op));
    for (int i = 0; i < ir_result_count(op); i++) {
        slots[i] = define(t, ir_result(op, i));
        if (block.ptr)
            assign_slot(t, ir_argument(block, first + i), slots[i]);
    }
    return slots;
}

static Slot *define_arguments(Translator *t, MlirBlock block) {
    Slot *slots = ARENA_NEW(t->arena, Slot, ir_argument_count(block));
    for (int i = 0; i < ir_argument_count(block); i++)
        slots[i] = define(t, ir_argument(block, i));
    return slots;
}

static void translate_if(Translator *t, MlirOperation op) {
    Slot condition = slot_of(t, ir_operand(op, 0)), *results = define_results(t, op, (MlirBlock){0}, 0);
    int to_else = append_jump(t, check_jump_unless, op, 0, &condition, 1);
    translate_and_yield(t, ir_body(op, 0), results, NULL);
    int to_end = append_jump(t, check_jump, op, 0, NULL, 0);
    step_at(t, to_else)->target = here(t);
    translate_and_yield(t, ir_body(op, 1), results, NULL);
    step_at(t, to_end)->target = here(t);
}

static LoopFacts *describe_loop(Translator *t, MlirOperation loop) {
    LoopFacts *facts = ARENA_NEW(t->arena, LoopFacts, 1);
    facts->depth = ir_loop_depth(loop) < BUDGET_LOOP_DEPTH ? ir_loop_depth(loop) + 1 : 0;
    return facts;
}

static void translate_for(Translator *t, MlirOperation op) {
    MlirBlock body = ir_body(op, 0);
    Slot range[] = {define(t, ir_argument(body, 0)), slot_of(t, ir_operand(op, 1)),
                    slot_of(t, ir_operand(op, 2))};
    const Slot *carried = define_results(t, op, body, 1);
    append_move(t, check_copy, op, range[0], slot_of(t, ir_operand(op, 0)));
    pass_operands(t, op, COUNT_OF(range), carried, NULL);
    int enter = append_jump(t, check_enter_for, op, 0, range, COUNT_OF(range));
    translate_and_yield(t, body, carried, NULL);
    int repeat = append_jump(t, check_repeat_for, op, enter + 1, range, COUNT_OF(range));
    LoopFacts *facts = describe_loop(t, op);
    facts->bits = scalar_bits(ir_scalar(ir_operand(op, 0)));
    step_at(t, enter)->data = step_at(t, repeat)->data = facts;
    step_at(t, enter)->target = here(t);
}

static Slice slice_of_writes(Ir *ir, MlirBlock block) {
    Slice slice = ir_slice(ir, block);
    IR_EACH_OP(op, block)
        if (ir_contains_trait(op, TRAIT_WRITES))
            ir_slice_add_op(&slice, op);
    return slice;
}

/* Which carried values have a say in whether a `while` loop ends, or in what it writes. */
static bool *find_deciders(Translator *t, MlirOperation loop) {
    MlirBlock head = ir_body(loop, 0), body = ir_body(loop, 1);
    Slice before = slice_of_writes(&t->code->ir, head), after = slice_of_writes(&t->code->ir, body);
    ir_slice_add(&before, ir_operand(ir_terminator(loop, 0), 0));
    bool *matters = ARENA_NEW(t->arena, bool, ir_argument_count(head));
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = 0; i < ir_argument_count(body); i++)
            if (ir_slice_has(&after, ir_argument(body, i).ptr))
                ir_slice_add(&before, ir_operand(ir_terminator(loop, 0), 1 + i));
        for (int i = 0; i < ir_argument_count(head); i++) {
            if (!matters[i] && ir_slice_has(&before, ir_argument(head, i).ptr)) {
                ir_slice_add(&after, ir_operand(ir_terminator(loop, 1), i));
                matters[i] = grew = true;
            }
        }
    }
    return matters;
}

static const LoopFacts *enter_while(Translator *t, MlirOperation loop) {
    const Counter *counter = table_get(&t->counters, loop.ptr);
    LoopFacts *facts = describe_loop(t, loop);
    Slot inputs[COUNT_OF(counter->values)];
    int count = counter ? counter->value_count : 0;
    for (int i = 0; i < count; i++)
        inputs[i] = slot_of(t, counter->values[i]);
    if (counter)
        *facts = (LoopFacts){facts->depth, scalar_bits(ir_scalar(counter->values[0])), counter->predicate,
                             counter->side, counter->counts_down};
    step_at(t, append_jump(t, check_enter_while, loop, 0, inputs, count))->data = facts;
    return facts;
}

static void translate_while(Translator *t, MlirOperation op) {
    const Slot *carried = define_arguments(t, ir_body(op, 0)),
               *results = define_results(t, op, ir_body(op, 1), 0);
    pass_operands(t, op, 0, carried, NULL);
    const LoopFacts *facts = enter_while(t, op);
    int start = append(t, (Step){check_start_pass, op, .count = 1, .state = fresh_slot(t, 1)});
    MlirOperation test = translate_block(t, ir_body(op, 0));
    pass_operands(t, test, 1, results, NULL);
    Slot condition = slot_of(t, ir_operand(test, 0));
    int leave = append_jump(t, check_jump_unless, op, 0, &condition, 1);
    retire(t, test);
    translate_and_yield(t, ir_body(op, 1), carried, find_deciders(t, op));
    step_at(t, append_jump(t, check_end_pass, op, start, NULL, 0))->data = facts;
    step_at(t, leave)->target = here(t);
    for (int i = 0; i < ir_argument_count(ir_body(op, 0)); i++)
        give_back(t, carried[i]);
}

/* ---- Regions of scalars ---- */

static bool suits_many_lanes(MlirBlock block) {
    IR_EACH_OP(op, block) {
        bool is_scalar_map =
            ir_has_trait(op, TRAIT_ELEMENTWISE) && !ir_region_count(op) && !ir_is_block(ir_result(op, 0));
        if (!is_scalar_map && ir_opcode(op) != OP_CONSTANT && !ir_has_trait(op, TRAIT_TERMINATOR))
            return false;
    }
    return true;
}

static void capture_operands(Translator *t, MlirOperation op, MlirOperation owner) {
    for (int i = 0; i < ir_operand_count(op); i++) {
        MlirValue value = ir_operand(op, i);
        if (ir_defined_inside(value, owner) || table_get(t->captured, value.ptr))
            continue;
        Slot copies = fresh_slot(t, ROUTINE_LANES);
        append_move(t, check_splat, op, copies, slot_of(t, value));
        table_set(t->captured, value.ptr, arena_copy(t->arena, &copies, sizeof copies));
    }
}

/* The routine's steps follow the op's own, which jumps over them. */
static void translate_combination(Translator *t, MlirOperation op) {
    MlirBlock body = ir_body(op, 0);
    int number = append_op(t, op)->number;
    Table captured = {.arena = t->arena};
    t->captured = suits_many_lanes(body) ? &captured : NULL;
    Routine *routine = ARENA_NEW(t->arena, Routine, 1);
    *routine = (Routine){here(t),
                         0,
                         t->captured ? ROUTINE_LANES : 1,
                         define_arguments(t, body),
                         ARENA_NEW(t->arena, Slot, ir_result_count(op)),
                         ARENA_NEW(t->arena, Slot, ir_operand_count(op))};
    for (int i = 0; i < ir_operand_count(op); i++)
        routine->copies[i] = take_slot(t, element_count(ir_operand(op, i)));
    if (t->captured)
        IR_EACH_OP(inner, body)
            capture_operands(t, inner, op);
    MlirOperation yield = translate_block(t, body);
    for (int i = 0; i < ir_result_count(op); i++)
        routine->results[i] = slot_of(t, ir_operand(yield, i));
    retire(t, yield);
    for (int i = 0; i < ir_argument_count(body); i++)
        give_back(t, routine->arguments[i]);
    for (int i = 0; i < ir_operand_count(op); i++)
        give_back(t, routine->copies[i]);
    t->captured = NULL;
    routine->end = step_at(t, number)->target = here(t);
    check_prepare_combination(t->code, step_at(t, number), routine);
}

/* ---- Ops ---- */

static void translate_plain(Translator *t, MlirOperation op) {
    CheckedKernel *code = t->code;
    Step *step = append_op(t, op);
    if (check_prepare_block(code, step) || check_prepare_arithmetic(code, step) ||
        check_prepare_access(code, step) || check_prepare_promise(code, step))
        return;
    assert(ir_has_trait(op, TRAIT_ELEMENTWISE));
    check_prepare_foreign(code, step);
}

static MlirOperation translate_block(Translator *t, MlirBlock block) {
    IR_EACH_OP(op, block) {
        if (ir_has_trait(op, TRAIT_TERMINATOR))
            return op;
        switch (ir_opcode(op)) {
        case OP_IF: translate_if(t, op); break;
        case OP_FOR: translate_for(t, op); break;
        case OP_WHILE: translate_while(t, op); break;
        case OP_PRINT: t->code->prints = true; break;
        case OP_BARRIER: break;
        default: (ir_region_count(op) ? translate_combination : translate_plain)(t, op);
        }
        retire(t, op);
    }
    return NO_OP;
}

static void translate(CheckedKernel *code) {
    Table empty = {.arena = &code->arena};
    Translator t = {code, &code->arena, empty, empty, empty, empty, counters_find(&code->ir), NULL};
    MlirBlock body = ir_body(code->ir.kernel, 0);
    find_last_uses(&t);
    code->parameters = define_arguments(&t, body);
    translate_block(&t, body);
}

CheckedKernel *check_load(const tcc_kernel *kernel) {
    Arena arena;
    arena_initialize(&arena);
    CheckedKernel *code = ARENA_NEW(&arena, CheckedKernel, 1);
    *code = (CheckedKernel){.arena = arena, .kernel = kernel};
    code->diags.arena = code->helpers.arena = &code->arena;
    kernel_thaw(kernel, &code->diags, &code->ir);
    translate(code);
    return code;
}

void check_release(CheckedKernel *code) {
    if (!code)
        return;
    VEC_EACH(helper, &code->loaded_helpers)
        sim_release(*helper);
    ir_deinitialize(&code->ir);
    Arena arena = code->arena; /* the kernel lives inside it */
    arena_deinitialize(&arena);
}

bool check_kernel_prints(const CheckedKernel *code) {
    return code->prints;
}
