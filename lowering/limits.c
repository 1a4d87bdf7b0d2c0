#include "lowering/limits.h"

#include "ir/rewrite.h"
#include "ir/stack.h"
#include "lowering/layout/access.h"
#include "lowering/layout/matrix.h"

#include <inttypes.h>
#include <sys/param.h>

enum { MAX_THREAD_ELEMENTS = 4096, MAX_THREAD_INSTRUCTIONS = 250000 };
/* Planning makes many ops of a product or an access, and analyses what a loop carries in several rounds. */
enum { HEAVY_LENGTH = 10 };
/* Several passes visit an op once for each op that it is inside, and a layout lists a thread's elements. */
enum { LEVELS_PER_LENGTH = 16, ELEMENTS_PER_LENGTH = 32768, AXES_PER_LENGTH = 8 };
/* Rough numbers of instructions. An exchange is the shuffles and shared memory of a reduction or a scan. */
enum { DEAR_ELEMENT = 8, EXCHANGE = 64, DEPTH_PER_MATRIX_STEP = 64 };

typedef struct Survey {
    MlirOperation largest;
    int64_t largest_size, total;
} Survey;

static Survey survey(Ir *ir, int64_t (*size_of)(const Ir *, MlirOperation)) {
    Survey found = {.largest = ir->kernel};
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        int64_t size = size_of(ir, *op);
        found.total += size;
        if (size > found.largest_size)
            found = (Survey){*op, size, found.total};
    }
    return found;
}

static int64_t length_of(MlirOperation op, int depth) {
    bool is_heavy = ir_opcode(op) == OP_DOT || (is_access(op) && ir_is_block(access_pointer(op)));
    int64_t length =
        (is_heavy ? HEAVY_LENGTH : 1) + (ir_is_loop(op) ? HEAVY_LENGTH * ir_result_count(op) : 0);
    for (int i = 0; i < ir_result_count(op); i++) {
        Shape shape = ir_shape(ir_result(op, i));
        length += index_all_bits(&shape) / ELEMENTS_PER_LENGTH + shape.rank / AXES_PER_LENGTH;
    }
    length *= 1 + depth / LEVELS_PER_LENGTH;
    for (int region = 0; region < ir_region_count(op); region++)
        IR_EACH_OP(inner, ir_body(op, region))
            length += length_of(inner, depth + 1);
    return length;
}

int64_t limits_length(const Ir *ir) {
    return length_of(ir->kernel, 0);
}

bool limits_check_length(const Ir *ir) {
    int64_t length = limits_length(ir);
    return length <= MAX_LENGTH ||
           ir_error(ir, ir->kernel,
                    "the kernel has %" PRId64
                    " operations once it is simplified and weighted, and the limit is %d; "
                    "use `range` in place of `tl.static_range`, or split the kernel",
                    length, MAX_LENGTH);
}

static int held_elements(const Ir *ir, MlirValue value) {
    const Layout *layout = layout_of(ir, value);
    return layout ? layout->count : 1;
}

static int64_t thread_elements(const Ir *ir, MlirOperation op) {
    int most = 1;
    for (int i = 0; i < ir_result_count(op); i++)
        most = MAX(most, held_elements(ir, ir_result(op, i)));
    for (int i = 0; i < ir_operand_count(op); i++)
        most = MAX(most, held_elements(ir, ir_operand(op, i)));
    return most;
}

static bool combines(MlirOperation op) {
    return ir_opcode(op) == OP_REDUCE || ir_opcode(op) == OP_SCAN;
}

static int64_t instructions_per_element(MlirOperation op) {
    if (ir_opcode(op) == OP_PRINT)
        return (int64_t)DEAR_ELEMENT * MAX(1, ir_operand_count(op));
    if (ir_opcode(op) != OP_MMA)
        return is_access(op) || ir_has_trait(op, TRAIT_COSTLY) ? DEAR_ELEMENT : 1;
    Shape a = ir_shape(ir_operand(op, MATRIX_A));
    int depth = a.extents[a.rank - 1];
    return ir_string_attr_is(op, "instruction", "fma") ? depth : 1 + depth / DEPTH_PER_MATRIX_STEP;
}

