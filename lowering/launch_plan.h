/* What a launcher must do to run a compiled kernel. The plan is plain data, so it is cached with the code.
 *
 * The kernel takes the IR's parameters in order (a boolean as one byte), then the grid's three extents if
 * it is persistent, and then one tensor map for each recipe here: 128 bytes by value, aligned to 64. All its
 * shared memory is dynamic. */
#pragma once

#include "ir/arena.h"

#include <stdint.h>

enum { PLAN_MAX_NODES = 256, PLAN_MAX_CHECKS = 96, PLAN_MAX_TENSOR_MAPS = 12, TENSOR_MAP_MAX_RANK = 5 };

enum { GRID_AXES = 3 };

typedef enum PlanOp {
    PLAN_CONSTANT, /* `value` */
    PLAN_ARGUMENT, /* parameter number `value`, sign-extended */
    PLAN_GRID,     /* the grid's extent along axis `value` */
    PLAN_BETWEEN,  /* anything from the least of `left` to the greatest of `right` */
    PLAN_EITHER,
    PLAN_ADD,
    PLAN_SUBTRACT,
    PLAN_MULTIPLY,
    PLAN_DIVIDE,
    PLAN_REMAINDER,
    PLAN_MINIMUM,
    PLAN_MAXIMUM,
} PlanOp;

/* A step of integer arithmetic on the host. It stands for the range of values that a launch can give it. */
typedef struct PlanNode {
    uint8_t op;
    uint8_t bits; /* of the signed type that the kernel computes it in; the guard fails if it could wrap */
    uint16_t left, right;
    int64_t value;
} PlanNode;

/* The guard holds if every value of each checked node is in range and a multiple of `multiple`. */
typedef struct PlanCheck {
    int node, multiple;
    int64_t least, greatest;
} PlanCheck;

/* Axis 0 is the contiguous one. Elements outside the extents read as zero and are not written. */
typedef struct TensorMapSpec {
    uint64_t address;
    int rank, element_bytes, swizzle_bytes; /* a swizzle of 32, 64 or 128 bytes, or 0 for none */
    uint64_t extents[TENSOR_MAP_MAX_RANK];
    uint64_t stride_bytes[TENSOR_MAP_MAX_RANK]; /* entry 0 is `element_bytes` */
    uint32_t box[TENSOR_MAP_MAX_RANK];
} TensorMapSpec;

/* A TensorMapSpec with nodes for what depends on the launch. */
typedef struct TensorMapRecipe {
    int address_node;
    int rank, element_bytes, swizzle_bytes;
    int extent_nodes[TENSOR_MAP_MAX_RANK], stride_nodes[TENSOR_MAP_MAX_RANK];
    uint32_t box[TENSOR_MAP_MAX_RANK];
} TensorMapRecipe;

typedef struct LaunchPlan {
    int threads, shared_bytes;
    int cluster; /* programs in a cluster, along the grid's first axis */
    /* Launch at most one program for each multiprocessor, along one axis: each runs many of the grid's. */
    bool persistent;
    int node_count, check_count, tensor_map_count;
    PlanNode nodes[PLAN_MAX_NODES];
    PlanCheck checks[PLAN_MAX_CHECKS];
    TensorMapRecipe tensor_maps[PLAN_MAX_TENSOR_MAPS];
} LaunchPlan;

/* Gives the grid to launch in place of `grid`, on a device with that many multiprocessors. */
void launch_plan_grid(const LaunchPlan *plan, const uint32_t grid[3], int multiprocessors,
                      uint32_t out_grid[3]);

/* `arguments` has each parameter in the low bytes of a word. If the guard holds, fills in a spec for each
 * recipe. If not, the launch needs the general variant: the kernel compiled without `use_guard`. */
bool launch_plan_evaluate(const LaunchPlan *plan, const uint64_t *arguments, const uint32_t grid[3],
                          TensorMapSpec *out_maps);
