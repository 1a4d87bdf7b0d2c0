/* Marks what effects depend on, through control flow too, and sweeps away the rest. */
#include "ir/rewrite.h"
#include "ir/simplify.h"

typedef struct Marker {
    Ir *ir;
    Arena *scratch;
    Table live; /* ops, and the values that control flow passes on */
    ValueList values;
    OpList ops; /* these two are marked, and what they need is not yet */
} Marker;

static bool is_live(const Marker *m, const void *value_or_op) {
    return table_get(&m->live, value_or_op);
}

/* An op's address can equal that of one of its results, so ops are keyed one byte on. */
static const void *op_key(MlirOperation op) {
    return (const char *)op.ptr + 1;
}

static void mark_op(Marker *m, MlirOperation op) {
    if (op.ptr && !table_set(&m->live, op_key(op), op.ptr))
        VEC_PUSH(m->scratch, &m->ops, op);
}

static void mark_value(Marker *m, MlirValue value) {
    MlirOperation op = ir_definer(value);
    if (op.ptr && !ir_region_count(op))
        mark_op(m, op);
    else if (!table_set(&m->live, value.ptr, value.ptr))
        VEC_PUSH(m->scratch, &m->values, value);
}

static void follow_op(Marker *m, MlirOperation op) {
    MlirValue targets[2];
    for (int i = 0; i < ir_operand_count(op); i++)
        if (!ir_flow_targets((Use){op, i}, targets))
            mark_value(m, ir_operand(op, i));
    for (int region = 0; region < ir_region_count(op); region++)
        mark_op(m, ir_terminator(op, region));
    mark_op(m, ir_parent(op));
}

static void follow_value(Marker *m, MlirValue value) {
    mark_op(m, ir_owner(value));
    Use sources[2];
    MlirValue twins[2];
    for (int i = ir_flow_sources(value, sources) - 1; i >= 0; i--) {
        mark_value(m, ir_operand(sources[i].op, sources[i].index));
        for (int j = ir_flow_targets(sources[i], twins) - 1; j >= 0; j--)
            mark_value(m, twins[j]);
    }
}

static ValueList live_operands(const Marker *m, MlirOperation op) {
    ValueList kept = {0};
    MlirValue targets[2];
    for (int i = 0; i < ir_operand_count(op); i++)
        if (!ir_flow_targets((Use){op, i}, targets) || is_live(m, targets[0].ptr))
            VEC_PUSH(m->scratch, &kept, ir_operand(op, i));
    return kept;
}

static void sweep_block(Marker *m, MlirBlock block);

static void sweep_control_flow(Marker *m, MlirOperation op) {
    ValueList operands = live_operands(m, op);
    for (int region = 0; region < ir_region_count(op); region++) {
        ValueList kept = live_operands(m, ir_terminator(op, region));
        mlirOperationSetOperands(ir_terminator(op, region), kept.count, kept.items);
    }
    for (int region = 0; region < ir_region_count(op); region++) {
        MlirBlock body = ir_body(op, region);
        sweep_block(m, body);
        for (int i = ir_argument_count(body) - 1; i >= (ir_opcode(op) == OP_FOR); i--)
            if (!is_live(m, ir_argument(body, i).ptr))
                mlirBlockEraseArgument(body, i);
    }
    MlirType *types = ARENA_NEW(m->scratch, MlirType, ir_result_count(op));
    int *sources = ARENA_NEW(m->scratch, int, ir_result_count(op)), count = 0;
    for (int i = 0; i < ir_result_count(op); i++) {
        types[count] = ir_type(ir_result(op, i));
        sources[count] = i;
        count += is_live(m, ir_result(op, i).ptr);
    }
    if (count < ir_result_count(op) || operands.count < ir_operand_count(op))
        ir_rebuild(m->ir, op, &operands, count, types, sources);
}

/* Backwards, so that users go before what they use. */
static void sweep_block(Marker *m, MlirBlock block) {
    OpList ops = {0};
    IR_EACH_OP(op, block)
        VEC_PUSH(m->scratch, &ops, op);
    for (int i = ops.count - 1; i >= 0; i--) {
        MlirOperation op = ops.items[i];
        if (!is_live(m, op_key(op)))
            mlirOperationDestroy(op);
        else if (ir_is_loop(op) || ir_opcode(op) == OP_IF)
            sweep_control_flow(m, op);
        else
            for (int region = 0; region < ir_region_count(op); region++)
                sweep_block(m, ir_body(op, region));
    }
}

void ir_remove_effects(Ir *ir, bool (*matters)(MlirOperation op)) {
    Arena scratch;
    arena_initialize(&scratch);
    Marker m = {ir, &scratch, .live.arena = &scratch};
    mark_op(&m, ir->kernel);
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        /* A while loop may be there to wait. */
        bool acts = ir_has_trait(*op, TRAIT_WRITES | TRAIT_ACTS) || ir_opcode(*op) == OP_WHILE;
        if (acts && (!matters || matters(*op)))
            mark_op(&m, *op);
    }
    while (m.ops.count || m.values.count) {
        if (m.ops.count)
            follow_op(&m, m.ops.items[--m.ops.count]);
        else
            follow_value(&m, m.values.items[--m.values.count]);
    }
    sweep_block(&m, ir_body(ir->kernel, 0));
    arena_deinitialize(&scratch);
}

void ir_remove_dead_code(Ir *ir) {
    ir_remove_effects(ir, NULL);
}
