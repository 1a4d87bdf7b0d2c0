/* Reductions and scans, step by step, and the functions that the user gave them. */
#include "ir/names.h"
#include "lowering/hooks.h"
#include "lowering/layout/steps.h"
#include "lowering/print/thread/writer.h"

#include <string.h>

/* A partial result is a struct if the op has several operands, or if it can be of no elements and the op has
 * no identity to stand for that. */
typedef struct Combiner {
    Writer *writer;
    Arena *arena;
    MlirOperation op;
    const Layout *layout;
    int axis;
    Opcode opcode; /* as combiner_opcode gives it */
    const char *type, *function;
    bool is_struct, can_be_absent, reverse;
    Formula identity;
} Combiner;

static const char *identity_of(Opcode opcode, Scalar scalar) {
    static const char *const identities[OP_COUNT] = {[OP_ADDI] = "0",
                                                     [OP_ORI] = "0",
                                                     [OP_XORI] = "0",
                                                     [OP_MAXUI] = "0",
                                                     [OP_MULI] = "1",
                                                     [OP_ANDI] = "-1",
                                                     [OP_MINUI] = "-1",
                                                     [OP_ADDF] = "0",
                                                     [OP_MULF] = "1",
                                                     [OP_MAXNUMF] = "NAN",
                                                     [OP_MAXIMUMF] = "-INFINITY",
                                                     [OP_MINNUMF] = "NAN",
                                                     [OP_MINIMUMF] = "INFINITY"};
    static const char *const extremes[][2] = {[SCALAR_I1] = {"true", "false"},
                                              [SCALAR_I8] = {"INT8_MIN", "INT8_MAX"},
                                              [SCALAR_I16] = {"INT16_MIN", "INT16_MAX"},
                                              [SCALAR_I32] = {"INT32_MIN", "INT32_MAX"},
                                              [SCALAR_I64] = {"INT64_MIN", "INT64_MAX"}};
    if (opcode == OP_MAXSI || opcode == OP_MINSI)
        return extremes[scalar][opcode == OP_MINSI];
    return scalar_is_fp8(scalar) ? NULL : identities[opcode];
}

static Formula member(const Combiner *c, Formula partial, int operand) {
    return c->is_struct ? formula_atom(c->arena, "%s.v%d", partial.text, operand) : partial;
}

/* A partial result of the operands of `op`, which may also be the terminator of its region. */
static Formula packed(const Combiner *c, MlirOperation op, const Element *element) {
    if (!c->is_struct)
        return value_at(c->writer, ir_operand(op, 0), element);
    return formula_atom(c->arena, "%s{%s%s}", c->type, operand_list(c->writer, op, element) + strlen(", "),
                        c->can_be_absent ? ", true" : "");
}

static void declare_struct(Combiner *c) {
    Text fields = {.arena = c->arena};
    for (int i = 0; i < ir_operand_count(c->op); i++)
        text_printf(&fields, "%s v%d; ", value_type_name(c->writer, ir_operand(c->op, i)), i);
    c->type = variable_new(c->writer, "Partial")->name;
    c->identity = formula_atom(c->arena, "%s{}", c->type);
    if (c->can_be_absent)
        write_note(c->writer, "a function has no identity, so a partial result can be absent");
    write_line(c->writer, "struct %s { %s%s};", c->type, fields.chars,
               c->can_be_absent ? "bool present; " : "");
}

/* Lets the argument of a region go by some text that is not a variable of its own. */
static void bind_argument(Writer *w, MlirValue argument, const char *text) {
    Variable *variable = ARENA_NEW(w->arena, Variable, 1);
    variable->name = text;
    variable_give(w, variable, argument);
}

static void declare_function(Combiner *c) {
    Writer *w = c->writer;
    MlirBlock body = ir_body(c->op, 0);
    int count = ir_operand_count(c->op);
    Span span = w->lister.span;
    c->function = variable_new(w, "combine")->name;
    int scope = w->scope.count;
    const char *a = variable_new(w, "a")->name, *b = variable_new(w, "b")->name;
    write_open(w, "auto %s = [&](%s %s, %s %s) -> %s", c->function, c->type, a, c->type, b, c->type);
    if (c->can_be_absent)
        write_line(w, "if (!%s.present || !%s.present) return %s.present ? %s : %s;", a, b, a, a, b);
    for (int i = 0; i < 2 * count; i++)
        bind_argument(w, ir_argument(body, i), member(c, formula_name(i < count ? a : b), i % count).text);
    write_block(w, body);
    write_line(w, "return %s;", packed(c, ir_terminator(c->op, 0), &(Element){0}).text);
    write_close(w, scope, "};");
    w->lister.span = span;
}

