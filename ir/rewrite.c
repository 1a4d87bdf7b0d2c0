#include "ir/rewrite.h"

#include <assert.h>

static void collect_into(Ir *ir, MlirOperation root, Opcode opcode, OpList *list) {
    for (int region = 0; region < ir_region_count(root); region++) {
        IR_EACH_OP(op, ir_body(root, region)) {
            if (opcode == OP_NONE || ir_opcode(op) == opcode)
                VEC_PUSH(ir->arena, list, op);
            collect_into(ir, op, opcode, list);
        }
    }
}

OpList ir_collect(Ir *ir, MlirOperation root, Opcode opcode) {
    OpList list = {0};
    collect_into(ir, root, opcode, &list);
    return list;
}

static bool contains(MlirOperation root, Opcode opcode, unsigned traits) {
    if (ir_opcode(root) == opcode || ir_has_trait(root, traits))
        return true;
    for (int region = 0; region < ir_region_count(root); region++)
        IR_EACH_OP(op, ir_body(root, region))
            if (contains(op, opcode, traits))
                return true;
    return false;
}

static void collect_values(Arena *arena, MlirOperation op, ValueList *values) {
    for (int i = 0; i < ir_result_count(op); i++)
        VEC_PUSH(arena, values, ir_result(op, i));
    for (int region = 0; region < ir_region_count(op); region++) {
        for (int i = 0; i < ir_argument_count(ir_body(op, region)); i++)
            VEC_PUSH(arena, values, ir_argument(ir_body(op, region), i));
        IR_EACH_OP(inner, ir_body(op, region))
            collect_values(arena, inner, values);
    }
}

ValueList ir_collect_values(Ir *ir) {
    ValueList values = {0};
    collect_values(ir->arena, ir->kernel, &values);
    return values;
}

bool ir_contains_trait(MlirOperation op, unsigned traits) {
    return contains(op, OP_NONE, traits);
}

bool ir_contains(MlirOperation op, Opcode opcode) {
    return contains(op, opcode, 0);
}

MlirOperation ir_terminator(MlirOperation op, int region) {
    MlirBlock block = ir_body(op, region);
    MlirOperation last = mlirBlockGetTerminator(block);
    /* MLIR does not know that tt.yield is one. */
    if (!last.ptr)
        IR_EACH_OP(inner, block)
            last = inner;
    return last;
}

ValueList ir_operands(Ir *ir, MlirOperation op) {
    ValueList list = {0};
    for (int i = 0; i < ir_operand_count(op); i++)
        VEC_PUSH(ir->arena, &list, ir_operand(op, i));
    return list;
}

MlirOperation ir_owner(MlirValue value) {
    return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value)
                                       : mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
}

int ir_position(MlirValue value) {
    return (int)(mlirValueIsAOpResult(value) ? mlirOpResultGetResultNumber(value)
                                             : mlirBlockArgumentGetArgNumber(value));
}

bool ir_is_inside(MlirOperation op, MlirOperation outer) {
    while (op.ptr && op.ptr != outer.ptr)
        op = ir_parent(op);
    return op.ptr;
}

bool ir_defined_inside(MlirValue value, MlirOperation op) {
    return ir_definer(value).ptr != op.ptr && ir_is_inside(ir_owner(value), op);
}

MlirOperation ir_ancestor_in(MlirOperation op, MlirBlock block) {
    while (op.ptr && mlirOperationGetBlock(op).ptr != block.ptr)
        op = ir_parent(op);
    return op;
}

bool ir_dominates(MlirOperation earlier, MlirOperation op) {
    return ir_ancestor_in(op, mlirOperationGetBlock(earlier)).ptr;
}

bool ir_is_loop(MlirOperation op) {
    return ir_opcode(op) == OP_FOR || ir_opcode(op) == OP_WHILE;
}

bool ir_is_innermost(MlirOperation loop) {
    for (int region = 0; region < ir_region_count(loop); region++)
        IR_EACH_OP(op, ir_body(loop, region))
            if (ir_is_loop(op) || !ir_is_innermost(op))
                return false;
    return true;
}

MlirOperation ir_enclosing_loop(MlirOperation op) {
    do
        op = ir_parent(op);
    while (op.ptr && !ir_is_loop(op));
    return op;
}

