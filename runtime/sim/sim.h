/* The simulator runs the LLVM module that would go to the GPU back end, on the host. It checks every memory
 * access, and looks for shared-memory races. Threads may load and launch at once, even the same kernel. */
#pragma once

#include "lowering/launch_plan.h"
#include "lowering/target.h"
#include "runtime/interrupter.h"

#include <llvm-c/Types.h>
#include <stdio.h>

enum { SIM_MAX_RESIDENT_THREADS = 132 * 1024 };

typedef enum SimStatus {
    SIM_OK,
    SIM_UNSUPPORTED, /* the module holds something that is not modelled */
    SIM_OUT_OF_MEMORY,
    SIM_OUT_OF_BOUNDS,
    SIM_MISALIGNED,
    SIM_RACE, /* a barrier, a wait or a fence is missing */
    SIM_DEADLOCK,
    SIM_ASSERT_FAILED,
    SIM_ILLEGAL, /* a trap, or an instruction or a launch that breaks the target's rules */
    SIM_OVER_BUDGET,
    SIM_INTERRUPTED,
} SimStatus;

typedef struct SimFailure {
    SimStatus status;
    char message[1024]; /* without the place, the program or the thread */
    char file[1024];    /* empty, and `line` is 0, where the module has no debug location */
    int line, column;
    uint32_t program[3];
    int thread; /* -1 if no thread was running; then `program` means nothing */
} SimFailure;

/* Host memory that the kernel may read and write. Ranges may overlap, and come in any order. */
typedef struct SimRange {
    uint64_t address, size;
} SimRange;

static inline bool sim_range_holds(SimRange range, uint64_t address, uint64_t size) {
    return address - range.address <= range.size && size <= range.size - (address - range.address);
}

typedef enum SimFlag {
    SIM_IGNORE_RACES = 1 << 0, /* faster; a missing barrier or wait then shows only as a wrong answer */
    SIM_UNTRACED = 1 << 1,     /* it is not the user's launch, so TCC_KERNEL_SIM_TRACE leaves it out */
} SimFlag;

typedef struct SimLaunch {
    uint32_t grid[3];
    const uint64_t *arguments;        /* each parameter but the tensor maps, in the low bytes of a word */
    const TensorMapSpec *tensor_maps; /* one for each of the plan's recipes */
    const SimRange *ranges;
    int range_count;
    const SimRange *read_only_ranges; /* those among them that the host may not let it write */
    int read_only_count;
    uint64_t seed;            /* orders the warps; 0 takes TCC_KERNEL_SIM_SEED, if that is set */
    unsigned flags;           /* of SimFlag */
    FILE *output;             /* where the kernel prints; NULL for standard output */
    double limit_scale;       /* see budget.h */
    uint64_t *work;           /* optional: what the launch spends is added to it */
    Interrupter *interrupter; /* optional */
} SimLaunch;

typedef struct SimKernel SimKernel;

/* Takes over the module and its context, even if it fails and returns NULL. Keeps no pointer to the plan. */
SimKernel *sim_load(LLVMModuleRef module, LLVMContextRef context, const char *name, const Target *target,
                    const LaunchPlan *plan, SimFailure *out_failure);
/* Returns when the grid has finished, or at its first fault. */
SimStatus sim_launch(const SimKernel *kernel, const SimLaunch *launch, SimFailure *out_failure);
/* Accepts NULL. */
void sim_release(SimKernel *kernel);
