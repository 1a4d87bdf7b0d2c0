/* The planning passes. lower.c lists their order. */
#pragma once

#include "ir/rewrite.h"
#include "lowering/layout/tile.h"
#include "lowering/lower.h"

typedef struct Planner {
    Ir *ir;
    const LowerOptions *options;
    const Target *target;
    LaunchPlan *plan;
    ThreadBits threads;
    int stage_limit;  /* lowered when the rings do not fit in shared memory */
    int deepest_ring; /* the most stages that a ring was given */
} Planner;

void plan_inductions(Planner *p);
void plan_dividends(Planner *p);
void plan_accesses(Planner *p);
void plan_dots(Planner *p);
void plan_pipelines(Planner *p);
void plan_versions(Planner *p);
void plan_layouts(Planner *p);
void plan_shared_memory(Planner *p);
void plan_barriers(Planner *p);
