/* Types, names and variables. A value moves into the variable of an earlier one that nothing reads any more,
 * if the source gave both one name, or if a loop or a branch would otherwise have to copy it there. */
#include "ir/names.h"
#include "lowering/layout/steps.h"
#include "lowering/print/thread/writer.h"

#include <string.h>

/* C++'s own words, and those that the listing uses. */
static const char reserved[] =
    " alignas alignof asm auto bool break case catch char class const constexpr continue default delete do double"
    " else enum explicit export extern false float for friend goto if inline int long mutable namespace new"
    " nullptr operator private protected public register return short signed sizeof static struct switch"
    " template this throw true try typedef typename union unsigned using virtual void volatile while xor"
    " half uchar ushort uint ulong int2 int4 abs min max floor ceil fma exp exp2 log log2 sin cos sqrt rsqrt erf"
    " fmin fmax minimum maximum umin umax udiv urem ushr print grid blockIdx threadIdx gridDim INFINITY NAN ";

const char *type_name(const Writer *w, MlirType type) {
    static const char *const names[] = {
        [SCALAR_I1] = "bool",           [SCALAR_I8] = "char",         [SCALAR_I16] = "short",
        [SCALAR_I32] = "int",           [SCALAR_I64] = "long",        [SCALAR_E4M3] = "fp8e4nv",
        [SCALAR_E5M2] = "fp8e5",        [SCALAR_E4M3_B8] = "fp8e4b8", [SCALAR_E5M2_B16] = "fp8e5b16",
        [SCALAR_E4M3_B15] = "fp8e4b15", [SCALAR_F16] = "half",        [SCALAR_BF16] = "bfloat16",
        [SCALAR_F32] = "float",         [SCALAR_F64] = "double"};
    if (ir_type_scalar(type) != SCALAR_POINTER)
        return names[ir_type_scalar(type)];
    const char *pointee = type_name(w, ir_pointee_type(type));
    return arena_printf(w->arena, "%s%s", pointee, strchr(pointee, '*') ? "*" : " *");
}

const char *value_type_name(const Writer *w, MlirValue value) {
    const Tile *tile = tile_of(w->ir, value);
    if (!tile)
        return type_name(w, ir_type(value));
    Text text = {.arena = w->arena};
    text_printf(&text, "Tile<%s", type_name(w, ir_type(value)));
    Shape shape = tile_array_shape(tile);
    for (int axis = 0; axis < shape.rank; axis++)
        text_printf(&text, ", %d", shape.extents[axis]);
    text_printf(&text, ">");
    return text.chars;
}

static bool is_in_use(const Writer *w, const char *name) {
    const Variable *variable = table_find(&w->variables, name, strlen(name));
    return (variable && !variable->is_gone) || strstr(reserved, arena_printf(w->arena, " %s ", name));
}

static const char *numbered(const Writer *w, const char *name, intptr_t number) {
    return number ? arena_printf(w->arena, "%s_%d", name, (int)number) : name;
}

/* Scopes nest, so the numbers that are in use are the lowest ones. */
static const char *free_name(Writer *w, const char *wanted) {
    intptr_t number = (intptr_t)table_find(&w->last_numbers, wanted, strlen(wanted));
    while (number && !is_in_use(w, numbered(w, wanted, number - 1)))
        number--;
    while (is_in_use(w, numbered(w, wanted, number)))
        number++;
    table_insert(&w->last_numbers, wanted, strlen(wanted), (void *)number);
    return numbered(w, wanted, number);
}

Variable *variable_new(Writer *w, const char *wanted) {
    const char *name = free_name(
        w, wanted ? wanted : indexing_name(&w->indexing, arena_printf(w->arena, "t%d", w->temporaries++)));
    Variable *variable = ARENA_NEW(w->arena, Variable, 1);
    variable->name = name;
    table_insert(&w->variables, name, strlen(name), variable);
    VEC_PUSH(w->arena, &w->scope, variable);
    return variable;
}

Variable *variable_for_registers(Writer *w, const char *wanted, const Layout *layout, Bits held) {
    Variable *variable = variable_new(w, wanted);
    variable->shape = layout->shape;
    variable->held = held & layout->registers;
    return variable;
}

/* The parameter that a pointer comes from, or NULL. */
static const char *root_name(const Writer *w, MlirValue pointer) {
    for (MlirOperation op;
         (op = ir_definer(pointer)).ptr && ir_has_trait(op, TRAIT_PURE) && ir_operand_count(op);)
        pointer = ir_operand(op, 0);
    return ir_param_of(w->ir, pointer) ? ir_param_of(w->ir, pointer)->name : NULL;
}

/* For a value that the source leaves nameless. NULL if there is nothing to say of it. */
static const char *suggest_name(const Writer *w, MlirValue value) {
    static const char *const reductions[OP_COUNT] = {[OP_ADDF] = "sum",         [OP_ADDI] = "sum",
                                                     [OP_MAXNUMF] = "largest",  [OP_MAXSI] = "largest",
                                                     [OP_MINNUMF] = "smallest", [OP_MINSI] = "smallest"};
    MlirOperation op = ir_definer(value), user = ir_only_user(value);
    if (is_version_test(op))
        op = ir_definer(ir_operand(ir_terminator(op, 0), 0));
    const char *root = ir_scalar(value) == SCALAR_POINTER ? root_name(w, value)
                       : ir_opcode(op) == OP_LOAD         ? root_name(w, ir_operand(op, 0))
                                                          : NULL;
    if (root)
        return arena_printf(w->arena, "%s_%s", root, ir_opcode(op) == OP_LOAD ? "loaded" : "at");
    switch (ir_opcode(op)) {
    case OP_REDUCE: return reductions[combiner_opcode(op)];
    case OP_SCAN: return "scanned";
    case OP_MMA: return "product";
    default: return user.ptr && is_version_test(user) ? "is_fast" : NULL;
    }
}

