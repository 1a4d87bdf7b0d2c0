/* Evaluates a launch plan on the host, in interval arithmetic. This runs at every launch.
 * Emitted C holds a copy of this file, so it uses nothing of the project's but its own header. */
#include "lowering/launch_plan.h"

#include <sys/param.h>

typedef struct Range {
    int64_t least, greatest;
} Range;

static bool multiply(Range x, Range y, Range *out) {
    int64_t corners[4];
    if (__builtin_mul_overflow(x.least, y.least, &corners[0]) ||
        __builtin_mul_overflow(x.least, y.greatest, &corners[1]) ||
        __builtin_mul_overflow(x.greatest, y.least, &corners[2]) ||
        __builtin_mul_overflow(x.greatest, y.greatest, &corners[3]))
        return false;
    out->least = MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3]));
    out->greatest = MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3]));
    return true;
}

static Range divide(Range x, Range positive) {
    return (Range){x.least / (x.least < 0 ? positive.least : positive.greatest),
                   x.greatest / (x.greatest < 0 ? positive.greatest : positive.least)};
}

static Range remainder_of(Range x, Range positive) {
    if (x.least == x.greatest && positive.least == positive.greatest)
        return (Range){x.least % positive.least, x.least % positive.least};
    return (Range){MIN(0, MAX(x.least, 1 - positive.greatest)),
                   MAX(0, MIN(x.greatest, positive.greatest - 1))};
}

static bool combine(PlanOp op, Range x, Range y, Range *out) {
    switch (op) {
    case PLAN_BETWEEN: *out = (Range){x.least, MAX(x.least, y.greatest)}; return true;
    case PLAN_EITHER: *out = (Range){MIN(x.least, y.least), MAX(x.greatest, y.greatest)}; return true;
    case PLAN_MINIMUM: *out = (Range){MIN(x.least, y.least), MIN(x.greatest, y.greatest)}; return true;
    case PLAN_MAXIMUM: *out = (Range){MAX(x.least, y.least), MAX(x.greatest, y.greatest)}; return true;
    case PLAN_ADD:
        return !__builtin_add_overflow(x.least, y.least, &out->least) &&
               !__builtin_add_overflow(x.greatest, y.greatest, &out->greatest);
    case PLAN_SUBTRACT:
        return !__builtin_sub_overflow(x.least, y.greatest, &out->least) &&
               !__builtin_sub_overflow(x.greatest, y.least, &out->greatest);
    case PLAN_MULTIPLY: return multiply(x, y, out);
    default:
        if (y.least <= 0)
            return false;
        *out = op == PLAN_DIVIDE ? divide(x, y) : remainder_of(x, y);
        return true;
    }
}

static int64_t sign_extend(uint64_t value, int bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static bool evaluate_nodes(const LaunchPlan *plan, const uint64_t *arguments, const uint32_t grid[3],
                           Range *ranges) {
    for (int i = 0; i < plan->node_count; i++) {
        const PlanNode *node = &plan->nodes[i];
        Range *range = &ranges[i];
        if (node->op == PLAN_CONSTANT)
            range->least = range->greatest = node->value;
        else if (node->op == PLAN_ARGUMENT)
            range->least = range->greatest = sign_extend(arguments[node->value], node->bits);
        else if (node->op == PLAN_GRID)
            range->least = range->greatest = grid[node->value];
        else if (!combine(node->op, ranges[node->left], ranges[node->right], range))
            return false;
        if (sign_extend(range->least, node->bits) != range->least ||
            sign_extend(range->greatest, node->bits) != range->greatest)
            return false;
    }
    return true;
}

static TensorMapSpec follow_recipe(const TensorMapRecipe *recipe, const Range *ranges) {
    TensorMapSpec spec = {.address = ranges[recipe->address_node].least,
                          .rank = recipe->rank,
                          .element_bytes = recipe->element_bytes,
                          .swizzle_bytes = recipe->swizzle_bytes};
    for (int axis = 0; axis < recipe->rank; axis++) {
        spec.extents[axis] = ranges[recipe->extent_nodes[axis]].greatest;
        spec.stride_bytes[axis] = ranges[recipe->stride_nodes[axis]].least;
        spec.box[axis] = recipe->box[axis];
    }
    return spec;
}

bool launch_plan_evaluate(const LaunchPlan *plan, const uint64_t *arguments, const uint32_t grid[3],
                          TensorMapSpec *out_maps) {
    Range ranges[PLAN_MAX_NODES];
    if (!evaluate_nodes(plan, arguments, grid, ranges))
        return false;
    for (int i = 0; i < plan->check_count; i++) {
        const PlanCheck *check = &plan->checks[i];
        Range range = ranges[check->node];
        if (range.least < check->least || range.greatest > check->greatest)
            return false;
        if (check->multiple > 1 && (range.least != range.greatest || range.least % check->multiple))
            return false;
    }
    for (int i = 0; i < plan->tensor_map_count; i++)
        out_maps[i] = follow_recipe(&plan->tensor_maps[i], ranges);
    return true;
}

void launch_plan_grid(const LaunchPlan *plan, const uint32_t grid[3], int multiprocessors,
                      uint32_t out_grid[3]) {
    for (int axis = 0; axis < GRID_AXES; axis++)
        out_grid[axis] = plan->persistent ? 1 : grid[axis];
    if (plan->persistent)
        out_grid[0] = MIN(roundup(grid[0] * grid[1] * grid[2], plan->cluster),
                          (uint32_t)MAX(1, multiprocessors / plan->cluster) * plan->cluster);
}
