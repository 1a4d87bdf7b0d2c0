/* AMD's matrix instructions: MFMA on CDNA, and WMMA on RDNA.
 *
 * The chip gives each lane part of a column of the result. Three liberties make that a run of a row instead,
 * which can be stored as a vector or be the next product's left operand as it stands:
 * - The operands are swapped, so that the chip computes the transpose.
 * - Which column of b a lane supplies is free, and moves the columns of the result alike.
 * - So is the order of k, if a and b agree. A row here may thus stand for several instructions, over which
 * each lane holds 16 contiguous bytes or more. */
#include "lowering/amd/amd.h"

#include <string.h>

typedef struct AmdInstruction {
    MatrixInstruction row;
    const char *intrinsic;
    int elements; /* of each operand, that a lane gives one instruction */
} AmdInstruction;

// clang-format off
#define A_ELEMENTS {{0, 1}, {0, 2}, {0, 4}, {0, 8}}
#define B_ELEMENTS {{1, 0}, {2, 0}, {4, 0}, {8, 0}}
#define ROWS_16 {1, 0}, {2, 0}, {4, 0}, {8, 0}
#define COLUMNS_16 {0, 1}, {0, 2}, {0, 4}, {0, 8}

/* The names have the rows and columns of the result, and the run of k that a lane holds. */
#define COLUMNS_32X32 {0, 1}, {0, 2}, {0, 8}, {0, 4}, {0, 16}
static const Fragment a_32x32_8  = {{ROWS_16, {16, 0}, {0, 8}},  3, A_ELEMENTS};
static const Fragment a_32x32_16 = {{ROWS_16, {16, 0}, {0, 16}}, 4, A_ELEMENTS};
static const Fragment b_32x32_8  = {{COLUMNS_32X32, {8, 0}},     3, B_ELEMENTS};
static const Fragment b_32x32_16 = {{COLUMNS_32X32, {16, 0}},    4, B_ELEMENTS};
static const Fragment c_32x32    = {{ROWS_16, {16, 0}, {0, 8}},  4, {{0, 1}, {0, 2}, {0, 4}, {0, 16}}};

static const Fragment a_16x16_4  = {{ROWS_16, {0, 4}, {0, 8}},       2, A_ELEMENTS};
static const Fragment a_16x16_8  = {{ROWS_16, {0, 8}, {0, 16}},      3, A_ELEMENTS};
static const Fragment a_16x16_16 = {{ROWS_16, {0, 16}, {0, 32}},     4, A_ELEMENTS};
static const Fragment b_16x16_4  = {{COLUMNS_16, {4, 0}, {8, 0}},    2, B_ELEMENTS};
static const Fragment b_16x16_8  = {{COLUMNS_16, {8, 0}, {16, 0}},   3, B_ELEMENTS};
static const Fragment b_16x16_16 = {{COLUMNS_16, {16, 0}, {32, 0}},  4, B_ELEMENTS};
static const Fragment c_16x16    = {{ROWS_16, {0, 4}, {0, 8}},       2, A_ELEMENTS};
/* The chip's fp64 result has its rows in another order. */
static const Fragment b_f64      = {{{0, 4}, {0, 8}, {0, 1}, {0, 2}, {4, 0}, {8, 0}}, 2, B_ELEMENTS};

/* Two instructions of 16x16, side by side. */
#define COLUMNS_16X32 {0, 1}, {0, 2}, {0, 8}, {0, 16}
static const Fragment b_16x32_8  = {{COLUMNS_16X32, {8, 0}, {16, 0}},  4, {{1, 0}, {2, 0}, {4, 0}, {0, 4}}};
static const Fragment b_16x32_16 = {{COLUMNS_16X32, {16, 0}, {32, 0}}, 5, {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {0, 4}}};
static const Fragment c_16x32    = {{ROWS_16, {0, 8}, {0, 16}},        3, A_ELEMENTS};

/* On RDNA 3, the two halves of a wave hold copies of the operands. */
static const Fragment a_rdna3    = {{ROWS_16, {0, 0}},                         4, A_ELEMENTS};
static const Fragment b_rdna3    = {{{0, 8}, {0, 1}, {0, 2}, {0, 4}, {0, 0}},  4, B_ELEMENTS};
static const Fragment a_rdna4_8  = {{ROWS_16, {0, 8}},                         3, A_ELEMENTS};
static const Fragment a_rdna4_16 = {{ROWS_16, {0, 16}},                        4, A_ELEMENTS};
static const Fragment b_rdna4_8  = {{COLUMNS_16, {8, 0}},                      3, B_ELEMENTS};
static const Fragment b_rdna4_16 = {{COLUMNS_16, {16, 0}},                     4, B_ELEMENTS};
static const Fragment c_rdna     = {{ROWS_16, {0, 8}},                         3, A_ELEMENTS};

