/* Gives each loop a site at its start and one at the end of each pass, so that the budget can follow it. The
 * first is told what the loop's test compares, if the number of passes follows from that. */
#include "runtime/sim/rewrite.h"

#include <stdlib.h>

typedef VEC(LLVMBasicBlockRef) Blocks;

typedef struct Loop {
    LLVMBasicBlockRef header;
    Blocks latches, blocks;
    Table members;
    LLVMBasicBlockRef before; /* the one block that it is entered from, or NULL */
    int depth;                /* in its nest, or 0 if the budget does not follow it */
} Loop;

typedef VEC(Loop *) Loops;

/* ---- Finding them ---- */

static bool is_inside(const Loop *loop, LLVMBasicBlockRef block) {
    return table_get(&loop->members, block);
}

static void add_block(Loop *loop, LLVMBasicBlockRef block) {
    if (!table_set(&loop->members, block, loop))
        VEC_PUSH(loop->members.arena, &loop->blocks, block);
}

static LLVMBasicBlockRef source_of(LLVMUseRef branch) {
    return LLVMGetInstructionParent(LLVMGetUser(branch));
}

#define EACH_BRANCH_TO(branch, block)                                                                        \
    for (LLVMUseRef branch = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); branch;                          \
         (branch) = LLVMGetNextUse(branch))

/* Its blocks are those that reach a latch without passing the header. */
static void find_blocks(Loop *loop) {
    add_block(loop, loop->header);
    VEC_EACH(latch, &loop->latches)
        add_block(loop, *latch);
    for (int i = 1; i < loop->blocks.count; i++)
        EACH_BRANCH_TO(branch, loop->blocks.items[i])
    add_block(loop, source_of(branch));
    int entries = 0;
    EACH_BRANCH_TO(branch, loop->header) {
        if (!is_inside(loop, source_of(branch))) {
            loop->before = source_of(branch);
            entries++;
        }
    }
    if (entries != 1 || is_inside(loop, LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(loop->header))))
        loop->before = NULL;
}

/* A latch branches to a block that has been seen. Every cycle has one, whatever the order of its blocks. */
static Loops find_loops(LLVMValueRef function, Arena *arena) {
    Loops loops = {0};
    Table seen = {.arena = arena};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        table_set(&seen, block, arena_copy(arena, &(Loop){block, .members.arena = arena}, sizeof(Loop)));
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
            Loop *loop = table_get(&seen, LLVMGetSuccessor(branch, i));
            if (loop && !loop->latches.count)
                VEC_PUSH(arena, &loops, loop);
            if (loop)
                VEC_PUSH(arena, &loop->latches, block);
        }
    }
    VEC_EACH(loop, &loops)
        find_blocks(*loop);
    return loops;
}

static int largest_first(const void *left, const void *right) {
    return (*(Loop *const *)right)->blocks.count - (*(Loop *const *)left)->blocks.count;
}

static void find_depths(Loops *loops, Arena *arena) {
    if (loops->count)
        qsort((void *)loops->items, loops->count, sizeof(Loop *), largest_first);
    Table innermost = {.arena = arena};
    VEC_EACH(each, loops) {
        Loop *loop = *each;
        const Loop *outer = table_get(&innermost, loop->header);
        /* Then the branch only goes back to a block that comes earlier in the text. */
        if (is_inside(loop, LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(loop->header))))
            continue;
        if (loop->before && (!outer || (outer->depth && outer->depth < BUDGET_LOOP_DEPTH)))
            loop->depth = outer ? outer->depth + 1 : 1;
        VEC_EACH(block, &loop->blocks)
            table_set(&innermost, *block, loop);
    }
}

/* ---- Reading a loop's test ---- */

/* A value that moves by the same step in each pass. Both are known before the loop, or else NULL. */
typedef struct Progression {
    LLVMValueRef first, step;
} Progression;

static bool is_invariant(const Loop *loop, LLVMValueRef value) {
    return !LLVMIsAInstruction(value) || !is_inside(loop, LLVMGetInstructionParent(value));
}

static bool is_sum(LLVMValueRef value) {
    return LLVMGetInstructionOpcode(value) == LLVMAdd || LLVMGetInstructionOpcode(value) == LLVMSub;
}

static Progression follow_counter(LLVMBuilderRef builder, const Loop *loop, LLVMValueRef phi) {
    if (LLVMGetInstructionParent(phi) != loop->header || LLVMCountIncoming(phi) != 2)
        return (Progression){0};
    unsigned entry = LLVMGetIncomingBlock(phi, 1) == loop->before;
    LLVMValueRef next = LLVMGetIncomingValue(phi, !entry);
    if (!is_sum(next))
        return (Progression){0};
    bool adds = LLVMGetInstructionOpcode(next) == LLVMAdd;
    unsigned own = adds && LLVMGetOperand(next, 1) == phi;
    LLVMValueRef step = LLVMGetOperand(next, !own);
    if (LLVMGetOperand(next, own) != phi || !is_invariant(loop, step))
        return (Progression){0};
    return (Progression){LLVMGetIncomingValue(phi, entry), adds ? step : LLVMBuildNeg(builder, step, "")};
}

static Progression follow(LLVMBuilderRef builder, const Loop *loop, LLVMValueRef value, int depth) {
    if (is_invariant(loop, value))
        return (Progression){value, LLVMConstNull(LLVMTypeOf(value))};
    if (LLVMIsAPHINode(value))
        return follow_counter(builder, loop, value);
    if (!is_sum(value) || !depth)
        return (Progression){0};
    Progression x = follow(builder, loop, LLVMGetOperand(value, 0), depth - 1);
    Progression y = follow(builder, loop, LLVMGetOperand(value, 1), depth - 1);
    if (!x.first || !y.first)
        return (Progression){0};
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    return (Progression){LLVMBuildBinOp(builder, opcode, x.first, y.first, ""),
                         LLVMBuildBinOp(builder, opcode, x.step, y.step, "")};
}