static const char *reuse_key(const Writer *w, MlirValue value) {
    const char *name = ir_variable_of(value);
    return name ? arena_printf(w->arena, "%s %p", name, ir_type(value).ptr) : NULL;
}

Variable *variable_for(Writer *w, MlirValue value) {
    const char *name = ir_variable_of(value), *key = reuse_key(w, value);
    Variable *variable =
        variable_for_registers(w, name ? name : suggest_name(w, value), value_layout(w, value), ~0U);
    variable->type = ir_type(value);
    variable->source_name = name;
    if (key)
        table_insert(&w->latest, key, strlen(key), variable);
    return variable;
}

void variable_declare(Writer *w, const Variable *variable, const char *type, const char *initial) {
    Text text = {.arena = w->arena};
    text_printf(&text, "%s%s%s", type, type[strlen(type) - 1] == '*' ? "" : " ", variable->name);
    for (int axis = 0; axis < variable->shape.rank; axis++)
        if (variable->held & index_axis_bits(&variable->shape, axis))
            text_printf(&text, "[%d]", walk_extent(&variable->shape, axis, variable->held));
    write_line(w, "%s%s%s;", text.chars, initial ? " = " : "", initial ? initial : "");
}

void variable_declare_for(Writer *w, MlirValue value, const Variable *variable, const char *initial) {
    const Layout *layout = layout_of(w->ir, value);
    if (layout && layout != w->described && shape_elements(&layout->shape) > 1 && !w->note) {
        Walk walk = walk_registers(&w->indexing, layout, variable->held);
        write_note(w, "%s is element %s", variable_element(w, variable, &walk.element).text,
                   coordinate_subscripts(w, layout, &walk.element));
        w->described = layout;
    }
    variable_declare(w, variable, value_type_name(w, value), initial);
}

Formula variable_element(const Writer *w, const Variable *variable, const Element *element) {
    Text text = {.arena = w->arena};
    text_printf(&text, "%s", variable->name);
    for (int axis = 0; axis < variable->shape.rank; axis++) {
        Bits set = variable->held & index_axis_bits(&variable->shape, axis);
        if (set)
            text_printf(&text, "[%s]", element_formula(&w->indexing, element, set).text);
    }
    return formula_name(text.chars);
}

void variable_give(Writer *w, Variable *variable, MlirValue value) {
    Life *life = life_of(w, value);
    life->variable = variable;
    if (variable->busy_until < life->last_read)
        variable->busy_until = life->last_read;
}

bool variable_suits(const Variable *variable, MlirValue value, int moment) {
    if (!variable || variable->is_gone || variable->busy_until > moment ||
        variable->type.ptr != ir_type(value).ptr)
        return false;
    const char *name = ir_variable_of(value);
    return !name || (variable->source_name && strcmp(name, variable->source_name) == 0);
}

Variable *variable_to_reuse(const Writer *w, MlirValue value, int moment) {
    const char *key = reuse_key(w, value);
    Variable *wish = life_of(w, value)->wish,
             *namesake = key ? table_find(&w->latest, key, strlen(key)) : NULL;
    return variable_suits(wish, value, moment)       ? wish
           : variable_suits(namesake, value, moment) ? namesake
                                                     : NULL;
}

/* Returns whether it has to be declared. */
static bool place(Writer *w, MlirValue value) {
    Variable *reused = variable_to_reuse(w, value, op_start(w, ir_definer(value)));
    variable_give(w, reused ? reused : variable_for(w, value), value);
    return !reused;
}

Variable *define(Writer *w, MlirValue value) {
    if (place(w, value))
        variable_declare_for(w, value, life_of(w, value)->variable, NULL);
    return life_of(w, value)->variable;
}

static void set_elements(Writer *w, const Variable *to, MlirValue value, const Walk *walk, Formula formula,
                         bool is_new) {
    bool is_whole = is_new && (!to->held || ir_is_zero(value));
    const char *note = w->note;
    w->note = is_whole ? note : NULL;
    if (is_new)
        variable_declare_for(w, value, to, !is_whole ? NULL : to->held ? "{}" : formula.text);
    if (is_whole)
        return;
    w->note = note;
    write_each(w, walk, (Formula){0}, "%s", assignment(w, variable_element(w, to, &walk->element), formula));
}

void define_as(Writer *w, MlirValue value, const Walk *walk, Formula formula) {
    bool is_new = place(w, value);
    set_elements(w, life_of(w, value)->variable, value, walk, formula, is_new);
}

void write_copy(Writer *w, const Variable *to, MlirValue value, bool is_new) {
    Walk walk = walk_value(w, value);
    if (to != life_of(w, value)->variable)
        set_elements(w, to, value, &walk, value_at(w, value, &walk.element), is_new);
}

const Variable *materialize(Writer *w, MlirValue value) {
    if (!life_of(w, value)->is_inlined)
        return life_of(w, value)->variable;
    const Variable *copy = variable_for_registers(w, NULL, value_layout(w, value), ~0U);
    write_copy(w, copy, value, true);
    return copy;
}
