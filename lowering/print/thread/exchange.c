/* The ops that move elements between threads: conversions, gathers, histograms, and tiles. */
#include "ir/names.h"
#include "lowering/layout/conversion.h"
#include "lowering/print/thread/writer.h"

#include <string.h>

static const char *declare_shared(Writer *w, const char *wanted, MlirValue like, const Shape *shape) {
    Variable *variable = variable_new(w, wanted);
    Text extents = {.arena = w->arena};
    text_append(&extents, "", 0);
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&extents, "[%d]", shape->extents[axis]);
    write_line(w, "__shared__ %s %s%s;", type_name(w, ir_type(like)), variable->name, extents.chars);
    return variable->name;
}

void note_shared_access(Writer *w, const SharedAccess *access, int element_bytes, bool writes) {
    if (access->matrices)
        write_note(w, "by %smatrix.x%d%s", writes ? "st" : "ld", access->matrices,
                   access->transposed ? ".trans" : "");
    else if (access->group.count)
        write_note(w, "%d bytes at a time", element_bytes << access->group.count);
}

static void note_moves(Writer *w, const Layout *layout, const SharedMap *map, bool writes, bool padded) {
    SharedAccess access =
        shared_access(layout, map, shared_allows_matrices(w->options->target, layout, writes, padded), NULL);
    note_shared_access(w, &access, map->element_bytes, writes);
}

/* Both take the elements for which `condition` holds. */
static void write_to_shared(Writer *w, const char *array, MlirValue value, const Walk *walk,
                            Formula condition) {
    const Layout *layout = value_layout(w, value);
    write_each(w, walk, formula_both(w->arena, condition, is_owner(w, layout, &walk->element)), "%s%s = %s;",
               array, coordinate_subscripts(w, layout, &walk->element),
               value_at(w, value, &walk->element).text);
}

static void read_from_shared(Writer *w, const char *array, MlirValue value, const Walk *walk,
                             Formula condition) {
    const Layout *layout = value_layout(w, value);
    write_each(w, walk, formula_both(w->arena, condition, is_within(w, layout, &walk->element)), "%s = %s%s;",
               value_at(w, value, &walk->element).text, array,
               coordinate_subscripts(w, layout, &walk->element));
}

/* Puts the whole block into a new array, for all threads to read. */
static const char *publish(Writer *w, MlirValue value) {
    Walk walk = walk_value(w, value);
    const char *array = declare_shared(w, "scratch", value, &value_layout(w, value)->shape);
    write_to_shared(w, array, value, &walk, (Formula){0});
    write_barrier(w);
    return array;
}

void write_result_sharing(Writer *w, MlirValue result) {
    Walk walk = walk_value(w, result);
    write_note(w, "one thread acted for all that hold a copy");
    read_from_shared(w, publish(w, result), result, &walk, (Formula){0});
}

/* The lane that holds, in `from`, an element of this thread's. */
static Formula source_lane(const Writer *w, const Layout *from, const Element *element) {
    Element lane = {0};
    element_count(&lane, w->indexing.lane.limit - 1, &w->indexing.thread);
    for (int i = 0; i < from->lane_bits; i++)
        if (from->threads.images[i])
            lane.bits[i] = element->bits[bits_position(from->threads.images[i])];
    return element_formula(&w->indexing, &lane, w->indexing.lane.limit - 1);
}

static void convert_in_warp(Writer *w, MlirValue source, MlirValue result, const Conversion *plan) {
    Walk walk = walk_value(w, result);
    if (!plan->moves_lanes) {
        const Variable *array = materialize(w, source);
        write_note(w, "another layout, but no element changes threads");
        define_as(w, result, &walk, variable_element(w, array, &walk.element));
        return;
    }
    Element wanted = walk.element;
    const Counter *option = plan->chosen ? walk_add(&w->indexing, &walk, "e", plan->chosen) : NULL;
    Formula shuffled = formula_atom(w->arena, "__shfl(%s, %s)", value_at(w, source, &walk.element).text,
                                    source_lane(w, value_layout(w, source), &wanted).text);
    const Variable *target = define(w, result);
    write_note(w, "another layout, within each warp");
    if (!option) {
        write_each(w, &walk, (Formula){0}, "%s = %s;", variable_element(w, target, &wanted).text,
                   shuffled.text);
        return;
    }
    int scope = write_open_walk(w, &walk);
    const Variable *offered = variable_new(w, "offered");
    variable_declare(w, offered, value_type_name(w, source), shuffled.text);
    write_line(w, "if (%s == %s) %s = %s;", option->name,
               element_formula(&w->indexing, &wanted, plan->chosen).text,
               variable_element(w, target, &wanted).text, offered->name);
    write_close(w, scope, "}");
}

