/* PTX, decoded once when a kernel is loaded. Inline assembly and NVVM intrinsics both become a small program
 * whose registers are the slots of the calling thread's frame, so each instruction is modelled in one place.
 */
#pragma once

#include "runtime/floats.h"
#include "runtime/sim/memory.h"

enum { PTX_LANES = 32, PTX_MAX_OPERANDS = 10, PTX_MAX_TYPES = 4 };
#define PTX_ALL_LANES ((LaneMask)UINT32_MAX)

typedef struct PtxType {
    const char *name;
    int bits, lanes; /* the width of an element, and how many share a register */
    bool is_signed;
    const FloatFormat *format; /* NULL unless it is a float */
} PtxType;

enum { PTX_CONSTANT = -1, PTX_SPECIAL = -2 };

typedef struct PtxValue {
    int slot; /* or one of the above. Writing to a constant does nothing, which serves for `_` */
    bool is_predicate;
    bool negated;  /* after `!` */
    bool is_float; /* `bits` holds a double until the instruction's type is known */
    uint64_t bits; /* the constant, or the number of the special register */
} PtxValue;

/* One value, `{a, b}`, `d|p`, or `[base + offset, {coordinates}]`. */
typedef struct PtxOperand {
    PtxValue *values;
    int count;
    bool is_address;
    int64_t offset;
} PtxOperand;

typedef enum PtxFlag {
    PTX_FTZ = 1 << 0,
    PTX_SAT = 1 << 1,
    PTX_SATFINITE = 1 << 2,
    PTX_RELU = 1 << 3,
    PTX_NAN = 1 << 4,
    PTX_APPROX = 1 << 5,
    PTX_INTEGRAL = 1 << 6, /* rounds to a whole number */
    PTX_HI = 1 << 7,
    PTX_WIDE = 1 << 8,
    PTX_CC = 1 << 9,
    PTX_WRAP = 1 << 10,
    PTX_SHIFTAMT = 1 << 11,
    PTX_AND = 1 << 12,
    PTX_OR = 1 << 13,
    PTX_XOR = 1 << 14,
    PTX_XORSIGN = 1 << 15,
    PTX_ORDERED = 1 << 16, /* volatile, or with memory-order semantics */
    PTX_TRANS = 1 << 17,
    PTX_NOINC = 1 << 18,
    PTX_MULTICAST = 1 << 19,
    PTX_EXPECT_TX = 1 << 20,
    PTX_CACHE_HINT = 1 << 21,
} PtxFlag;

typedef struct PtxInstruction PtxInstruction;
typedef void PtxRun(Thread *thread, const PtxInstruction *in);
typedef struct PtxIntegers PtxIntegers;

/* A row of the instruction set. Lists are words with spaces between, and a word may be a glob. */
typedef struct PtxOp {
    const char *name;
    const char *types;    /* a letter for each: `f` float, `i` anything else, `*` either */
    const char *operands; /* a letter for each: `a` address, `v` any other; optional after `?` */
    PtxRun *run;
    const char *modifiers; /* the optional ones */
    const char *modes;     /* one of these is needed, unless the first is `-`; its position is the mode */
    int since;             /* the first generation that has it */
    bool (*is_well_formed)(const PtxInstruction *in);
    union { /* for a `run` that serves several rows */
        int variant;
        uint64_t (*integer)(const PtxIntegers *x);
        double (*real)(const PtxInstruction *in, const double *x);
    };
} PtxOp;

struct PtxInstruction {
    const PtxOp *op;
    PtxValue guard;
    const PtxType *types[PTX_MAX_TYPES];
    unsigned flags;
    int mode;
    Rounding rounding;
    Space space;
    int width; /* from .v4, .x4 or .4d; else 1 */
    int m, n, k;
    int operand_count;
    PtxOperand operands[PTX_MAX_OPERANDS]; /* those left out are a constant 0 */
    int target;                            /* of a branch */
};

typedef struct PtxProgram {
    VEC(PtxInstruction) instructions;
    int slot_count;
} PtxProgram;

/* Each ends with an empty row. */
extern const PtxOp sim_ptx_integer_ops[], sim_ptx_float_ops[], sim_ptx_move_ops[], sim_ptx_access_ops[],
    sim_ptx_warp_ops[], sim_ptx_barrier_ops[], sim_ptx_mbarrier_ops[], sim_ptx_copy_ops[],
    sim_ptx_ldmatrix_ops[], sim_ptx_mma_ops[], sim_ptx_wgmma_ops[];