#define ROW(intrinsic, elements, a, b, c, m, n, k, a_fragment, b_fragment, c_fragment, traits) \
    (const MatrixInstruction *)&(const AmdInstruction){ \
        {intrinsic " as " #m "x" #n "x" #k, SCALAR_##a, SCALAR_##b, SCALAR_##c, m, n, k, 0, \
         &(a_fragment), &(b_fragment), &(c_fragment), traits}, \
        "llvm.amdgcn." intrinsic, elements}

/* Each type has an MFMA of 32x32 and one of 16x16. */
#define MFMA(large, small, elements, a, c, traits) \
    ROW("mfma." large, elements, a, a, c, 32, 32, 16, a_32x32_8,  b_32x32_8,  c_32x32, MATRIX_LARGE | (traits)), \
    ROW("mfma." small, elements, a, a, c, 16, 32, 32, a_16x16_8,  b_16x32_8,  c_16x32, MATRIX_LARGE | (traits)), \
    ROW("mfma." small, elements, a, a, c, 16, 16, 32, a_16x16_8,  b_16x16_8,  c_16x16, MATRIX_LARGE | (traits)), \
    ROW("mfma." small, elements, a, a, c, 16, 16, 16, a_16x16_4,  b_16x16_4,  c_16x16, traits)
#define MFMA_BYTES(large, small, elements, a, b, c) \
    ROW("mfma." large, elements, a, b, c, 32, 32, 32, a_32x32_16, b_32x32_16, c_32x32, MATRIX_LARGE), \
    ROW("mfma." small, elements, a, b, c, 16, 32, 64, a_16x16_16, b_16x32_16, c_16x32, MATRIX_LARGE), \
    ROW("mfma." small, elements, a, b, c, 16, 16, 64, a_16x16_16, b_16x16_16, c_16x16, MATRIX_LARGE), \
    ROW("mfma." small, elements, a, b, c, 16, 16, 32, a_16x16_8,  b_16x16_8,  c_16x16, 0)
/* With the operands swapped, an intrinsic names b's format first. */
#define MFMA_FP8(formats, a, b) MFMA_BYTES("f32.32x32x16." formats, "f32.16x16x32." formats, 8, a, b, F32)

#define CDNA_ROWS \
    MFMA("f32.32x32x8f16",     "f32.16x16x16f16",     4, F16,  F32, 0), \
    MFMA("f32.32x32x8bf16.1k", "f32.16x16x16bf16.1k", 4, BF16, F32, 0), \
    MFMA("f32.32x32x2f32",     "f32.16x16x4f32",      1, F32,  F32, MATRIX_WHOLE_F32), \
    ROW("mfma.f64.16x16x4f64", 1, F64, F64, F64, 16, 16, 16, a_16x16_4, b_f64, c_16x16, 0)

const MatrixInstruction *const amd_cdna2_instructions[] = {
    MFMA_BYTES("i32.32x32x8i8", "i32.16x16x16i8", 4, I8, I8, I32),
    CDNA_ROWS, NULL};

const MatrixInstruction *const amd_cdna3_instructions[] = {
    MFMA("f32.32x32x4.xf32", "f32.16x16x8.xf32", 2, F32, F32, 0),
    MFMA_BYTES("i32.32x32x16.i8", "i32.16x16x32.i8", 8, I8, I8, I32),
    MFMA_FP8("fp8.fp8", E4M3_B8,  E4M3_B8),
    MFMA_FP8("bf8.fp8", E4M3_B8,  E5M2_B16),
    MFMA_FP8("fp8.bf8", E5M2_B16, E4M3_B8),
    MFMA_FP8("bf8.bf8", E5M2_B16, E5M2_B16),
    CDNA_ROWS, NULL};