int ir_loop_depth(MlirOperation op) {
    int depth = 0;
    while ((op = ir_enclosing_loop(op)).ptr)
        depth++;
    return depth;
}

bool ir_is_unused(MlirValue value) {
    return mlirOpOperandIsNull(mlirValueGetFirstUse(value));
}

MlirOperation ir_only_user(MlirValue value) {
    MlirOpOperand use = mlirValueGetFirstUse(value);
    bool single = !mlirOpOperandIsNull(use) && mlirOpOperandIsNull(mlirOpOperandGetNextUse(use));
    return single ? mlirOpOperandGetOwner(use) : NO_OP;
}

int ir_flow_targets(Use use, MlirValue out_targets[2]) {
    Opcode opcode = ir_opcode(use.op);
    MlirOperation holder = opcode == OP_YIELD || opcode == OP_CONDITION ? ir_parent(use.op) : use.op;
    int index = use.index - (opcode == OP_FOR ? FOR_BOUNDS : opcode == OP_CONDITION);
    if (index < 0 || (opcode != OP_YIELD && opcode != OP_CONDITION && !ir_is_loop(use.op)))
        return 0;
    if (ir_opcode(holder) == OP_WHILE && opcode != OP_CONDITION) {
        out_targets[0] = ir_argument(ir_body(holder, 0), index);
        return 1;
    }
    out_targets[0] = ir_result(holder, index);
    if (!ir_is_loop(holder))
        return 1;
    out_targets[1] = opcode == OP_CONDITION ? ir_argument(ir_body(holder, 1), index)
                                            : ir_argument(ir_body(holder, 0), index + 1);
    return 2;
}

int ir_flow_sources(MlirValue value, Use out_sources[2]) {
    MlirOperation op = ir_owner(value);
    int index = ir_position(value);
    bool is_argument = mlirValueIsABlockArgument(value);
    switch (ir_opcode(op)) {
    case OP_IF:
        out_sources[0] = (Use){ir_terminator(op, 0), index};
        out_sources[1] = (Use){ir_terminator(op, 1), index};
        return 2;
    case OP_FOR:
        index -= is_argument;
        out_sources[0] = (Use){op, FOR_BOUNDS + index};
        out_sources[1] = (Use){ir_terminator(op, 0), index};
        return index < 0 ? 0 : 2;
    case OP_WHILE:
        if (!is_argument || mlirBlockArgumentGetOwner(value).ptr == ir_body(op, 1).ptr) {
            out_sources[0] = (Use){ir_terminator(op, 0), index + 1};
            return 1;
        }
        out_sources[0] = (Use){op, index};
        out_sources[1] = (Use){ir_terminator(op, 1), index};
        return 2;
    default: return 0;
    }
}

MlirValue ir_first_value(MlirValue argument) {
    int position = ir_position(argument);
    return ir_operand(ir_owner(argument), position ? FOR_BOUNDS + position - 1 : 0);
}

MlirValue ir_next_value(MlirValue carried) {
    return ir_operand(ir_terminator(ir_owner(carried), 0), ir_position(carried) - 1);
}

MlirValue ir_mapped(const Table *map, MlirValue value) {
    const void *found = table_get(map, value.ptr);
    return found ? (MlirValue){found} : value;
}

void ir_map(Table *map, MlirValue from, MlirValue to) {
    table_set(map, from.ptr, to.ptr);
}

static void map_operands(MlirOperation op, const Table *map) {
    for (int i = 0; i < ir_operand_count(op); i++)
        mlirOperationSetOperand(op, i, ir_mapped(map, ir_operand(op, i)));
    for (int region = 0; region < ir_region_count(op); region++)
        IR_EACH_OP(inner, ir_body(op, region))
            map_operands(inner, map);
}

MlirOperation ir_clone(IrBuilder *b, MlirOperation op, Table *map) {
    MlirOperation copy = mlirOperationClone(op);
    mlirBlockInsertOwnedOperationBefore(b->block, b->before, copy);
    map_operands(copy, map);
    for (int i = 0; i < ir_result_count(op); i++)
        ir_map(map, ir_result(op, i), ir_result(copy, i));
    return copy;
}

