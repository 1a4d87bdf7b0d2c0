/* The steps of a reduction or a scan, read off its layout: through registers, then lanes, then warps. */
#pragma once

#include "lowering/layout/layout.h"

typedef enum StepKind { STEP_REGISTERS, STEP_LANES, STEP_WARPS } StepKind;

/* Combines the partial results that differ in some bits of the index. */
typedef struct Step {
    StepKind kind;
    Bits bits;
    Bits remaining; /* the index bits that no step so far, this one included, has combined */
    Bits together;  /* those of `bits` whose partial results a thread reads from scratch as one vector */
    int offset;     /* of its scratch, for a step over warps */
    int slots;      /* partial results in that scratch */
} Step;

typedef struct Steps {
    int count;
    Step steps[MAX_BITS];
    int bytes; /* of scratch, in all */
} Steps;

/* The bytes of scratch that each of the op's operands takes for `slots` partial results. */
int steps_array_bytes(MlirOperation op, int operand, int slots);
/* From an index to its slot in the scratch of a step over warps. Neighbouring lanes have neighbouring
 * vectors, which are in different banks. */
Linear steps_slots(const Layout *layout, const Step *step);
Steps steps_plan(const Layout *layout, MlirOperation op);
/* If the region of a reduction or a scan is just one op that commutes, that op; else OP_NONE. */
Opcode combiner_opcode(MlirOperation op);