const MatrixInstruction *const amd_rdna3_instructions[] = {
    ROW("wmma.f32.16x16x16.f16",  16, F16,  F16,  F32, 16, 16, 16, a_rdna3, b_rdna3, c_rdna, 0),
    ROW("wmma.f32.16x16x16.bf16", 16, BF16, BF16, F32, 16, 16, 16, a_rdna3, b_rdna3, c_rdna, 0),
    ROW("wmma.i32.16x16x16.iu8",  16, I8,   I8,   I32, 16, 16, 16, a_rdna3, b_rdna3, c_rdna, 0),
    NULL};

#define WMMA(name, a, b, c) ROW("wmma." name, 8, a, b, c, 16, 16, 16, a_rdna4_8, b_rdna4_8, c_rdna, 0)
#define WMMA_BYTES(name, a, b, c) \
    ROW("wmma." name, 8, a, b, c, 16, 16, 32, a_rdna4_16, b_rdna4_16, c_rdna, MATRIX_LARGE), WMMA(name, a, b, c)

const MatrixInstruction *const amd_rdna4_instructions[] = {
    WMMA("f32.16x16x16.f16",           F16,  F16,  F32),
    WMMA("f32.16x16x16.bf16",          BF16, BF16, F32),
    WMMA_BYTES("i32.16x16x16.iu8",     I8,   I8,   I32),
    WMMA_BYTES("f32.16x16x16.fp8.fp8", E4M3, E4M3, F32),
    WMMA_BYTES("f32.16x16x16.bf8.fp8", E4M3, E5M2, F32),
    WMMA_BYTES("f32.16x16x16.fp8.bf8", E5M2, E4M3, F32),
    WMMA_BYTES("f32.16x16x16.bf8.bf8", E5M2, E5M2, F32),
    NULL};
// clang-format on

/* WMMA is overloaded on its sums and on its operands, which are halves, the bits of bf16, or words of bytes.
 */
static LLVMValueRef declare(const Code *code, const AmdInstruction *instruction, LLVMTypeRef sums) {
    Scalar a = instruction->row.a, unit = a == SCALAR_F16 ? a : a == SCALAR_BF16 ? SCALAR_I16 : SCALAR_I32;
    unsigned id = LLVMLookupIntrinsicID(instruction->intrinsic, strlen(instruction->intrinsic));
    if (!LLVMIntrinsicIsOverloaded(id))
        return LLVMGetIntrinsicDeclaration(code->module, id, NULL, 0);
    LLVMTypeRef types[] = {sums, LLVMVectorType(code_type(code, unit),
                                                instruction->elements * scalar_bits(a) / scalar_bits(unit))};
    return LLVMGetIntrinsicDeclaration(code->module, id, types, COUNT_OF(types));
}

/* The three matrices come in order. A flag before one says that it is signed, and whatever follows them is 0.
 */
static LLVMValueRef issue(const Code *code, const AmdInstruction *instruction, const LLVMValueRef *a,
                          const LLVMValueRef *b, LLVMValueRef sums) {
    enum { MOST_PARAMETERS = 6 };
    LLVMValueRef function = declare(code, instruction, LLVMTypeOf(sums)), args[MOST_PARAMETERS];
    LLVMValueRef matrices[] = {code_vector(code, b, instruction->elements),
                               code_vector(code, a, instruction->elements), sums};
    int count = (int)LLVMCountParams(function);
    for (int i = 0, given = 0; i < count; i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, i));
        args[i] = given == COUNT_OF(matrices)  ? LLVMConstNull(type)
                  : code_bits(code, type) == 1 ? LLVMConstAllOnes(type)
                                               : code_reinterpret(code, matrices[given++], type);
    }
    return LLVMBuildCall2(code->builder, LLVMGlobalGetValueType(function), function, args, count, "");
}

void amd_multiply(const Code *code, MatrixStep *step) {
    const AmdInstruction *instruction = (const AmdInstruction *)step->instruction;
    int depth = 1 << instruction->row.a_fragment->element_bits;
    int pieces = (1 << instruction->row.b_fragment->element_bits) / depth, count = step->c_count / pieces;
    LLVMValueRef *b = step->b, *c = step->c;
    for (int piece = 0; piece < pieces; piece++, b += depth, c += count) {
        LLVMValueRef sums = code_vector(code, c, count);
        for (int k = 0; k < depth; k += instruction->elements)
            sums = issue(code, instruction, step->a + k, b + k, sums);
        for (int i = 0; i < count; i++)
            c[i] = code_member(code, sums, i);
    }
}