static Combiner combiner_start(Writer *w, MlirOperation op) {
    MlirValue first = ir_operand(op, 0);
    Combiner c = {w,
                  w->arena,
                  op,
                  value_layout(w, first),
                  (int)ir_int_attr(op, "axis"),
                  combiner_opcode(op),
                  value_type_name(w, first),
                  .reverse = ir_int_attr(op, "reverse")};
    const char *identity = identity_of(c.opcode, ir_scalar(first));
    if (identity) {
        bool is_plain = ir_scalar(first) == SCALAR_F32 || ir_scalar(first) == SCALAR_I32;
        c.identity = formula_atom(w->arena, "%s", identity);
        c.identity = is_plain ? c.identity
                              : formula_prefix(w->arena, arena_printf(w->arena, "(%s)", c.type), c.identity);
        return c;
    }
    c.can_be_absent = ir_opcode(op) == OP_SCAN || bits_count(c.layout->shape.extents[c.axis]) > 1;
    c.is_struct = c.can_be_absent || ir_operand_count(op) > 1;
    if (c.is_struct)
        declare_struct(&c);
    declare_function(&c);
    return c;
}

static Formula combine(const Combiner *c, Formula earlier, Formula later) {
    if (c->function)
        return formula_atom(c->arena, "%s(%s, %s)", c->function, earlier.text, later.text);
    return arithmetic(c->writer, c->opcode, ir_type(ir_operand(c->op, 0)), earlier, later);
}

/* "total += x;" */
static const char *accumulation(const Combiner *c, Formula total, Formula x) {
    return assignment(c->writer, total, combine(c, total, x));
}

/* The operands' element. Padding counts for nothing. */
static Formula input(const Combiner *c, const Element *element) {
    return formula_choice(c->arena, is_within_axis(c->writer, c->layout, element, c->axis),
                          packed(c, c->op, element), c->identity);
}

static Formula at(const Combiner *c, const Variable *array, const Element *element) {
    return array ? variable_element(c->writer, array, element) : input(c, element);
}

/* Over the partial results that a step leaves in each thread. */
static Walk walk_partials(const Combiner *c, const Step *step) {
    Layout left = *c->layout;
    left.registers &= step->remaining;
    return walk_registers(&c->writer->indexing, &left, ~0U);
}

static Variable *declare_partials(const Combiner *c, const char *name, Bits held) {
    Variable *array = variable_for_registers(c->writer, name, c->layout, held);
    variable_declare(c->writer, array, c->type, NULL);
    return array;
}

/* "for (int d : {1, 2, 4})" */
static const char *distance_loop(const Combiner *c, const Step *step, const char *name) {
    Text text = {.arena = c->arena};
    EACH_BIT(bit, step->bits)
        text_printf(&text, "%s%d", text.length ? ", " : "", layout_thread_bits(c->layout, bit));
    return arena_printf(c->arena, "for (int %s : {%s})", name, text.chars);
}

static const char *slot(const Combiner *c, const Step *step, const char *array, const Element *element) {
    const Indexing *indexing = &c->writer->indexing;
    const char *row = step->remaining ? arena_printf(c->arena, "[%s]",
                                                     element_formula(indexing, element, step->remaining).text)
                                      : "";
    return arena_printf(c->arena, "%s%s[%s]", array, row,
                        element_formula(indexing, element, step->bits).text);
}

/* Puts each warp's partial results into shared memory, and returns the array's name. */
static const char *publish(const Combiner *c, const Step *step, const Variable *partials) {
    Writer *w = c->writer;
    const char *array = variable_new(w, "per_warp")->name;
    Walk walk = walk_partials(c, step);
    write_note(w, "across warps");
    write_line(w, "__shared__ %s %s%s[%d];", c->type, array,
               step->remaining ? arena_printf(c->arena, "[%d]", 1 << bits_count(step->remaining)) : "",
               1 << bits_count(step->bits));
    Bits idle = layout_copy_bits(c->layout) | layout_thread_bits(c->layout, ~(step->bits | step->remaining));
    write_each(w, &walk, is_first_thread(w, idle), "%s = %s;", slot(c, step, array, &walk.element),
               at(c, partials, &walk.element).text);
    write_barrier(w);
    return array;
}