/* The condition on which the loop goes on, if it is `wanted`. NULL unless every pass ends or begins with the
 * one test that can leave the loop. A way out that only faults does not count. */
static LLVMValueRef find_condition(const Rewriter *rewriter, const Loop *loop, bool *out_wanted) {
    LLVMValueRef condition = LLVMConstAllOnes(LLVMInt1TypeInContext(rewriter->context));
    *out_wanted = true;
    int exits = 0;
    VEC_EACH(block, &loop->blocks) {
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
            LLVMBasicBlockRef to = LLVMGetSuccessor(branch, i);
            if (is_inside(loop, to) || LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(to)))
                continue;
            bool is_in_every_pass =
                *block == loop->header || (loop->latches.count == 1 && *block == loop->latches.items[0]);
            if (exits++ || !is_in_every_pass || !LLVMIsABranchInst(branch))
                return NULL;
            condition = LLVMGetCondition(branch);
            *out_wanted = i;
        }
    }
    return condition;
}

static IntPredicate predicate_of(LLVMValueRef comparison, bool wanted) {
    static const IntPredicate when_false_and_true[][2] = {
        [LLVMIntEQ] = {CMP_NE, CMP_EQ},    [LLVMIntNE] = {CMP_EQ, CMP_NE},
        [LLVMIntUGT] = {CMP_ULE, CMP_UGT}, [LLVMIntUGE] = {CMP_ULT, CMP_UGE},
        [LLVMIntULT] = {CMP_UGE, CMP_ULT}, [LLVMIntULE] = {CMP_UGT, CMP_ULE},
        [LLVMIntSGT] = {CMP_SLE, CMP_SGT}, [LLVMIntSGE] = {CMP_SLT, CMP_SGE},
        [LLVMIntSLT] = {CMP_SGE, CMP_SLT}, [LLVMIntSLE] = {CMP_SGT, CMP_SLE},
    };
    return when_false_and_true[LLVMGetICmpPredicate(comparison)][wanted];
}

/* Puts both sides' first values and then their steps into the frame. The result has no bits if it cannot. */
static LoopTest put_test(Rewriter *rewriter, const Loop *loop) {
    enum { MOST_SUMS = 3 };
    bool wanted;
    LLVMValueRef condition = find_condition(rewriter, loop, &wanted);
    if (!condition)
        return (LoopTest){0};
    LLVMValueRef sides[] = {condition, LLVMConstInt(LLVMTypeOf(condition), wanted, false)};
    bool compares = LLVMIsAICmpInst(condition) && !is_invariant(loop, condition);
    for (int i = 0; compares && i < COUNT_OF(sides); i++)
        sides[i] = LLVMGetOperand(condition, i);
    LLVMTypeRef type = LLVMTypeOf(sides[0]);
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || !sim_fits_word(rewriter, type))
        return (LoopTest){0};
    for (int i = 0; i < COUNT_OF(sides); i++) {
        Progression side = follow(rewriter->builder, loop, sides[i], MOST_SUMS);
        if (!side.first)
            return (LoopTest){0};
        sim_put(rewriter, i, side.first);
        sim_put(rewriter, COUNT_OF(sides) + i, side.step);
    }
    return (LoopTest){compares ? predicate_of(condition, wanted) : CMP_EQ,
                      .bits = (int)LLVMGetIntTypeWidth(type)};
}

/* ---- Sites ---- */

typedef struct LoopSite {
    int depth;
    LoopTest test; /* but for its values */
} LoopSite;

static void enter_loop(Thread *thread) {
    const LoopSite *site = thread->site->data;
    const uint64_t *frame = thread->frame;
    LoopTest test = {site->test.predicate, site->test.bits, {frame[0], frame[1]}, {frame[2], frame[3]}};
    budget_enter_loop(sim_budget(thread), thread->loops, site->depth,
                      test.bits ? budget_count_passes(&test) : 0);
}

static void end_pass(Thread *thread) {
    sim_iterate(thread, ((const LoopSite *)thread->site->data)->depth);
}

static void stand_at_end(Rewriter *rewriter, LLVMBasicBlockRef block) {
    LLVMPositionBuilderBefore(rewriter->builder, rewriter->instruction = LLVMGetBasicBlockTerminator(block));
}

void sim_rewrite_loops(Rewriter *rewriter, LLVMValueRef function) {
    enum { TEST_WORDS = 4 };
    Loops loops = find_loops(function, rewriter->scratch);
    /* A function that is called may be inside any loop. */
    if (!LLVMGetFirstUse(function))
        find_depths(&loops, rewriter->scratch);
    VEC_EACH(each, &loops) {
        const Loop *loop = *each;
        LoopSite *site = ARENA_NEW(&rewriter->kernel->arena, LoopSite, 1);
        site->depth = loop->depth;
        VEC_EACH(latch, &loop->latches) {
            stand_at_end(rewriter, *latch);
            sim_call(rewriter, end_pass, site, 0);
        }
        if (loop->depth) {
            stand_at_end(rewriter, loop->before);
            site->test = put_test(rewriter, loop);
            sim_call(rewriter, enter_loop, site, TEST_WORDS);
        }
    }
}