#define PTX_SHARED_SPACES "shared shared::cta shared::cluster "
#define PTX_ORDERS "relaxed acquire release acq_rel cta cluster gpu sys "

/* In `text`, `#3` is slot 3, and `#p3` the same as a predicate. The program's own registers come after the
 * first `slot_count`. NULL if refused. */
const PtxProgram *sim_ptx_parse(Rewriter *rewriter, const char *text, int slot_count);
/* Fills in all that the opcode says, and checks the operands against it. */
bool sim_ptx_decode(Rewriter *rewriter, const char *opcode, PtxInstruction *in);
/* NULL if there is none of that name. */
const PtxType *sim_ptx_find_type(const char *name);
/* -1 if there is none of that name. */
int sim_ptx_find_special(const char *name);
uint64_t sim_ptx_read_special(const Thread *thread, int special);
/* The PTX for an intrinsic, in the notation of inline assembly. NULL if it is not modelled. */
const char *sim_ptx_for_intrinsic(Arena *arena, const char *name, int operand_count);

static inline uint64_t ptx_value(const Thread *thread, const PtxValue *value) {
    if (value->slot >= 0)
        return thread->frame[value->slot] ^ value->negated;
    return value->slot == PTX_CONSTANT ? value->bits : sim_ptx_read_special(thread, (int)value->bits);
}

/* A register may hold anything above the width of the type that it is read as. */
static inline uint64_t ptx_get(const Thread *thread, const PtxInstruction *in, int operand) {
    return ptx_value(thread, in->operands[operand].values);
}

static inline uint64_t ptx_get_member(const Thread *thread, const PtxInstruction *in, int operand,
                                      int member) {
    return ptx_value(thread, &in->operands[operand].values[member]);
}

static inline uint64_t ptx_get_address(const Thread *thread, const PtxInstruction *in, int operand) {
    return ptx_get(thread, in, operand) + in->operands[operand].offset;
}

/* Sets a member of the first operand, if it has that many. */
static inline void ptx_set_member(Thread *thread, const PtxInstruction *in, int member, uint64_t bits) {
    const PtxOperand *result = in->operands;
    if (member < result->count && result->values[member].slot >= 0)
        thread->frame[result->values[member].slot] = bits;
}

static inline void ptx_set(Thread *thread, const PtxInstruction *in, uint64_t bits) {
    ptx_set_member(thread, in, 0, bits);
}

static inline uint64_t ptx_low_bits(uint64_t x, int bits) {
    return bits >= 64 ? x : x & (((uint64_t)1 << bits) - 1);
}

/* Element `lane` of a register, extended by its sign if it has one. */
static inline uint64_t ptx_element(const PtxType *type, uint64_t bits, int lane) {
    uint64_t top = bits << (64 - type->bits * (lane + 1));
    return type->is_signed ? (uint64_t)((int64_t)top >> (64 - type->bits)) : top >> (64 - type->bits);
}

static inline int ptx_type_bytes(const PtxType *type) {
    return type->bits * type->lanes / 8;
}

/* The nearest value that an integer type has. */
static inline uint64_t ptx_clamp(__int128 x, int bits, bool is_signed) {
    __int128 greatest = ptx_low_bits(UINT64_MAX, bits - is_signed), least = is_signed ? -greatest - 1 : 0;
    return (uint64_t)(x < least ? least : x > greatest ? greatest : x);
}

static inline __int128 ptx_integer(const PtxType *type, uint64_t bits, int lane) {
    uint64_t element = ptx_element(type, bits, lane);
    return type->is_signed ? (__int128)(int64_t)element : (__int128)element;
}

/* These two apply .ftz, and the second also the rounding, .sat, .satfinite and .relu. */
double sim_ptx_float(const PtxType *type, uint64_t bits, int lane, unsigned flags);
uint64_t sim_ptx_float_bits(const PtxType *type, double x, Rounding rounding, unsigned flags);
/* The lesser or the greater, where -0 is below +0 and a NaN counts as missing. */
double sim_ptx_extreme(double x, double y, bool greater);