static Formula is_in_round(const Writer *w, const Walk *walk, Bits rounds, const Walk *trips) {
    if (!rounds)
        return (Formula){0};
    return formula_binary(w->arena, element_formula(&w->indexing, &walk->element, rounds),
                          "==", element_formula(&w->indexing, &trips->element, rounds));
}

static void convert_through_shared(Writer *w, MlirValue source, MlirValue result, const Conversion *plan) {
    const Layout *from = value_layout(w, source), *to = value_layout(w, result);
    Walk writing = walk_value(w, source), reading = walk_value(w, result), trips = {0};
    define(w, result);
    write_note(w, "another layout, by way of %d swizzled bytes", plan->bytes);
    const char *array = declare_shared(w, "scratch", source, &from->shape);
    const Counter *trip = plan->rounds ? walk_add(&w->indexing, &trips, "trip", plan->rounds) : NULL;
    int scope = write_open_walk(w, &trips);
    if (trip) {
        write_line(w, "if (%s > 0)", trip->name);
        w->lister.depth++;
        write_barrier(w);
        w->lister.depth--;
    }
    note_moves(w, from, &plan->map, true, true);
    write_to_shared(w, array, source, &writing, is_in_round(w, &writing, plan->rounds, &trips));
    write_barrier(w);
    note_moves(w, to, &plan->map, false, true);
    read_from_shared(w, array, result, &reading, is_in_round(w, &reading, plan->rounds, &trips));
    write_close(w, scope, "}");
}

void write_convert(Writer *w, MlirOperation op) {
    MlirValue source = ir_operand(op, 0), result = ir_result(op, 0);
    Conversion plan = conversion_plan(w->options->target, value_layout(w, source), value_layout(w, result),
                                      scalar_bytes(ir_scalar(result)));
    (plan.through_shared ? convert_through_shared : convert_in_warp)(w, source, result, &plan);
}

void write_reshape(Writer *w, MlirOperation op) {
    MlirValue result = ir_result(op, 0);
    Linear map;
    if (index_source_map(op, &map)) {
        write_elementwise(w, op);
        return;
    }
    const Layout *layout = value_layout(w, result);
    const char *array = publish(w, ir_operand(op, 0));
    Walk walk = walk_value(w, result);
    Formula position = coordinate(w, layout, &walk.element, 0);
    for (int axis = 1; axis < layout->shape.rank; axis++)
        position =
            formula_binary(w->arena, formula_with(w->arena, position, "*", layout->shape.extents[axis]), "+",
                           coordinate(w, layout, &walk.element, axis));
    const Variable *target = define(w, result);
    write_each(w, &walk, is_within(w, layout, &walk.element), "%s = ((%s *)%s)[%s];",
               variable_element(w, target, &walk.element).text, value_type_name(w, result), array,
               position.text);
}

void write_gather(Writer *w, MlirOperation op) {
    MlirValue result = ir_result(op, 0);
    const Layout *layout = value_layout(w, result);
    Text source = {.arena = w->arena};
    text_printf(&source, "%s", publish(w, ir_operand(op, 0)));
    Walk walk = walk_value(w, result);
    for (int axis = 0; axis < layout->shape.rank; axis++)
        text_printf(&source, "[%s]",
                    axis == ir_int_attr(op, "axis") ? value_at(w, ir_operand(op, 1), &walk.element).text
                                                    : coordinate(w, layout, &walk.element, axis).text);
    const Variable *target = define(w, result);
    write_each(w, &walk, is_within(w, layout, &walk.element), "%s = %s;",
               variable_element(w, target, &walk.element).text, source.chars);
}

