/* Structured control flow, as basic blocks and phis. */
#include "lowering/emit/threads.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* Those below belong to the whole program and to its warp groups. */
enum { FIRST_TURN_BARRIER = 4 };

typedef VEC(LLVMValueRef) Words;

/* Narrow elements cross an edge packed. Unpacking a load before its branch ends would wait for it there. */
static int packed_count(const Emitter *e, MlirValue value) {
    int bits = scalar_bits(ir_scalar(value)), count = emit_layout(e, value)->count;
    return bits == 8 || bits == 16 ? count - count % (32 / bits) : 0;
}

static Bits loaded_first_bit(const Emitter *e, const Layout *layout) {
    const Bits *first = table_get(&e->loaded_runs, layout);
    return first ? *first : 1;
}

/* The registers, in an order in which those that a load fills together are neighbours. */
static int *packing_order(const Emitter *e, const Layout *layout) {
    Bits below = layout->registers & (loaded_first_bit(e, layout) - 1);
    int *order = ARENA_NEW(e->ir->arena, int, layout->count), count = 0;
    for (Bits low = 0; low < 1U << bits_count(below); low++)
        for (int number = 0; number < layout->count; number++)
            if (bits_extract(layout->indices[number], below) == low)
                order[count++] = number;
    return order;
}

static void push_value(Emitter *e, Words *words, MlirValue value) {
    const Layout *layout = emit_layout(e, value);
    int packed = packed_count(e, value), *order = packing_order(e, layout);
    LLVMValueRef *values = emit_array(e, layout->count), *parts = emit_array(e, packed);
    for (int i = 0; i < layout->count; i++)
        values[i] = emit_values(e, value)[order[i]];
    int part_count = packed ? emit_pack(&e->code, values, packed, parts) : 0;
    for (int i = 0; i < part_count; i++)
        VEC_PUSH(e->ir->arena, words, parts[i]);
    for (int i = packed; i < layout->count; i++)
        VEC_PUSH(e->ir->arena, words, values[i]);
}

/* Returns the first word that is left. */
static LLVMValueRef *take_value(Emitter *e, LLVMValueRef *words, MlirValue value) {
    const Layout *layout = emit_layout(e, value);
    int packed = packed_count(e, value), *order = packing_order(e, layout);
    LLVMValueRef *values = emit_define(e, value), *unpacked = emit_array(e, packed);
    if (packed)
        emit_unpack(&e->code, words, emit_type(e, value), packed, unpacked);
    words += packed * scalar_bits(ir_scalar(value)) / 32;
    for (int i = 0; i < layout->count; i++)
        values[order[i]] = i < packed ? unpacked[i] : *words++;
    return words;
}

static Words operand_words(Emitter *e, MlirOperation op, int first) {
    Words words = {0};
    for (int i = first; i < ir_operand_count(op); i++)
        push_value(e, &words, ir_operand(op, i));
    return words;
}

static void define_arguments(Emitter *e, MlirBlock block, int first, LLVMValueRef *words) {
    for (int i = first; i < ir_argument_count(block); i++)
        words = take_value(e, words, ir_argument(block, i));
}

static void define_results(Emitter *e, MlirOperation op, LLVMValueRef *words) {
    for (int i = 0; i < ir_result_count(op); i++)
        words = take_value(e, words, ir_result(op, i));
}

/* A block that several edges lead to, with a phi for each word that they carry. */
typedef struct Join {
    LLVMBasicBlockRef block;
    LLVMValueRef *phis;
} Join;

static Join new_join(Emitter *e, const char *name) {
    return (Join){code_new_block(&e->code, name), NULL};
}

/* Declares an edge from the current block. The caller adds the branch. */
static void add_edge(Emitter *e, Join *join, const Words *words) {
    LLVMBuilderRef builder = e->code.builder;
    LLVMBasicBlockRef from = LLVMGetInsertBlock(builder);
    if (!join->phis) {
        join->phis = emit_array(e, words->count);
        LLVMPositionBuilderAtEnd(builder, join->block);
        for (int i = 0; i < words->count; i++)
            join->phis[i] = LLVMBuildPhi(builder, LLVMTypeOf(words->items[i]), "");
        LLVMPositionBuilderAtEnd(builder, from);
    }
    for (int i = 0; i < words->count; i++)
        LLVMAddIncoming(join->phis[i], &words->items[i], &from, 1);
}