/* ---- Reductions ---- */

static void reduce_registers(const Combiner *c, const Step *step, const Variable *partials) {
    Walk walk = walk_registers(&c->writer->indexing, c->layout, ~0U);
    VEC_EACH(counter, &walk.counters)
        (*counter)->first = *counter == walk.element.bits[bits_position(step->bits)].counter;
    write_note(c->writer, "within the thread");
    write_each(c->writer, &walk, (Formula){0}, "%s",
               accumulation(c, at(c, partials, &walk.element), input(c, &walk.element)));
}

static bool reduces_whole_warp(const Combiner *c, const Step *step) {
    const Target *target = c->writer->options->target;
    return !c->function && bits_count(step->bits) == c->layout->lane_bits &&
           target->hooks->can_reduce_warp(target, c->opcode, ir_scalar(ir_operand(c->op, 0)));
}

static void reduce_lanes(const Combiner *c, const Step *step, const Variable *partials) {
    Writer *w = c->writer;
    Walk walk = walk_partials(c, step);
    Formula own = at(c, partials, &walk.element);
    const char *distance = indexing_name(&w->indexing, "d");
    Formula other = formula_atom(c->arena, "__shfl_xor(%s, %s)", own.text, distance);
    write_note(w, "across lanes");
    if (reduces_whole_warp(c, step)) {
        write_each(w, &walk, (Formula){0}, "%s = warp_reduce_%s(%s);", own.text,
                   strchr(ir_op_info(c->opcode)->name, '.') + 1, own.text);
        return;
    }
    walk.inner_loop = distance_loop(c, step, distance);
    if (c->opcode != OP_NONE) {
        write_each(w, &walk, (Formula){0}, "%s", accumulation(c, own, other));
        return;
    }
    int scope = write_open_walk(w, &walk);
    const Variable *variable = variable_new(w, "other");
    variable_declare(w, variable, c->type, other.text);
    other.text = variable->name;
    write_line(w, "%s = %s & %s ? %s : %s;", own.text, w->indexing.lane.name, distance,
               combine(c, other, own).text, combine(c, own, other).text);
    write_close(w, scope, "}");
}

static void reduce_warps(const Combiner *c, const Step *step, const Variable *partials) {
    Writer *w = c->writer;
    const char *array = publish(c, step, partials);
    Walk walk = walk_partials(c, step);
    Formula total = at(c, partials, &walk.element);
    element_fix(&walk.element, step->bits, 0);
    write_each(w, &walk, (Formula){0}, "%s = %s;", total.text, slot(c, step, array, &walk.element));
    walk_add(&w->indexing, &walk, "w", step->bits)->first = 1;
    write_each(w, &walk, (Formula){0}, "%s",
               accumulation(c, total, formula_name(slot(c, step, array, &walk.element))));
}

/* Sets each partial result to the first of its elements. A plain one is the op's result already. */
static const Variable *start_partials(const Combiner *c, Bits kept) {
    Writer *w = c->writer;
    Walk walk = walk_registers(&w->indexing, c->layout, kept);
    MlirValue result = ir_result(c->op, 0);
    if (c->is_struct) {
        const Variable *partials = declare_partials(c, "partial", kept);
        write_each(w, &walk, (Formula){0}, "%s = %s;", at(c, partials, &walk.element).text,
                   input(c, &walk.element).text);
        return partials;
    }
    Walk of_result = walk;
    Linear map;
    index_source_map(c->op, &map);
    map = linear_transpose(&map, index_bit_count(&c->layout->shape));
    of_result.element = element_mapped(&walk.element, &map);
    define_as(w, result, &of_result, input(c, &walk.element));
    Variable *view = ARENA_NEW(c->arena, Variable, 1);
    *view = (Variable){life_of(w, result)->variable->name, .shape = c->layout->shape,
                       .held = c->layout->registers & kept};
    return view;
}

