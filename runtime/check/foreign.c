/* Elementwise ops that the host has no model of, such as libdevice's functions and inline assembly. Each
 * becomes a small kernel of its own, a helper, which the simulator runs on the elements in the frame. */
#include "runtime/check/memory.h"

#include <fnmatch.h>
#include <llvm-c/Core.h>

enum { ELEMENTS_PER_THREAD = 4, ELEMENT_WORDS = sizeof(Element) / sizeof(uint64_t) };

typedef struct Helper {
    const SimKernel *kernel;
    const char *refusal; /* if there is no kernel */
    int block;           /* elements for each program */
    bool loads, fences;
} Helper;

/* Assembly whose meaning depends on threads, on time or on the memory that other programs see. */
static const struct {
    const char *pattern, *refusal;
} unfollowed[] = {
    {"*@(st.|atom.|red.|cp.|mbarrier|ld.acquire|ld.relaxed|ld.volatile|ld.global.acquire|ld.global.volatile|"
     "ld.global.relaxed)*\\[*",
     "this assembly writes memory or waits for it"},
    {"*@(%tid|%ntid|%laneid|%lanemask|%warpid|%ctaid|%nctaid|%cluster|shfl.|vote.|match.|redux.|elect.|activemask)*",
     "this assembly depends on which thread runs it"},
    {"*@(%clock|%globaltimer)*", "this assembly reads a clock"},
};