static void enter(Emitter *e, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->code.builder));
    LLVMPositionBuilderAtEnd(e->code.builder, block);
}

static void jump(Emitter *e, Join *join, const Words *words) {
    add_edge(e, join, words);
    LLVMBuildBr(e->code.builder, join->block);
}

static void branch(Emitter *e, LLVMValueRef condition, Join *taken, Join *other, const Words *words) {
    add_edge(e, taken, words);
    add_edge(e, other, words);
    LLVMBuildCondBr(e->code.builder, condition, taken->block, other->block);
}

/* Marks the loop that the current block has just closed, or the assembler would unroll it. */
static void keep_rolled(const Code *code) {
    static const char option[] = "llvm.loop.unroll.disable", kind[] = "llvm.loop";
    LLVMMetadataRef name = LLVMMDStringInContext2(code->context, option, strlen(option));
    LLVMMetadataRef self = LLVMTemporaryMDNode(code->context, NULL, 0);
    LLVMMetadataRef loop = LLVMMDNodeInContext2(
        code->context, (LLVMMetadataRef[]){self, LLVMMDNodeInContext2(code->context, &name, 1)}, 2);
    LLVMMetadataReplaceAllUsesWith(self, loop);
    LLVMSetMetadata(LLVMGetLastInstruction(LLVMGetInsertBlock(code->builder)),
                    LLVMGetMDKindIDInContext(code->context, kind, strlen(kind)),
                    LLVMMetadataAsValue(code->context, loop));
}

void emit_for(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    LLVMValueRef lower = emit_scalar(e, ir_operand(op, 0)), upper = emit_scalar(e, ir_operand(op, 1)),
                 step = emit_scalar(e, ir_operand(op, 2));
    Join body = new_join(e, "loop"), exit = new_join(e, "endloop");
    Words words = operand_words(e, op, FOR_BOUNDS);
    VEC_PUSH(e->ir->arena, &words, lower);
    if (ir_int_attr(op, "runs"))
        jump(e, &body, &words);
    else
        branch(e, LLVMBuildICmp(code->builder, LLVMIntSLT, lower, upper, ""), &body, &exit, &words);

    enter(e, body.block);
    LLVMValueRef variable = emit_define(e, ir_argument(ir_body(op, 0), 0))[0] = body.phis[words.count - 1];
    define_arguments(e, ir_body(op, 0), 1, body.phis);
    emit_block(e, ir_body(op, 0));
    words = operand_words(e, ir_terminator(op, 0), 0);
    LLVMValueRef next = code_binary(code, LLVMAdd, variable, step);
    VEC_PUSH(e->ir->arena, &words, next);
    /* A larger step could wrap past the bound, which the distance that is left cannot. */
    LLVMValueRef more =
        ir_is_int(ir_operand(op, 2), 1)
            ? LLVMBuildICmp(code->builder, LLVMIntSLT, next, upper, "")
            : LLVMBuildICmp(code->builder, LLVMIntUGT, code_binary(code, LLVMSub, upper, variable), step, "");
    branch(e, more, &body, &exit, &words);
    if (ir_int_attr(op, "rolled"))
        keep_rolled(code);
    enter(e, exit.block);
    define_results(e, op, exit.phis);
}

