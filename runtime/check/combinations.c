/* Reductions, scans and maps, which run a routine on many elements. The elements are taken in order, since a
 * user's combiner need not commute. */
#include "runtime/check/checker.h"

#include <string.h>

typedef struct Combination {
    const Routine *routine;
    Axis axis;
    bool reverse;
} Combination;

/* Pairs of elements that wait for the routine. The step's own inputs stay as they are, so it works in
 * `blocks`. */
typedef struct Batch {
    Instance *instance;
    const Routine *routine;
    Element **blocks;
    int block_count, count;
    int targets[ROUTINE_LANES];
} Batch;

static void flush(Batch *batch) {
    if (batch->count)
        check_call(batch->instance, batch->routine, batch->count);
    for (int block = 0; block < batch->block_count; block++) {
        const Element *results = check_slot(batch->instance, batch->routine->results[block]);
        for (int lane = 0; lane < batch->count; lane++)
            batch->blocks[block][batch->targets[lane]] = results[lane];
    }
    batch->count = 0;
}

static inline void combine(Batch *batch, int earlier, int later, int target) {
    const Slot *arguments = batch->routine->arguments;
    for (int block = 0; block < batch->block_count; block++) {
        check_slot(batch->instance, arguments[block])[batch->count] = batch->blocks[block][earlier];
        check_slot(batch->instance, arguments[batch->block_count + block])[batch->count] =
            batch->blocks[block][later];
    }
    batch->targets[batch->count++] = target;
    if (batch->count == batch->routine->lanes)
        flush(batch);
}

/* Combines each position from `first` on, `2 * distance` apart, with the one `distance` before it. */
static void combine_level(Batch *batch, const Combination *c, int first, int distance, bool into_earlier) {
    Axis axis = c->axis;
    for (int outer = 0; outer < axis.outer; outer++) {
        for (int position = first; position < axis.extent; position += 2 * distance) {
            int later =
                (outer * axis.extent + (c->reverse ? axis.extent - 1 - position : position)) * axis.inner;
            int earlier = later + (c->reverse ? distance : -distance) * axis.inner;
            for (int i = 0; i < axis.inner; i++)
                combine(batch, earlier + i, later + i, (into_earlier ? earlier : later) + i);
        }
    }
    flush(batch);
}

static Batch start_batch(Instance *instance, const Step *step, Element **blocks) {
    const Routine *routine = ((const Combination *)step->data)->routine;
    for (int i = 0; i < step->input_count; i++) {
        blocks[i] = check_slot(instance, routine->copies[i]);
        memcpy(blocks[i], check_input(instance, step, i), step->inputs[i].count * sizeof(Element));
    }
    instance->next = step->target;
    return (Batch){
        .instance = instance, .routine = routine, .blocks = blocks, .block_count = step->input_count};
}

static void reduce(Instance *instance, const Step *step) {
    const Combination *c = step->data;
    Element *blocks[step->input_count];
    Batch batch = start_batch(instance, step, blocks);
    for (int distance = 1; distance < c->axis.extent; distance *= 2)
        combine_level(&batch, c, distance, distance, true);
    for (int block = 0; block < step->input_count; block++)
        for (int outer = 0; outer < c->axis.outer; outer++)
            memcpy(check_output(instance, step, block) + outer * c->axis.inner,
                   blocks[block] + outer * c->axis.extent * c->axis.inner, c->axis.inner * sizeof(Element));
}

/* Brent and Kung's: up a tree, and down again. */
static void scan(Instance *instance, const Step *step) {
    const Combination *c = step->data;
    Element *blocks[step->input_count];
    Batch batch = start_batch(instance, step, blocks);
    int distance = 1;
    for (; distance < c->axis.extent; distance *= 2)
        combine_level(&batch, c, 2 * distance - 1, distance, false);
    for (distance /= 2; distance > 0; distance /= 2)
        combine_level(&batch, c, 3 * distance - 1, distance, false);
    for (int block = 0; block < step->input_count; block++)
        memcpy(check_output(instance, step, block), blocks[block], step->count * sizeof(Element));
}

static void map(Instance *instance, const Step *step) {
    const Routine *routine = ((const Combination *)step->data)->routine;
    for (int first = 0; first < step->count; first += routine->lanes) {
        int lanes = step->count - first < routine->lanes ? step->count - first : routine->lanes;
        for (int i = 0; i < step->input_count; i++)
            memcpy(check_slot(instance, routine->arguments[i]), check_input(instance, step, i) + first,
                   lanes * sizeof(Element));
        check_call(instance, routine, lanes);
        for (int i = 0; i < step->output_count; i++)
            memcpy(check_output(instance, step, i) + first, check_slot(instance, routine->results[i]),
                   lanes * sizeof(Element));
    }
    instance->next = step->target;
}

void check_prepare_combination(CheckedKernel *code, Step *step, const Routine *routine) {
    MlirOperation op = step->op;
    Shape shape = ir_shape(ir_operand(op, 0));
    Combination c = {routine, check_axis(&shape, (int)ir_int_attr(op, "axis")), ir_int_attr(op, "reverse")};
    step->run = ir_opcode(op) == OP_REDUCE ? reduce : ir_opcode(op) == OP_SCAN ? scan : map;
    step->data = KEEP(code, Combination, c);
}
