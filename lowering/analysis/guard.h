/* Builds the launch plan's guard: conditions that the host checks once, so that no thread has to. */
#pragma once

#include "ir/rewrite.h"
#include "lowering/launch_plan.h"

enum { NO_NODE = -1 };

/* The functions that make a node give NO_NODE if they cannot, or if they are given one. */
typedef struct Guard {
    Ir *ir;
    LaunchPlan *plan;
    int depth, visits;
} Guard;

/* The range of an integer, or of all the elements of a block of them. Loaded values have none. */
int guard_range(Guard *guard, MlirValue value);
int guard_constant(Guard *guard, int64_t value);
/* In 64 bits. */
int guard_combine(Guard *guard, PlanOp op, int left, int right);
/* Whether the node has one value for the whole launch. */
bool guard_is_exact(const Guard *guard, int node);
/* From 0 to the loop's trip count less 1. */
int guard_pass_number(Guard *guard, MlirOperation loop);
int guard_program_count(Guard *guard);

bool guard_require(Guard *guard, PlanCheck check);
/* Of an fp32 parameter, between two positive bounds. */
bool guard_require_float(Guard *guard, MlirValue parameter, float least, float greatest);

/* Every node must be computable at a launch, so an attempt that fails takes its nodes back. */
typedef struct GuardMark {
    int node_count, check_count, tensor_map_count;
} GuardMark;

GuardMark guard_mark(const Guard *guard);
void guard_undo(Guard *guard, GuardMark mark);

/* If a loop's carried scalar gains the same amount at every pass, that amount; else NO_VALUE. */
MlirValue induction_step(MlirValue carried);