void emit_while(Emitter *e, MlirOperation op) {
    Join test = new_join(e, "while"), body = new_join(e, "do"), exit = new_join(e, "endwhile");
    Words words = operand_words(e, op, 0);
    jump(e, &test, &words);

    enter(e, test.block);
    define_arguments(e, ir_body(op, 0), 0, test.phis);
    emit_block(e, ir_body(op, 0));
    words = operand_words(e, ir_terminator(op, 0), 1);
    branch(e, emit_scalar(e, ir_operand(ir_terminator(op, 0), 0)), &body, &exit, &words);

    enter(e, body.block);
    define_arguments(e, ir_body(op, 1), 0, body.phis);
    emit_block(e, ir_body(op, 1));
    words = operand_words(e, ir_terminator(op, 1), 0);
    jump(e, &test, &words);
    enter(e, exit.block);
    define_results(e, op, exit.phis);
}

void emit_if(Emitter *e, MlirOperation op) {
    Join arms[] = {new_join(e, "then"), new_join(e, "else")}, exit = new_join(e, "endif");
    branch(e, emit_scalar(e, ir_operand(op, 0)), &arms[0], &arms[1], &(Words){0});
    for (int region = 0; region < COUNT_OF(arms); region++) {
        enter(e, arms[region].block);
        emit_block(e, ir_body(op, region));
        Words words = operand_words(e, ir_terminator(op, region), 0);
        jump(e, &exit, &words);
    }
    enter(e, exit.block);
    define_results(e, op, exit.phis);
}

void emit_warp_loop(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    LLVMValueRef thread = e->thread;
    Join body = new_join(e, "warps"), exit = new_join(e, "endwarps");
    Words words = {(LLVMValueRef[]){code_i32(code, 0)}, 1, 1};
    jump(e, &body, &words);
    enter(e, body.block);
    e->thread = code_binary(code, LLVMOr, thread, code_with(code, LLVMMul, body.phis[0], e->barrier_threads));
    emit_block(e, ir_body(op, 0));
    e->thread = thread;
    words.items[0] = code_with(code, LLVMAdd, body.phis[0], 1);
    branch(e, code_compare(code, LLVMIntULT, words.items[0], ir_int_attr(op, "passes")), &body, &exit,
           &words);
    keep_rolled(code);
    enter(e, exit.block);
}

void emit_warp_group(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    Emitter outer = *e;
    int first = (int)ir_int_attr(op, "first_warp") * code->target->warp_size,
        registers = (int)ir_int_attr(op, "registers");
    e->barrier = 1 + first / code->target->warp_size / 4;
    e->barrier_threads = (int)ir_int_attr(op, "warps") * code->target->warp_size;
    e->thread = code_with(code, LLVMSub, e->thread, first);
    e->warp_start = code_with(code, LLVMSub, e->warp_start, first);
    Branch members = code_if(code, code_compare(code, LLVMIntULT, e->warp_start, e->barrier_threads));
    if (registers)
        e->hooks->set_registers(code, registers, ir_int_attr(op, "gains_registers"));
    bool single = ir_int_attr(op, "single_thread");
    Branch first_warp = code_if(code, single ? code_compare(code, LLVMIntEQ, e->warp_start, 0) : NULL);
    Branch elected = code_if(code, single ? e->hooks->elect(code) : NULL);
    emit_block(e, ir_body(op, 0));
    code_end_if(code, &elected);
    code_end_if(code, &first_warp);
    LLVMBuildRetVoid(code->builder);
    enter(e, members.join);
    e->thread = outer.thread;
    e->warp_start = outer.warp_start;
    e->barrier = outer.barrier;
    e->barrier_threads = outer.barrier_threads;
}

/* Each half waits at a barrier of its own, at which the other half arrives when it is done. */
void emit_turn(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    bool takes = ir_opcode(op) == OP_TAKE_TURN,
         one_half = ir_int_attr(op, "start") || ir_int_attr(op, "finish");
    LLVMValueRef half = code_with(code, LLVMUDiv, e->warp_start, e->barrier_threads / 2);
    Branch branch = code_if(code, one_half ? code_compare(code, LLVMIntEQ, half, !takes) : NULL);
    e->hooks->join_barrier(
        code, code_with(code, LLVMAdd, code_with(code, LLVMXor, half, !takes), FIRST_TURN_BARRIER),
        e->barrier_threads, takes);
    code_end_if(code, &branch);
}