void write_histogram(Writer *w, MlirOperation op) {
    MlirValue values = ir_operand(op, 0), result = ir_result(op, 0);
    const Layout *layout = value_layout(w, result);
    Walk bins = walk_value(w, result), walk = walk_value(w, values);
    const char *array = declare_shared(w, "bins", result, &layout->shape);
    write_each(w, &bins, is_owner(w, layout, &bins.element), "%s%s = 0;", array,
               coordinate_subscripts(w, layout, &bins.element));
    write_barrier(w);
    Formula bin = value_at(w, values, &walk.element);
    Formula counts = formula_both(w->arena, is_owner(w, value_layout(w, values), &walk.element),
                                  value_at(w, ir_operand(op, 1), &walk.element));
    Formula as_unsigned =
        formula_prefix(w->arena, arena_printf(w->arena, "(u%s)", value_type_name(w, values)), bin);
    write_each(
        w, &walk,
        formula_both(w->arena, counts, formula_with(w->arena, as_unsigned, "<", layout->shape.extents[0])),
        "atomicAdd(&%s[%s], 1);", array, bin.text);
    write_barrier(w);
    define(w, result);
    read_from_shared(w, array, result, &bins, (Formula){0});
}

static int stored_axis(const Tile *tile, int place) {
    int last = tile->shape.rank - 1;
    return tile->inner_axis == last || place < last - 1 ? place : 2 * last - 1 - place;
}

Shape tile_array_shape(const Tile *tile) {
    Shape shape = tile->shape;
    for (int place = 0; place < shape.rank; place++)
        shape.extents[place] = tile->shape.extents[stored_axis(tile, place)];
    return shape;
}

const char *tile_at(Writer *w, MlirValue tile, const Formula *coordinates) {
    int rank = ir_shape(tile).rank;
    if (life_of(w, tile)->is_inlined) {
        Formula source[TILE_MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            source[view_source_axis(ir_definer(tile), axis)] = coordinates[axis];
        return tile_at(w, ir_operand(ir_definer(tile), 0), source);
    }
    Text text = {.arena = w->arena};
    text_printf(&text, "%s", life_of(w, tile)->variable->name);
    for (int place = 0; place < rank; place++)
        text_printf(&text, "[%s]", coordinates[stored_axis(tile_of(w->ir, tile), place)].text);
    return text.chars;
}

/* After the block that is stored in it. */
static const char *tile_name(const Writer *w, MlirValue tile) {
    IR_EACH_USE(use, tile) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        if (ir_opcode(user) != OP_TILE_STORE)
            continue;
        const Variable *variable = life_of(w, ir_operand(user, 1))->variable;
        const char *name = variable ? variable->source_name : ir_variable_of(ir_operand(user, 1));
        if (name)
            return arena_printf(w->arena, "%s_shared", name);
    }
    return "tile";
}

void write_tile_alloc(Writer *w, MlirOperation op) {
    MlirValue result = ir_result(op, 0);
    const Tile *tile = tile_of(w->ir, result);
    write_note(w, "with a %d-byte swizzle", tile->swizzle_bytes);
    Shape shape = tile_array_shape(tile);
    const char *name = declare_shared(w, tile_name(w, result), result, &shape);
    variable_give(w, table_find(&w->variables, name, strlen(name)), result);
}

static const char *tile_element(Writer *w, MlirValue tile, const Layout *layout, const Element *element) {
    Formula coordinates[TILE_MAX_RANK];
    for (int axis = 0; axis < layout->shape.rank; axis++)
        coordinates[axis] = coordinate(w, layout, element, axis);
    return tile_at(w, tile, coordinates);
}

void write_tile_store(Writer *w, MlirOperation op) {
    MlirValue tile = ir_operand(op, 0), value = ir_operand(op, 1);
    const Layout *layout = value_layout(w, value);
    Walk walk = walk_value(w, value);
    note_moves(w, layout, &tile_of(w->ir, tile)->map, true, false);
    write_each(w, &walk, is_owner(w, layout, &walk.element), "%s = %s;",
               tile_element(w, tile, layout, &walk.element), value_at(w, value, &walk.element).text);
}

void write_tile_load(Writer *w, MlirOperation op) {
    MlirValue tile = ir_operand(op, 0), result = ir_result(op, 0);
    const Layout *layout = value_layout(w, result);
    Walk walk = walk_value(w, result);
    const Variable *target = define(w, result);
    note_moves(w, layout, &tile_of(w->ir, tile)->map, false, false);
    write_each(w, &walk, is_within(w, layout, &walk.element), "%s = %s;",
               variable_element(w, target, &walk.element).text, tile_element(w, tile, layout, &walk.element));
}