static bool matches(const char *text, const char *pattern) {
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* ---- Making a helper: (operands..., results..., the last element's index) ---- */

static MlirValue from_word(IrBuilder *b, MlirValue word, MlirType element) {
    Scalar scalar = ir_type_scalar(element);
    if (scalar == SCALAR_POINTER)
        return ir_cast(b, OP_INT_TO_PTR, word, element);
    return ir_cast(b, OP_BITCAST, ir_resize_int(b, word, scalar_integer(scalar_bits(scalar))), element);
}

static MlirValue to_word(IrBuilder *b, MlirValue x) {
    MlirType word = ir_scalar_type(b->ir->context, SCALAR_I64);
    int bits = scalar_bits(ir_scalar(x));
    if (ir_scalar(x) == SCALAR_POINTER)
        return ir_cast(b, OP_PTR_TO_INT, x, word);
    x = ir_cast(b, OP_BITCAST, x, ir_scalar_type(b->ir->context, scalar_integer(bits)));
    return bits == 64 ? x : ir_cast(b, OP_EXTUI, x, word);
}

/* Spare lanes repeat the last element, so they do nothing new. */
static MlirValue word_offsets(IrBuilder *b, MlirValue last, int block) {
    MlirValue lanes = ir_make_range(b, 0, block);
    MlirOperation program = ir_emit_op(b, OP_PROGRAM_ID, ir_type(last), 0, NULL);
    ir_set_int_attr(program, "axis", 0);
    MlirValue first = ir_binary(b, OP_MULI, ir_result(program, 0), ir_i32(b, block));
    MlirValue index = ir_binary(b, OP_ADDI, ir_splat(b, first, ir_type(lanes)), lanes);
    index = ir_binary(b, OP_MINSI, index, ir_splat(b, last, ir_type(lanes)));
    return ir_binary(b, OP_MULI, index, ir_int(b, ir_type(lanes), ELEMENT_WORDS));
}

static MlirValue word_pointers(IrBuilder *b, int parameter, MlirValue offsets) {
    return ir_binary(b, OP_ADDPTR, ir_splat(b, ir_argument(b->block, parameter), ir_type(offsets)), offsets);
}

/* Assembly may need a constant as such. */
static MlirValue fetch_operand(IrBuilder *b, MlirOperation op, int index, MlirValue offsets) {
    MlirType element = ir_element_type(ir_type(ir_operand(op, index)));
    int64_t constant;
    if (ir_match_int(ir_operand(op, index), &constant))
        return ir_int(b, ir_with_element(ir_type(offsets), element), constant);
    MlirValue pointers = word_pointers(b, index, offsets);
    MlirType words = ir_with_element(ir_type(offsets), ir_pointee_type(ir_type(pointers)));
    return from_word(b, ir_emit(b, OP_LOAD, words, 1, &pointers), element);
}

static void build_helper(Ir *ir, MlirOperation op, int block) {
    int inputs = ir_operand_count(op), outputs = ir_result_count(op), count = inputs + outputs;
    IrParam *params = ARENA_NEW(ir->arena, IrParam, count + 1);
    for (int i = 0; i < count; i++)
        params[i] = (IrParam){"words", ir_pointer_type(ir_scalar_type(ir->context, SCALAR_I64)),
                              sizeof(uint64_t), true};
    params[count] = (IrParam){"last", ir_scalar_type(ir->context, SCALAR_I32), 1, true};
    MlirLocation location = mlirLocationUnknownGet(ir->context);
    IrBuilder b = {ir, ir_create_kernel(ir, "helper", location, params, count + 1), NO_OP, location};
    MlirValue offsets = word_offsets(&b, ir_argument(b.block, count), block);
    MlirValue *operands = ARENA_NEW(ir->arena, MlirValue, inputs);
    MlirType *types = ARENA_NEW(ir->arena, MlirType, outputs);
    for (int i = 0; i < inputs; i++)
        operands[i] = fetch_operand(&b, op, i, offsets);
    for (int i = 0; i < outputs; i++)
        types[i] = ir_with_element(ir_type(offsets), ir_element_type(ir_type(ir_result(op, i))));
    MlirOperation copy = ir_create(&b, &(OpSpec){ir_opcode(op), operands, inputs, types, outputs, NULL, 0});
    ir_copy_attrs(copy, op);
    for (int i = 0; i < outputs; i++)
        ir_emit_effect(
            &b, OP_STORE, 2,
            (MlirValue[]){word_pointers(&b, inputs + i, offsets), to_word(&b, ir_result(copy, i))});
    ir_emit_effect(&b, OP_RETURN, 0, NULL);
}

static SimKernel *load_helper(const CheckedKernel *code, MlirOperation op, int block) {
    Arena arena;
    arena_initialize(&arena);
    Diags diags = {.arena = &arena};
    Ir ir = {&arena, &diags, code->ir.context, .encodings.arena = &arena, .legend.arena = &arena};
    LowerOptions options = {code->kernel->options.target, .num_warps = 1, .num_stages = 1,
                            .libdevice_path = kernel_math_library(code->kernel, &arena)};
    build_helper(&ir, op, block);
    LaunchPlan plan;
    ThreadCode emitted = {0};
    SimKernel *kernel = NULL;
    if (lower_simplify(&ir, &options) && lower_plan(&ir, &options, &plan) &&
        lower_emit(&ir, &options, &plan, &emitted)) {
        SimFailure failure;
        kernel =
            sim_load(emitted.module, emitted.context, lower_symbol(&ir), options.target, &plan, &failure);
        emitted = (ThreadCode){.machine = emitted.machine}; /* the simulator has taken the rest */
    }
    thread_code_deinitialize(&emitted);
    mlirOperationDestroy(ir.kernel);
    arena_deinitialize(&arena);
    return kernel;
}

static Helper make_helper(CheckedKernel *code, MlirOperation op) {
    const char *text = ir_string_attr(op, "asm");
    for (int i = 0; i < COUNT_OF(unfollowed); i++)
        if (matches(text, unfollowed[i].pattern))
            return (Helper){.refusal = unfollowed[i].refusal};
    int pack = (int)ir_int_attr(op, "pack");
    int block =
        code->kernel->options.target->warp_size * (pack > ELEMENTS_PER_THREAD ? pack : ELEMENTS_PER_THREAD);
    SimKernel *kernel = load_helper(code, op, block);
    if (kernel)
        VEC_PUSH(&code->arena, &code->loaded_helpers, kernel);
    return (Helper){kernel, "this operation cannot be simulated", block, matches(text, "*\\[*"),
                    matches(text, "*@(fence.|membar.)*")};
}

/* The same for ops that can share a helper. */
static Text helper_key(Arena *arena, MlirOperation op) {
    Text key = {.arena = arena};
    text_printf(&key, "%d", ir_opcode(op));
    for (intptr_t i = 0; i < mlirOperationGetNumAttributes(op); i++)
        text_printf(&key, " %p", mlirOperationGetAttribute(op, i).attribute.ptr);
    for (int i = 0; i < ir_operand_count(op); i++) {
        int64_t constant;
        text_printf(&key, ", %d", ir_scalar(ir_operand(op, i)));
        if (ir_match_int(ir_operand(op, i), &constant))
            text_printf(&key, " = %lld", (long long)constant);
    }
    for (int i = 0; i < ir_result_count(op); i++)
        text_printf(&key, " -> %d", ir_scalar(ir_result(op, i)));
    return key;
}

/* ---- Running one ---- */

/* A helper sees the host's memory, not what the checker has written. */
static bool may_load_written(Instance *instance, const Step *step, int count) {
    for (int input = 0; input < step->input_count; input++)
        for (int i = 0; i < count; i++)
            if (shadow_is_dirty(instance->checker, check_input(instance, step, input)[i].bits))
                return true;
    return false;
}

static void launch_helper(Instance *instance, const Step *step, int count) {
    Checker *checker = instance->checker;
    const Helper *helper = step->data;
    int slot_count = step->input_count + step->output_count;
    int range_count = 1 + (helper->loads ? checker->request->buffer_count : 0);
    SimRange *ranges = check_scratch(checker, range_count * sizeof *ranges);
    ranges[0] = (SimRange){(uintptr_t)instance->frame, checker->code->frame_elements * sizeof(Element)};
    for (int i = 1; i < range_count; i++)
        ranges[i] = (SimRange){(uintptr_t)checker->request->buffers[i - 1].address,
                               checker->request->buffers[i - 1].size};
    uint64_t arguments[slot_count + 1];
    for (int i = 0; i < slot_count; i++)
        arguments[i] =
            (uintptr_t)(i < step->input_count ? check_input(instance, step, i)
                                              : check_output(instance, step, i - step->input_count));
    arguments[slot_count] = count - 1;
    SimLaunch launch = {.grid = {(count - 1) / helper->block + 1, 1, 1},
                        .arguments = arguments,
                        .ranges = ranges,
                        .range_count = range_count,
                        .limit_scale = checker->budget.scale,
                        .work = &checker->budget.spent,
                        .interrupter = checker->request->interrupter,
                        .flags = SIM_IGNORE_RACES | SIM_UNTRACED};
    checker->budget.spent += HELPER_WORK;
    SimFailure failure;
    SimStatus status = sim_launch(helper->kernel, &launch, &failure);
    if (status != SIM_OK)
        check_fail((Spot){instance, step, -1}, "%s", failure.message);
    if (status == SIM_OVER_BUDGET || status == SIM_INTERRUPTED)
        checker->outcome = OUTCOME_ENDLESS;
}

static void run_helper(Instance *instance, const Step *step) {
    const Helper *helper = step->data;
    int count = check_count(instance, step);
    if (!helper->kernel || (helper->loads && may_load_written(instance, step, count))) {
        check_give_up(instance, step,
                      helper->kernel ? "this assembly may read memory that the kernel writes"
                                     : helper->refusal);
        return;
    }
    launch_helper(instance, step, count);
    if (helper->fences)
        order_fence(instance);
    for (int i = 0; i < count; i++) {
        Mark mark = 0;
        for (int input = 0; input < step->input_count; input++)
            mark = mark_either(mark, mark_of_doubt(check_input(instance, step, input)[i].mark));
        for (int output = 0; output < step->output_count; output++) {
            Element *out = &check_output(instance, step, output)[i];
            *out = (Element){out->bits, mark, 0};
        }
    }
}

void check_prepare_foreign(CheckedKernel *code, Step *step) {
    Text key = helper_key(&code->arena, step->op);
    const Helper *helper = table_find(&code->helpers, key.chars, key.length);
    if (!helper) {
        helper = KEEP(code, Helper, make_helper(code, step->op));
        table_insert(&code->helpers, key.chars, key.length, helper);
    }
    code->fences |= helper->fences;
    step->run = run_helper;
    step->data = helper;
}
