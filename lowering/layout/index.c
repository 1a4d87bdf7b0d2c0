#include "lowering/layout/index.h"

static int bits_from_axis(const Shape *shape, int first) {
    int count = 0;
    for (int axis = first; axis < shape->rank; axis++)
        count += log2_ceil(shape->extents[axis]);
    return count;
}

int index_bit_count(const Shape *shape) {
    return bits_from_axis(shape, 0);
}

Bits index_all_bits(const Shape *shape) {
    return (1U << index_bit_count(shape)) - 1;
}

Bits index_axis_bits(const Shape *shape, int axis) {
    return index_place(shape, axis, -1);
}

int index_axis_of(const Shape *shape, Bits bit) {
    int axis = shape->rank - 1;
    for (int end = 0; axis > 0; axis--) {
        end += log2_ceil(shape->extents[axis]);
        if (bit & ((1U << end) - 1))
            break;
    }
    return axis;
}

Bits index_place(const Shape *shape, int axis, int coordinate) {
    return (coordinate & ((1U << log2_ceil(shape->extents[axis])) - 1)) << bits_from_axis(shape, axis + 1);
}

int index_coordinate(const Shape *shape, Bits index, int axis) {
    return (int)((index & index_axis_bits(shape, axis)) >> bits_from_axis(shape, axis + 1));
}

bool index_is_valid(const Shape *shape, Bits index) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int bits = log2_ceil(shape->extents[axis]);
        if ((int)(index & ((1U << bits) - 1)) >= shape->extents[axis])
            return false;
        index >>= bits;
    }
    return true;
}

int index_weight(const Shape *shape, Bits bit) {
    int axis = index_axis_of(shape, bit), weight = index_coordinate(shape, bit, axis);
    while (++axis < shape->rank)
        weight *= shape->extents[axis];
    return weight;
}

static bool same_weights(const Shape *a, const Shape *b) {
    if (index_bit_count(a) != index_bit_count(b))
        return false;
    EACH_BIT(bit, index_all_bits(a))
        if (index_weight(a, bit) != index_weight(b, bit))
            return false;
    return true;
}

/* For each axis of the result, the operand's axis that it comes from, or -1. */
static bool source_axes(MlirOperation op, int rank, int *axes) {
    Opcode opcode = ir_opcode(op);
    int removed = opcode == OP_REDUCE ? (int)ir_int_attr(op, "axis") : rank;
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = axis + (axis >= removed);
    if (opcode == OP_JOIN)
        axes[rank - 1] = -1;
    if (opcode == OP_TRANS)
        ir_array_attr(op, "order", axes, IR_MAX_RANK);
    return opcode == OP_REDUCE || opcode == OP_JOIN || opcode == OP_SPLIT || opcode == OP_TRANS ||
           opcode == OP_BROADCAST;
}

bool index_source_map(MlirOperation op, Linear *out_map) {
    Shape from = ir_shape(ir_operand(op, 0)), to = ir_shape(ir_result(op, 0));
    int axes[IR_MAX_RANK];
    bool by_axis = source_axes(op, to.rank, axes);
    *out_map = (Linear){0};
    EACH_BIT(bit, index_all_bits(&to)) {
        int axis = by_axis ? index_axis_of(&to, bit) : 0;
        linear_push(out_map, !by_axis ? bit
                             : axes[axis] < 0
                                 ? 0
                                 : index_place(&from, axes[axis], index_coordinate(&to, bit, axis)));
    }
    return by_axis || ir_has_trait(op, TRAIT_ELEMENTWISE) ||
           (ir_opcode(op) == OP_RESHAPE && same_weights(&from, &to));
}

int view_source_axis(MlirOperation view, int axis) {
    Shape from = ir_shape(ir_operand(view, 0)), to = ir_shape(ir_result(view, 0));
    int order[IR_MAX_RANK];
    if (ir_opcode(view) == OP_TRANS) {
        ir_array_attr(view, "order", order, IR_MAX_RANK);
        return order[axis];
    }
    if (ir_opcode(view) == OP_BROADCAST)
        return from.extents[axis] == 1 ? AXIS_NEW : axis;
    int source = -1;
    for (int i = 0; i <= axis; i++) {
        if (to.extents[i] == 1)
            continue;
        while (from.extents[++source] == 1)
            continue;
        if (from.extents[source] != to.extents[i])
            return AXIS_MIXED;
    }
    return to.extents[axis] == 1 ? AXIS_NEW : source;
}
