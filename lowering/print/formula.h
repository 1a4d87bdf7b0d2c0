/* Expressions of C, and among them the arithmetic that takes a thread and a register to an element. */
#pragma once

#include "lowering/layout/layout.h"

typedef enum Precedence {
    BINDS_CHOICE,
    BINDS_OR,
    BINDS_AND,
    BINDS_COMPARISON,
    BINDS_BITS, /* also shifts. Their operands get brackets, which few readers can do without */
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_PREFIX,
    BINDS_ATOM,
} Precedence;

/* As a condition, one with no text always holds. */
typedef struct Formula {
    const char *text;
    Precedence precedence;
    const char *left, *symbol, *right; /* of a binary operator; otherwise NULL */
} Formula;

static inline Formula formula_name(const char *name) {
    return (Formula){name, .precedence = BINDS_ATOM};
}

Formula formula_atom(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* The text, in brackets if it binds less tightly than `least`. */
const char *formula_within(Arena *arena, Formula formula, Precedence least);
/* `symbol` is one of C's operators. */
Formula formula_binary(Arena *arena, Formula left, const char *symbol, Formula right);
Formula formula_with(Arena *arena, Formula left, const char *symbol, int64_t right);
Formula formula_prefix(Arena *arena, const char *prefix, Formula operand);
Formula formula_both(Arena *arena, Formula first, Formula second);
Formula formula_choice(Arena *arena, Formula condition, Formula chosen, Formula otherwise);

/* A variable that takes the multiples of `step`, a power of two, below `limit`. */
typedef struct Counter {
    const char *name;
    int step, limit;
    int first;     /* that its loop takes */
    bool descends; /* its loop runs from the last down to 0 */
} Counter;

/* The counters that a listing's formulas are written in. */
typedef struct Indexing {
    Arena *arena;
    Table taken; /* names that counters must leave alone */
    Counter thread, lane, warp;
} Indexing;

void indexing_set_threads(Indexing *indexing, int threads, int warp_size);
/* `wanted`, or something like it if that is taken. */
const char *indexing_name(const Indexing *indexing, const char *wanted);
Counter *indexing_counter(const Indexing *indexing, const char *wanted, int step, int limit);

/* An element's index, each bit of which is a bit of some counter, or else the constant `bit`. */
typedef struct Element {
    struct {
        const Counter *counter;
        int bit;
    } bits[MAX_BITS];
} Element;

/* The bits `set` of the index, packed together, become the counter's. */
void element_count(Element *element, Bits set, const Counter *counter);
void element_fix(Element *element, Bits set, Bits index);
/* The element whose index `map` gives. */
Element element_mapped(const Element *element, const Linear *map);
/* The bits `set` of the index, packed together. */
Formula element_formula(const Indexing *indexing, const Element *element, Bits set);
/* The element that the thread adds to each of its registers' own. */
Element element_of_thread(const Indexing *indexing, const Linear *threads);

/* Loops over the registers that differ in some bits, one loop for each axis that has any. */
typedef struct Walk {
    VEC(Counter *) counters;
    const char *inner_loop; /* optional: the head of one more loop */
    Element element;
} Walk;

Walk walk_registers(const Indexing *indexing, const Layout *layout, Bits set);
/* Adds a loop inside the others, over all the values of the bits `set`. */
Counter *walk_add(const Indexing *indexing, Walk *walk, const char *wanted, Bits set);
/* How many of the values of the bits `set` along an axis are not padding. */
int walk_extent(const Shape *shape, int axis, Bits set);
