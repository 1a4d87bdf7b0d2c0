/* The AMD model. Each intrinsic is a row with a handler, written from AMD's ISA guides for CDNA 2 and 3 and
 * RDNA 3 and 4. What AMD calls a wave is the machine's warp. */
#pragma once

#include "runtime/floats.h"
#include "runtime/sim/memory.h"

#include <string.h>

enum { AMD_MAX_OPERANDS = 10 };

typedef enum Chip { CHIP_CDNA2 = 1 << 0, CHIP_CDNA3 = 1 << 1, CHIP_RDNA3 = 1 << 2, CHIP_RDNA4 = 1 << 3 } Chip;
enum { CHIPS_CDNA = CHIP_CDNA2 | CHIP_CDNA3, CHIPS_RDNA = CHIP_RDNA3 | CHIP_RDNA4 };
enum { CHIPS_WITH_FP8 = CHIP_CDNA3 | CHIP_RDNA4 };

/* Types as AMD's instructions name them. */
typedef enum Element {
    ELEMENT_I8,
    ELEMENT_FP8,
    ELEMENT_BF8,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_I32,
    ELEMENT_XF32,
    ELEMENT_F32,
    ELEMENT_F64,
} Element;

typedef struct AmdCall AmdCall;
typedef void AmdRun(Thread *thread, const AmdCall *call);

typedef struct AmdOp {
    const char *name; /* an intrinsic's is without "llvm.amdgcn." and its types */
    AmdRun *run;      /* NULL for a hint */
    unsigned chips;   /* that have it; 0 for all */
    /* All the wave's lanes come to it, and then `run` is called once, for one that acts for the rest. */
    bool is_collective;
    int buffer_bytes; /* if it returns a pointer: that much of the thread's stack, for `run` to fill */
    bool (*is_well_formed)(const AmdCall *call);
    union { /* for a `run` that serves several rows */
        int variant;
        double (*real)(double x);
        const struct MatrixForm *matrix;
    };
} AmdOp;

typedef struct AmdOperand {
    int slot, bytes;
    const FloatFormat *format; /* NULL unless it is a float or a vector of them */
} AmdOperand;

/* Where the operands of an op lie in the frame. The result comes first, and overlaps none. */
struct AmdCall {
    const AmdOp *op;
    Chip chip;
    AmdOperand result, operands[AMD_MAX_OPERANDS];
    int operand_count, frame_words;
};

typedef struct AmdThread {
    Time released;         /* when it last passed a release fence */
    VEC(uint64_t) message; /* what it is printing: the format, and then the arguments */
} AmdThread;

typedef struct AmdProgram {
    Barrier barrier;           /* counts waves */
    uint64_t unacquired;       /* a bit for each wave that has passed no acquire fence since the barrier */
    struct Matrices *matrices; /* work space */
} AmdProgram;

/* Each ends with an empty row. */
extern const AmdOp sim_amd_program_ops[], sim_amd_lane_ops[], sim_amd_scalar_ops[], sim_amd_buffer_ops[],
    sim_amd_matrix_ops[];
/* NULL unless the name is of a function by which ockl, AMD's library, sends messages to the host. */
const AmdOp *sim_amd_find_message_op(const char *name);
/* NULL for an integer. */
const FloatFormat *sim_amd_format(Chip chip, Element element);
void sim_amd_rewrite_fence(Rewriter *rewriter);
/* Opens the barrier if it lacked only a wave that has now ended. */
void sim_amd_leave_barrier(Thread *thread);

static inline void *amd_bytes(const Thread *thread, const AmdCall *call, int operand) {
    return thread->frame + call->operands[operand].slot;
}

/* The first 64 bits. A narrower operand is extended with zeros. */
static inline uint64_t amd_get(const Thread *thread, const AmdCall *call, int operand) {
    return thread->frame[call->operands[operand].slot];
}

static inline void amd_set(Thread *thread, uint64_t bits) {
    thread->frame[0] = bits;
}
