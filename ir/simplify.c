#include "ir/simplify.h"

#include "ir/fold.h"
#include "ir/rewrite.h"

typedef struct Simplifier {
    Ir *ir;
    Table known; /* an op's key -> the last op seen with it */
    VEC(const void *) key;
} Simplifier;

static void describe(Simplifier *s, MlirOperation op) {
    Arena *arena = s->known.arena;
    s->key.count = 0;
    VEC_PUSH(arena, &s->key, mlirOperationGetName(op).ptr);
    for (int i = 0; i < ir_operand_count(op); i++)
        VEC_PUSH(arena, &s->key, ir_operand(op, i).ptr);
    for (int i = 0; i < ir_result_count(op); i++)
        VEC_PUSH(arena, &s->key, ir_type(ir_result(op, i)).ptr);
    for (intptr_t i = 0, count = mlirOperationGetNumAttributes(op); i < count; i++) {
        MlirNamedAttribute attr = mlirOperationGetAttribute(op, i);
        VEC_PUSH(arena, &s->key, attr.name.ptr);
        VEC_PUSH(arena, &s->key, attr.attribute.ptr);
    }
}

static bool merge_with_earlier(Simplifier *s, MlirOperation op) {
    describe(s, op);
    size_t size = s->key.count * sizeof *s->key.items;
    MlirOperation earlier = {table_find(&s->known, (const void *)s->key.items, size)};
    if (!earlier.ptr || !ir_dominates(earlier, op)) {
        table_insert(&s->known, (const void *)s->key.items, size, op.ptr);
        return false;
    }
    for (int i = 0; i < ir_result_count(op); i++)
        mlirValueReplaceAllUsesOfWith(ir_result(op, i), ir_result(earlier, i));
    mlirOperationDestroy(op);
    return true;
}

static void inline_branch(MlirOperation branch, int region) {
    MlirOperation yield = ir_terminator(branch, region);
    for (int i = 0; i < ir_result_count(branch); i++)
        mlirValueReplaceAllUsesOfWith(ir_result(branch, i), ir_operand(yield, i));
    IR_EACH_OP(op, ir_body(branch, region))
        if (op.ptr != yield.ptr)
            mlirOperationMoveBefore(op, branch);
    mlirOperationDestroy(branch);
}

/* Results that are the same whichever way control goes. */
static void forward_unchanged(MlirOperation op) {
    for (int i = 0; i < ir_result_count(op); i++) {
        Use sources[2];
        ir_flow_sources(ir_result(op, i), sources);
        MlirValue first = ir_operand(sources[0].op, sources[0].index);
        MlirValue second = ir_operand(sources[1].op, sources[1].index);
        MlirValue carried = ir_opcode(op) == OP_FOR ? ir_argument(ir_body(op, 0), i + 1) : NO_VALUE;
        if (!ir_same(first, second) && !ir_same(carried, second))
            continue;
        mlirValueReplaceAllUsesOfWith(ir_result(op, i), first);
        if (carried.ptr)
            mlirValueReplaceAllUsesOfWith(carried, first);
    }
}

static void drop_true_mask(Ir *ir, MlirOperation op, int mask_index) {
    if (ir_operand_count(op) > mask_index && ir_is_int(ir_operand(op, mask_index), 1))
        mlirOperationSetOperands(op, mask_index, ir_operands(ir, op).items);
}

/* Returns whether the op was replaced, perhaps by new ops before it. */
static bool replace_op(Simplifier *s, MlirOperation op) {
    int64_t condition;
    if (ir_opcode(op) == OP_IF && ir_match_int(ir_operand(op, 0), &condition)) {
        inline_branch(op, !condition);
        return true;
    }
    MlirValue folded = ir_fold(s->ir, op);
    if (folded.ptr)
        ir_replace(op, folded);
    return folded.ptr;
}

static void simplify_block(Simplifier *s, MlirBlock block);

/* Returns whether the op is still there. */
static bool simplify_op(Simplifier *s, MlirOperation op) {
    for (int region = 0; region < ir_region_count(op); region++)
        simplify_block(s, ir_body(op, region));
    switch (ir_opcode(op)) {
    case OP_IF:
    case OP_FOR: forward_unchanged(op); return true;
    case OP_LOAD: drop_true_mask(s->ir, op, 1); return true;
    case OP_STORE:
    case OP_ATOMIC_RMW: drop_true_mask(s->ir, op, 2); return true;
    default: return !ir_has_trait(op, TRAIT_PURE) || ir_region_count(op) || !merge_with_earlier(s, op);
    }
}

static void simplify_block(Simplifier *s, MlirBlock block) {
    for (MlirOperation done = NO_OP, op;
         (op = done.ptr ? ir_next(done) : mlirBlockGetFirstOperation(block)).ptr;)
        if (!replace_op(s, op) && simplify_op(s, op))
            done = op;
}

void ir_simplify(Ir *ir) {
    Arena scratch;
    arena_initialize(&scratch);
    Simplifier s = {.ir = ir, .known.arena = &scratch};
    simplify_block(&s, ir_body(ir->kernel, 0));
    arena_deinitialize(&scratch);
    ir_remove_dead_code(ir);
}

static bool is_invariant(MlirOperation op, MlirOperation loop) {
    if (!ir_has_trait(op, TRAIT_PURE) || ir_region_count(op))
        return false;
    for (int i = 0; i < ir_operand_count(op); i++)
        if (ir_defined_inside(ir_operand(op, i), loop))
            return false;
    return true;
}

/* Returns how many ops it moved. */
static int hoist_from(MlirBlock block, MlirOperation loop, bool blocks_too) {
    int moved = 0;
    IR_EACH_OP(op, block) {
        if (ir_opcode(op) == OP_IF && ir_int_attr(op, "likely")) {
            moved += hoist_from(ir_body(op, 0), loop, blocks_too);
        } else if (is_invariant(op, loop) && (blocks_too || !ir_is_block(ir_result(op, 0)))) {
            mlirOperationMoveBefore(op, loop);
            moved++;
        }
    }
    return moved;
}

bool ir_hoist_invariants(Ir *ir) {
    int moved = 0;
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    for (int i = ops.count - 1; i >= 0; i--) {
        MlirOperation loop = ops.items[i];
        /* A block that left an outer loop would hold its registers throughout the inner ones. */
        for (int region = 0; ir_is_loop(loop) && region < ir_region_count(loop); region++)
            moved += hoist_from(ir_body(loop, region), loop, ir_is_innermost(loop));
    }
    return moved;
}
