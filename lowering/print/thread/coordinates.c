/* Where in its block the element in a register lies. Long formulas get a name at the top of the kernel. */
#include "lowering/print/thread/writer.h"

#include <string.h>

enum { LONGEST_PLAIN_FORMULA = 12 };

const Layout *value_layout(const Writer *w, MlirValue value) {
    const Layout *layout = value.ptr ? layout_of(w->ir, value) : NULL;
    return layout ? layout
                  : layout_get(w->ir, &(Shape){0}, &(Linear){.count = log2_ceil(w->indexing.thread.limit)},
                               log2_ceil(w->indexing.lane.limit));
}

Walk walk_value(const Writer *w, MlirValue value) {
    return walk_registers(&w->indexing, value_layout(w, value), ~0U);
}

/* In terms of `r`, which numbers the registers along the axis. */
static const char *axis_formula(const Writer *w, const Layout *layout, int axis) {
    Bits bits = index_axis_bits(&layout->shape, axis);
    Element element = element_of_thread(&w->indexing, &layout->threads);
    Counter r = {"r", 1, .limit = walk_extent(&layout->shape, axis, layout->registers)};
    element_count(&element, bits & layout->registers, &r);
    return element_formula(&w->indexing, &element, bits).text;
}

/* NULL unless the block is a matrix, or a batch of them. */
static const char *matrix_role(const Shape *shape, int axis) {
    static const char *const roles[] = {"column", "row", "batch"};
    bool is_matrix = shape->rank >= 2 && shape->rank <= COUNT_OF(roles) &&
                     shape->extents[shape->rank - 1] > 1 && shape->extents[shape->rank - 2] > 1;
    return is_matrix ? roles[shape->rank - 1 - axis] : NULL;
}

void coordinates_find_roles(Writer *w) {
    OpList ops = ir_collect(w->ir, w->ir->kernel, OP_NONE);
    Table seen = {.arena = w->arena};
    VEC_EACH(op, &ops) {
        const Layout *layout = ir_result_count(*op) ? layout_of(w->ir, ir_result(*op, 0)) : NULL;
        if (!layout || table_get(&seen, layout))
            continue;
        table_set(&seen, layout, layout);
        for (int axis = 0; axis < layout->shape.rank && matrix_role(&layout->shape, axis); axis++) {
            const char *formula = axis_formula(w, layout, axis);
            if (!table_find(&w->roles, formula, strlen(formula)))
                table_insert(&w->roles, formula, strlen(formula), matrix_role(&layout->shape, axis));
        }
    }
}

static const char *coordinate_function(Writer *w, const Layout *layout, int axis, const char *formula) {
    const char *role = matrix_role(&layout->shape, axis);
    role = role ? role : table_find(&w->roles, formula, strlen(formula));
    role = role ? role : "index";
    const char *key = arena_printf(w->arena, "%s %s", role, formula);
    const char *name = table_find(&w->coordinates, key, strlen(key));
    if (name)
        return name;
    for (int number = 0; !name || table_find(&w->coordinates, name, strlen(name)); number++)
        name = indexing_name(&w->indexing, arena_printf(w->arena, "%s%d", role, number));
    table_insert(&w->coordinates, name, strlen(name), name);
    table_insert(&w->coordinates, key, strlen(key), name);
    VEC_PUSH(w->arena, &w->coordinate_definitions,
             layout->registers & index_axis_bits(&layout->shape, axis)
                 ? arena_printf(w->arena, "auto %s = [&](int r) { return %s; };", name, formula)
                 : arena_printf(w->arena, "int %s = %s;", name, formula));
    return name;
}

Formula coordinate(Writer *w, const Layout *layout, const Element *element, int axis) {
    Bits bits = index_axis_bits(&layout->shape, axis), registers = bits & layout->registers;
    const char *formula = axis_formula(w, layout, axis);
    if (strlen(formula) > LONGEST_PLAIN_FORMULA && !w->has_own_ids) {
        const char *name = coordinate_function(w, layout, axis, formula);
        return registers ? formula_atom(w->arena, "%s(%s)", name,
                                        element_formula(&w->indexing, element, registers).text)
                         : formula_name(name);
    }
    Element own = element_of_thread(&w->indexing, &layout->threads);
    EACH_BIT(bit, registers)
        own.bits[bits_position(bit)] = element->bits[bits_position(bit)];
    return element_formula(&w->indexing, &own, bits);
}

const char *coordinate_subscripts(Writer *w, const Layout *layout, const Element *element) {
    Text text = {.arena = w->arena};
    text_append(&text, "", 0);
    for (int axis = 0; axis < layout->shape.rank; axis++)
        text_printf(&text, "[%s]", coordinate(w, layout, element, axis).text);
    return text.chars;
}

Formula is_within_axis(Writer *w, const Layout *layout, const Element *element, int axis) {
    const Shape *shape = &layout->shape;
    Bits bits = index_axis_bits(shape, axis), registers = bits & layout->registers;
    Bits last = bits_deposit(walk_extent(shape, axis, registers) - 1, registers);
    if (index_is_valid(shape, last | (bits & ~registers)))
        return (Formula){0};
    return formula_with(w->arena, coordinate(w, layout, element, axis), "<", shape->extents[axis]);
}

Formula is_within(Writer *w, const Layout *layout, const Element *element) {
    Formula condition = {0};
    for (int axis = 0; axis < layout->shape.rank; axis++)
        condition = formula_both(w->arena, condition, is_within_axis(w, layout, element, axis));
    return condition;
}

Formula is_first_thread(const Writer *w, Bits thread_bits) {
    const Counter *thread = &w->indexing.thread;
    Bits lowest = bits_lowest(thread_bits);
    if (!thread_bits)
        return (Formula){0};
    if (lowest > 1 && thread_bits + lowest == (Bits)thread->limit)
        return formula_with(w->arena, formula_name(thread->name), "<", lowest);
    Element id = {0};
    element_count(&id, thread->limit - 1, thread);
    Bits run = thread_bits & ~(thread_bits + lowest);
    return formula_both(w->arena, formula_with(w->arena, element_formula(&w->indexing, &id, run), "==", 0),
                        is_first_thread(w, thread_bits & ~run));
}

Formula is_owner(Writer *w, const Layout *layout, const Element *element) {
    return formula_both(w->arena, is_first_thread(w, layout_copy_bits(layout)),
                        is_within(w, layout, element));
}
