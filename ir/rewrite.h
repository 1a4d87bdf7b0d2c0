/* What passes need and MLIR's C API lacks: walking, cloning with a map, slices, and changing an op's shape.
 */
#pragma once

#include "ir/build.h"
#include "ir/table.h"

typedef VEC(MlirOperation) OpList;
typedef VEC(MlirValue) ValueList;

/* The ops inside `root`, in program order, each before those in its regions. OP_NONE asks for all. */
OpList ir_collect(Ir *ir, MlirOperation root, Opcode opcode);
/* Every value of the kernel in program order, an op's results before the values in its regions. */
ValueList ir_collect_values(Ir *ir);
/* Whether `op`, or an op inside it, has any of `traits`. */
bool ir_contains_trait(MlirOperation op, unsigned traits);
bool ir_contains(MlirOperation op, Opcode opcode);

MlirOperation ir_terminator(MlirOperation op, int region);
ValueList ir_operands(Ir *ir, MlirOperation op);
/* The op that defines `value`, or whose block has it as an argument. */
MlirOperation ir_owner(MlirValue value);
/* The position among its op's results or its block's arguments. */
int ir_position(MlirValue value);
/* An op is inside itself. */
bool ir_is_inside(MlirOperation op, MlirOperation outer);
/* Whether `value` is defined in one of the regions of `op`. */
bool ir_defined_inside(MlirValue value, MlirOperation op);
/* The op directly in `block` that `op` is inside, or NO_OP. */
MlirOperation ir_ancestor_in(MlirOperation op, MlirBlock block);
/* Given that `earlier` comes first in program order. */
bool ir_dominates(MlirOperation earlier, MlirOperation op);
bool ir_is_loop(MlirOperation op);
/* Whether there is no loop inside it. */
bool ir_is_innermost(MlirOperation loop);
/* The innermost loop around `op`, or NO_OP. */
MlirOperation ir_enclosing_loop(MlirOperation op);
int ir_loop_depth(MlirOperation op);

bool ir_is_unused(MlirValue value);
/* NO_OP unless there is exactly one use. */
MlirOperation ir_only_user(MlirValue value);

/* Structured control flow passes values along edges. These give the ends of the edges: the results and block
 * arguments that an operand is passed to, and the operands that are passed to a value. Neither has more
 * than 2. */
typedef struct Use {
    MlirOperation op;
    int index;
} Use;
static inline Use ir_use(MlirOpOperand use) {
    return (Use){mlirOpOperandGetOwner(use), (int)mlirOpOperandGetOperandNumber(use)};
}
int ir_flow_targets(Use use, MlirValue out_targets[2]);
int ir_flow_sources(MlirValue value, Use out_sources[2]);
/* What an argument of an scf.for's body is in the first pass; and, if the loop carries it, in the next. */
MlirValue ir_first_value(MlirValue argument);
MlirValue ir_next_value(MlirValue carried);

/* The value that `map` gives for `value`, or else `value`. */
MlirValue ir_mapped(const Table *map, MlirValue value);
void ir_map(Table *map, MlirValue from, MlirValue to);
/* Copies `op` and its regions with operands looked up in `map`, and adds its results to the map. */
MlirOperation ir_clone(IrBuilder *b, MlirOperation op, Table *map);

/* Replaces `op` by one with the same attributes and regions but other operands and results. `sources[i]` is
 * the old result that new result i stands for, or -1. The old results that are left out must be unused. */
MlirOperation ir_rebuild(Ir *ir, MlirOperation op, const ValueList *operands, int result_count,
                         const MlirType *types, const int *sources);
/* Replaces an scf.for by one that also carries `initial`, last, and yields it unchanged. */
MlirOperation ir_add_carried(Ir *ir, MlirOperation loop, MlirValue initial);
void ir_append_operand(Ir *ir, MlirOperation op, MlirValue value);
/* Replaces the op's one result everywhere, and erases the op. */
void ir_replace(MlirOperation op, MlirValue value);
void ir_move(MlirOperation op, const IrBuilder *to);

/* The ops directly in `block` that some values are computed from, as a set. Ops with regions count whole. */
typedef struct Slice {
    Ir *ir;
    MlirBlock block;
    Table members;     /* ops, and the arguments of the block that were reached */
    bool spans_passes; /* the block is an scf.for's, and what it carries is followed into the pass before */
} Slice;

Slice ir_slice(Ir *ir, MlirBlock block);
void ir_slice_add(Slice *slice, MlirValue value);
void ir_slice_add_op(Slice *slice, MlirOperation op);
bool ir_slice_has(const Slice *slice, const void *op_or_argument);