void write_reduce(Writer *w, MlirOperation op) {
    static void (*const steps[])(const Combiner *, const Step *, const Variable *) = {
        [STEP_REGISTERS] = reduce_registers, [STEP_LANES] = reduce_lanes, [STEP_WARPS] = reduce_warps};
    Combiner c = combiner_start(w, op);
    Steps plan = steps_plan(c.layout, op);
    const Variable *partials = start_partials(&c, ~index_axis_bits(&c.layout->shape, c.axis));
    for (int i = 0; i < plan.count; i++)
        steps[plan.steps[i].kind](&c, &plan.steps[i], partials);
    Linear map;
    index_source_map(op, &map);
    for (int i = 0; c.is_struct && i < ir_result_count(op); i++) {
        Walk walk = walk_value(w, ir_result(op, i));
        Element source = element_mapped(&walk.element, &map);
        if (!ir_is_unused(ir_result(op, i)))
            define_as(w, ir_result(op, i), &walk, member(&c, at(&c, partials, &source), i));
    }
}

/* ---- Scans ---- */

/* One step. The first scans the elements, each with itself. Each later one finds what comes before the groups
 * of the step before, from their totals. */
typedef struct Level {
    const Step *step;
    bool is_first, is_last;
    const Variable *inputs; /* NULL for the op's operands */
    const Variable *prefixes, *totals;
} Level;

/* The body of a loop that goes through a group in order. `is_own` picks the pass whose prefix is wanted. */
static void write_running_total(const Combiner *c, const Level *level, const Walk *walk, Formula x,
                                Formula is_own) {
    Writer *w = c->writer;
    Formula total = at(c, level->totals, &walk->element);
    const char *prefix = at(c, level->prefixes, &walk->element).text;
    if (!level->is_first)
        write_each(w, &(Walk){0}, is_own, "%s = %s;", prefix, total.text);
    write_line(w, "%s", accumulation(c, total, x));
    if (level->is_first)
        write_each(w, &(Walk){0}, is_own, "%s = %s;", prefix, total.text);
}

static void scan_registers(const Combiner *c, const Level *level, Walk *walk) {
    Writer *w = c->writer;
    const Shape *shape = &c->layout->shape;
    write_note(w, "within the thread");
    write_each(w, walk, (Formula){0}, "%s = %s;", at(c, level->totals, &walk->element).text,
               c->identity.text);
    walk_add(&w->indexing, walk, "e", level->step->bits)->descends = c->reverse;
    int scope = write_open_walk(w, walk);
    Bits held = level->prefixes->held & index_axis_bits(shape, c->axis);
    int count = walk_extent(shape, c->axis, held);
    if (count % (1 << bits_count(level->step->bits)))
        write_line(w, "if (%s >= %d) continue;", element_formula(&w->indexing, &walk->element, held).text,
                   count);
    write_running_total(c, level, walk, at(c, level->inputs, &walk->element), (Formula){0});
    write_close(w, scope, "}");
}

/* How far the lane is from the start of its group, in lanes. */
static Formula lane_position(const Combiner *c, Bits lanes) {
    const Counter *lane = &c->writer->indexing.lane;
    Formula own = formula_name(lane->name);
    if (c->reverse)
        return formula_with(c->arena, formula_prefix(c->arena, "~", own), "&", lanes);
    return (int)lanes == lane->limit - 1 ? own : formula_with(c->arena, own, "&", lanes);
}