static int64_t thread_instructions(const Ir *ir, MlirOperation op) {
    if (ir_has_trait(op, TRAIT_VIEW | TRAIT_TERMINATOR) || ir_opcode(op) == OP_SPLAT ||
        ir_opcode(op) == OP_CONSTANT)
        return 0;
    int64_t count = thread_elements(ir, op) * instructions_per_element(op) + (combines(op) ? EXCHANGE : 0);
    /* The region of a reduction, a scan or a map is emitted for each element. */
    for (MlirOperation outer = ir_parent(op); outer.ptr; outer = ir_parent(outer))
        if (combines(outer) || ir_opcode(outer) == OP_MAP_ELEMENTS)
            return count * thread_elements(ir, outer);
    return count;
}

static bool refuse_instructions(Ir *ir, MlirOperation largest, const char *qualifier, int64_t count) {
    return ir_error(ir, largest,
                    "out of resources: each thread would have %s %" PRId64 " instructions, and the "
                    "limit is %d; use smaller blocks, more warps or less unrolling",
                    qualifier, count, MAX_THREAD_INSTRUCTIONS);
}

/* These two are summed over all threads. */
static int64_t product_instructions(const Ir *ir, MlirOperation op) {
    (void)ir;
    if (ir_opcode(op) != OP_DOT)
        return 0;
    Shape a = ir_shape(ir_operand(op, MATRIX_A)), result = ir_shape(ir_result(op, 0));
    return (int64_t)shape_elements(&result) * (1 + a.extents[a.rank - 1] / DEPTH_PER_MATRIX_STEP);
}

static int64_t access_instructions(const Ir *ir, MlirOperation op) {
    (void)ir;
    if (!is_access(op))
        return 0;
    Shape pointers = ir_shape(ir_operand(op, 0));
    return (int64_t)shape_elements(&pointers) * DEAR_ELEMENT;
}

/* Planning keeps every product. Without any there is no copy engine, so it keeps every distinct access. */
bool limits_check_least_code(Ir *ir, int threads) {
    Survey least = survey(ir, ir_contains(ir->kernel, OP_DOT) ? product_instructions : access_instructions);
    return least.total / threads <= MAX_THREAD_INSTRUCTIONS ||
           refuse_instructions(ir, least.largest, "at least", least.total / threads);
}

bool limits_check_thread_code(Ir *ir) {
    Survey elements = survey(ir, thread_elements), instructions = survey(ir, thread_instructions);
    if (elements.largest_size > MAX_THREAD_ELEMENTS)
        return ir_error(ir, elements.largest,
                        "out of resources: each thread would hold %" PRId64
                        " elements of this block, and the "
                        "limit is %d; use more warps, or loop over smaller blocks",
                        elements.largest_size, MAX_THREAD_ELEMENTS);
    return instructions.total <= MAX_THREAD_INSTRUCTIONS ||
           refuse_instructions(ir, instructions.largest, "about", instructions.total);
}

static int64_t shared_bytes(const Ir *ir, MlirOperation op) {
    (void)ir;
    return ir_int_attr(op, "bytes");
}

bool limits_check_shared_memory(Ir *ir, const Target *target, int needed_bytes) {
    if (needed_bytes <= target->max_shared_bytes)
        return true;
    Survey bytes = survey(ir, shared_bytes);
    return ir_error(ir, bytes.largest,
                    "out of resources: the kernel needs %d bytes of shared memory, %" PRId64 " of them here, "
                    "but %s has %d; use smaller blocks",
                    needed_bytes, bytes.largest_size, target->name, target->max_shared_bytes);
}

typedef struct Errand {
    bool (*work)(void *context);
    void *context;
    bool answer;
} Errand;

static void *run_errand(void *context) {
    Errand *errand = context;
    errand->answer = errand->work(errand->context);
    return NULL;
}

bool limits_call_with_stack(const Ir *ir, size_t bytes, bool (*work)(void *context), void *context) {
    Errand errand = {work, context, false};
    if (!stack_call(bytes, run_errand, &errand))
        return ir_error(ir, ir->kernel,
                        "the kernel needs a larger stack to compile on, and no thread could be started");
    return errand.answer;
}