MlirOperation ir_rebuild(Ir *ir, MlirOperation op, const ValueList *operands, int result_count,
                         const MlirType *types, const int *sources) {
    MlirBlock blocks[2];
    int block_count = ir_region_count(op);
    assert(block_count <= COUNT_OF(blocks));
    for (int region = 0; region < block_count; region++) {
        blocks[region] = ir_body(op, region);
        mlirBlockDetach(blocks[region]);
    }
    IrBuilder b = ir_before(ir, op);
    MlirOperation rebuilt = ir_create(&b, &(OpSpec){ir_opcode(op), operands->items, operands->count, types,
                                                    result_count, blocks, block_count});
    ir_copy_attrs(rebuilt, op);
    for (int i = 0; i < result_count; i++)
        if (sources[i] >= 0)
            mlirValueReplaceAllUsesOfWith(ir_result(op, sources[i]), ir_result(rebuilt, i));
    mlirOperationDestroy(op);
    return rebuilt;
}

void ir_append_operand(Ir *ir, MlirOperation op, MlirValue value) {
    ValueList operands = ir_operands(ir, op);
    VEC_PUSH(ir->arena, &operands, value);
    mlirOperationSetOperands(op, operands.count, operands.items);
}

MlirOperation ir_add_carried(Ir *ir, MlirOperation loop, MlirValue initial) {
    int count = ir_result_count(loop);
    MlirType *types = ARENA_NEW(ir->arena, MlirType, count + 1);
    int *sources = ARENA_NEW(ir->arena, int, count + 1);
    for (int i = 0; i <= count; i++) {
        types[i] = ir_type(i < count ? ir_result(loop, i) : initial);
        sources[i] = i < count ? i : -1;
    }
    MlirValue carried =
        mlirBlockAddArgument(ir_body(loop, 0), ir_type(initial), mlirOperationGetLocation(loop));
    ir_append_operand(ir, ir_terminator(loop, 0), carried);
    ValueList operands = ir_operands(ir, loop);
    VEC_PUSH(ir->arena, &operands, initial);
    return ir_rebuild(ir, loop, &operands, count + 1, types, sources);
}

void ir_replace(MlirOperation op, MlirValue value) {
    mlirValueReplaceAllUsesOfWith(ir_result(op, 0), value);
    mlirOperationDestroy(op);
}

void ir_move(MlirOperation op, const IrBuilder *to) {
    mlirOperationRemoveFromParent(op);
    mlirBlockInsertOwnedOperationBefore(to->block, to->before, op);
}

Slice ir_slice(Ir *ir, MlirBlock block) {
    return (Slice){ir, block, .members.arena = ir->arena};
}

bool ir_slice_has(const Slice *slice, const void *op_or_argument) {
    return table_get(&slice->members, op_or_argument);
}

static void push_operands(Ir *ir, MlirOperation op, ValueList *pending) {
    for (int i = 0; i < ir_operand_count(op); i++)
        VEC_PUSH(ir->arena, pending, ir_operand(op, i));
    for (int region = 0; region < ir_region_count(op); region++)
        IR_EACH_OP(inner, ir_body(op, region))
            push_operands(ir, inner, pending);
}

static void grow_slice(Slice *slice, ValueList *pending) {
    while (pending->count) {
        MlirValue value = pending->items[--pending->count];
        MlirOperation op = ir_definer(value);
        MlirBlock home = op.ptr ? mlirOperationGetBlock(op) : mlirBlockArgumentGetOwner(value);
        const void *member = op.ptr ? op.ptr : value.ptr;
        if (home.ptr != slice->block.ptr || ir_slice_has(slice, member))
            continue;
        table_set(&slice->members, member, member);
        if (op.ptr)
            push_operands(slice->ir, op, pending);
        else if (slice->spans_passes && ir_position(value))
            VEC_PUSH(slice->ir->arena, pending, ir_next_value(value));
    }
}

void ir_slice_add(Slice *slice, MlirValue value) {
    ValueList pending = {0};
    VEC_PUSH(slice->ir->arena, &pending, value);
    grow_slice(slice, &pending);
}

void ir_slice_add_op(Slice *slice, MlirOperation op) {
    ValueList pending = {0};
    table_set(&slice->members, op.ptr, op.ptr);
    push_operands(slice->ir, op, &pending);
    grow_slice(slice, &pending);
}
