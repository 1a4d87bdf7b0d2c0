#include "lowering/explain/explainer.h"

#include "lowering/print/print.h"

#include <stdio.h>
#include <string.h>

enum { LANE_WORK = 4 };

Origin explain_origin(const Explainer *e, MlirOperation op) {
    Span span = ir_location_span(e->ir, mlirOperationGetLocation(op));
    if (!span.source)
        span = ir_location_span(e->ir, mlirOperationGetLocation(e->ir->kernel));
    const MlirOperation *slot = table_get(&e->slots, op.ptr);
    int order = slot ? (int)(slot - e->ops.items) : 0;
    return span.source ? (Origin){span.source->path, diag_position(span.source, span.begin), order}
                       : (Origin){0};
}

const Layout *explain_layout(const Explainer *e, MlirValue value) {
    const Layout *layout = layout_of(e->ir, value);
    return layout ? layout : e->scalar_layout;
}

static Basis basis_of(const Explainer *e, const Shape *shape, const Bits *images, int count) {
    int *coordinates = ARENA_NEW(e->ir->arena, int, (size_t)count * shape->rank);
    for (int i = 0; i < count * shape->rank; i++)
        coordinates[i] = index_coordinate(shape, images[i / shape->rank], i % shape->rank);
    return (Basis){count, coordinates};
}

static Linear each_bit(Bits set) {
    Linear bits = {0};
    EACH_BIT(bit, set)
        linear_push(&bits, bit);
    return bits;
}

Basis explain_basis(const Explainer *e, const Shape *shape, Bits set) {
    Linear bits = each_bit(set);
    return basis_of(e, shape, bits.images, bits.count);
}

Spread *explain_new_spread(Explainer *e, const Shape *shape, const Linear *registers, const Linear *threads) {
    int lane_bits = e->scalar_layout->lane_bits;
    Spread *spread = ARENA_NEW(e->ir->arena, Spread, 1);
    *spread = (Spread){.number = e->out->spreads.count,
                       .shape = *shape,
                       .registers = basis_of(e, shape, registers->images, registers->count),
                       .lanes = basis_of(e, shape, threads->images, lane_bits),
                       .warps = basis_of(e, shape, threads->images + lane_bits, threads->count - lane_bits),
                       .held = 1 << registers->count};
    VEC_PUSH(e->ir->arena, &e->out->spreads, spread);
    return spread;
}

const Spread *explain_spread(Explainer *e, MlirValue value) {
    const Layout *layout = layout_of(e->ir, value);
    Spread *spread = layout ? table_get(&e->spreads, layout) : NULL;
    if (spread || !layout)
        return spread;
    Linear registers = each_bit(layout->registers);
    spread = explain_new_spread(e, &layout->shape, &registers, &layout->threads);
    spread->held = layout->count;
    spread->name = print_layout_name(e->ir->arena, value);
    table_set(&e->spreads, layout, spread);
    return spread;
}

const void *explain_place(MlirOperation op) {
    return ir_unnamed_location(mlirOperationGetLocation(op)).ptr;
}

bool explain_find_access(Explainer *e, MlirOperation op, const AccessFact *wanted, AccessFact **out_fact) {
    char key[256];
    snprintf(key, sizeof key, "%p %p %d %d %d %s %s %s %s", explain_place(op), (const void *)wanted->spread,
             wanted->is_shared, wanted->bytes, wanted->cut_bytes, wanted->kind, wanted->means,
             wanted->version ? wanted->version : "", wanted->subject);
    *out_fact = table_find(&e->accesses, key, strlen(key));
    if (*out_fact)
        return false;
    *out_fact = arena_copy(e->ir->arena, wanted, sizeof *wanted);
    (*out_fact)->origin = explain_origin(e, op);
    table_insert(&e->accesses, key, strlen(key), *out_fact);
    VEC_PUSH(e->ir->arena, &e->out->accesses, *out_fact);
    return true;
}

void explain_count_request(Explainer *e, AccessFact *fact, WarpAccess *request, int warp) {
    e->follower.work += (int64_t)LANE_WORK * e->options->target->warp_size;
    if (!request->active)
        return;
    const Chip *chip = e->out->chip;
    MemoryCost cost =
        fact->is_shared ? chip_count_wavefronts(chip, request) : chip_count_sectors(chip, request);
    if (!fact->requests++ ||
        cost.actual - cost.ideal > fact->dearest_cost.actual - fact->dearest_cost.ideal) {
        fact->dearest = *request;
        fact->dearest_cost = cost;
        fact->dearest_warp = warp % e->options->num_warps;
    }
    fact->cost.actual += cost.actual;
    fact->cost.ideal += cost.ideal;
}