static void scan_lanes(const Combiner *c, const Level *level, Walk *walk) {
    Writer *w = c->writer;
    Bits lanes = layout_thread_bits(c->layout, level->step->bits);
    Formula running = at(c, level->totals, &walk->element), position = lane_position(c, lanes);
    const char *prefix = at(c, level->prefixes, &walk->element).text,
               *distance = indexing_name(&w->indexing, "d");
    const char *shuffle = c->reverse ? "__shfl_down" : "__shfl_up", *lane = w->indexing.lane.name;
    write_note(w, "across lanes");
    int outer = write_open_walk(w, walk);
    if (level->is_first)
        write_line(w, "%s = %s;", running.text, input(c, &walk->element).text);
    int inner = write_open(w, "%s", distance_loop(c, level->step, distance));
    const Variable *earlier = variable_new(w, "earlier");
    variable_declare(w, earlier, c->type,
                     arena_printf(c->arena, "%s(%s, %s)", shuffle, running.text, distance));
    write_line(w, "if (%s) %s = %s;", formula_binary(c->arena, position, ">=", formula_name(distance)).text,
               running.text, combine(c, formula_name(earlier->name), running).text);
    write_close(w, inner, "}");
    if (level->is_first) {
        write_line(w, "%s = %s;", prefix, running.text);
    } else {
        write_line(w, "%s = %s(%s, %d);", prefix, shuffle, running.text, bits_lowest(lanes));
        write_line(w, "if (%s) %s = %s;", formula_with(c->arena, position, "==", 0).text, prefix,
                   c->identity.text);
    }
    if (!level->is_last)
        write_line(w, "%s = __shfl(%s, %s %s%d);", running.text, running.text, lane,
                   c->reverse ? "& ~" : "| ", lanes);
    write_close(w, outer, "}");
}

static void scan_warps(const Combiner *c, const Level *level, Walk *walk) {
    Writer *w = c->writer;
    const char *array = publish(c, level->step, level->inputs);
    Formula own = element_formula(&w->indexing, &walk->element, level->step->bits);
    write_each(w, walk, (Formula){0}, "%s = %s;", at(c, level->totals, &walk->element).text,
               c->identity.text);
    Counter *warp = walk_add(&w->indexing, walk, "w", level->step->bits);
    warp->descends = c->reverse;
    int scope = write_open_walk(w, walk);
    write_running_total(c, level, walk, formula_name(slot(c, level->step, array, &walk->element)),
                        formula_binary(c->arena, formula_name(warp->name), "==", own));
    write_close(w, scope, "}");
}

void write_scan(Writer *w, MlirOperation op) {
    static const struct {
        void (*write)(const Combiner *, const Level *, Walk *);
        const char *prefixes;
    } kinds[] = {[STEP_REGISTERS] = {scan_registers, "before_run"},
                 [STEP_LANES] = {scan_lanes, "before_lane"},
                 [STEP_WARPS] = {scan_warps, "before_warp"}};
    Combiner c = combiner_start(w, op);
    Steps plan = steps_plan(c.layout, op);
    const Variable *prefixes[MAX_BITS] = {0}, *totals = NULL;
    for (int i = 0; i < plan.count; i++) {
        const Step *step = &plan.steps[i];
        Level level = {step, i == 0, i + 1 == plan.count, .inputs = totals};
        level.prefixes = prefixes[i] =
            declare_partials(&c, i ? kinds[step->kind].prefixes : "running", step->remaining | step->bits);
        level.totals = totals =
            totals && step->kind != STEP_REGISTERS ? totals : declare_partials(&c, "total", step->remaining);
        Walk walk = walk_partials(&c, step);
        kinds[step->kind].write(&c, &level, &walk);
    }
    Walk walk = walk_value(w, ir_result(op, 0));
    Formula whole = at(&c, prefixes[plan.count ? plan.count - 1 : 0], &walk.element);
    for (int i = plan.count - 2; i >= 0; i--)
        whole = combine(&c, whole, at(&c, prefixes[i], &walk.element));
    for (int i = 0; i < ir_result_count(op); i++)
        if (!ir_is_unused(ir_result(op, i)))
            define_as(w, ir_result(op, i), &walk, member(&c, whole, i));
}

/* ---- tl.map_elementwise ---- */

void write_map(Writer *w, MlirOperation op) {
    Walk walk = walk_value(w, ir_result(op, 0));
    for (int i = 0; i < ir_result_count(op); i++)
        define(w, ir_result(op, i));
    for (int i = 0; i < ir_operand_count(op); i++)
        bind_argument(w, ir_argument(ir_body(op, 0), i),
                      formula_within(w->arena, value_at(w, ir_operand(op, i), &walk.element), BINDS_ATOM));
    int scope = write_open_walk(w, &walk);
    write_block(w, ir_body(op, 0));
    for (int i = 0; i < ir_result_count(op); i++)
        write_line(w, "%s = %s;", value_at(w, ir_result(op, i), &walk.element).text,
                   scalar_text(w, ir_operand(ir_terminator(op, 0), i)));
    write_close(w, scope, "}");
}
