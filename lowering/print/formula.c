#include "lowering/print/formula.h"

#include <assert.h>
#include <string.h>

Formula formula_atom(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return (Formula){text, .precedence = *text == '-' ? BINDS_PREFIX : BINDS_ATOM};
}

const char *formula_within(Arena *arena, Formula formula, Precedence least) {
    return formula.precedence < least ? arena_printf(arena, "(%s)", formula.text) : formula.text;
}

Formula formula_binary(Arena *arena, Formula left, const char *symbol, Formula right) {
    static const struct {
        const char *symbols;
        Precedence own, left, right;
    } rules[] = {
        {" * / % ", BINDS_PRODUCT, BINDS_PRODUCT, BINDS_PREFIX},
        {" + - ", BINDS_SUM, BINDS_SUM, BINDS_PRODUCT},
        {" & | ^ << >> ", BINDS_BITS, BINDS_PREFIX, BINDS_PREFIX},
        {" == != < <= > >= ", BINDS_COMPARISON, BINDS_SUM, BINDS_SUM},
        {" && ", BINDS_AND, BINDS_AND, BINDS_AND},
        {" || ", BINDS_OR, BINDS_COMPARISON, BINDS_COMPARISON},
    };
    const char *spaced = arena_printf(arena, " %s ", symbol);
    int row = 0;
    while (row < COUNT_OF(rules) && !strstr(rules[row].symbols, spaced))
        row++;
    assert(row < COUNT_OF(rules));
    return (Formula){arena_printf(arena, "%s%s%s", formula_within(arena, left, rules[row].left), spaced,
                                  formula_within(arena, right, rules[row].right)),
                     rules[row].own, left.text, symbol, right.text};
}

Formula formula_with(Arena *arena, Formula left, const char *symbol, int64_t right) {
    return formula_binary(arena, left, symbol, formula_atom(arena, "%lld", (long long)right));
}

Formula formula_prefix(Arena *arena, const char *prefix, Formula operand) {
    return (Formula){arena_printf(arena, "%s%s", prefix, formula_within(arena, operand, BINDS_PREFIX)),
                     .precedence = BINDS_PREFIX};
}

Formula formula_both(Arena *arena, Formula first, Formula second) {
    return !first.text ? second : !second.text ? first : formula_binary(arena, first, "&&", second);
}

Formula formula_choice(Arena *arena, Formula condition, Formula chosen, Formula otherwise) {
    if (!condition.text)
        return chosen;
    return (Formula){arena_printf(arena, "%s ? %s : %s", formula_within(arena, condition, BINDS_OR),
                                  formula_within(arena, chosen, BINDS_OR), otherwise.text),
                     .precedence = BINDS_CHOICE};
}

const char *indexing_name(const Indexing *indexing, const char *wanted) {
    const char *name = wanted;
    while (table_find(&indexing->taken, name, strlen(name)))
        name = arena_printf(indexing->arena, "%s%s", name, strlen(name) == 1 ? name : "_");
    return name;
}

Counter *indexing_counter(const Indexing *indexing, const char *wanted, int step, int limit) {
    Counter counter = {indexing_name(indexing, wanted), step, .limit = limit};
    return arena_copy(indexing->arena, &counter, sizeof counter);
}

void indexing_set_threads(Indexing *indexing, int threads, int warp_size) {
    indexing->thread = *indexing_counter(indexing, "thread", 1, threads);
    indexing->lane = *indexing_counter(indexing, "lane", 1, warp_size);
    indexing->warp = *indexing_counter(indexing, "warp", 1, threads / warp_size);
}

void element_count(Element *element, Bits set, const Counter *counter) {
    int next = log2_ceil(counter->step);
    EACH_BIT(bit, set) {
        element->bits[bits_position(bit)].counter = counter;
        element->bits[bits_position(bit)].bit = next++;
    }
}

void element_fix(Element *element, Bits set, Bits index) {
    EACH_BIT(bit, set) {
        element->bits[bits_position(bit)].counter = NULL;
        element->bits[bits_position(bit)].bit = (index & bit) != 0;
    }
}

Element element_mapped(const Element *element, const Linear *map) {
    Element mapped = {0};
    for (int i = 0; i < map->count; i++)
        if (map->images[i])
            mapped.bits[bits_position(map->images[i])] = element->bits[i];
    return mapped;
}

Element element_of_thread(const Indexing *indexing, const Linear *threads) {
    Element id = {0};
    element_count(&id, (1U << threads->count) - 1, &indexing->thread);
    return element_mapped(&id, threads);
}

/* `count` bits of a counter, from its bit `first` up, times `weight`. */
static Formula field(const Indexing *indexing, const Counter *counter, int first, int count, int weight) {
    Arena *arena = indexing->arena;
    int lane_bits = log2_ceil(indexing->lane.limit);
    if (counter == &indexing->thread && first >= lane_bits)
        return field(indexing, &indexing->warp, first - lane_bits, count, weight);
    if (counter == &indexing->thread && first + count <= lane_bits)
        return field(indexing, &indexing->lane, first, count, weight);
    int divisor = 1 << first, modulus = 1 << count;
    bool wraps = divisor * modulus < counter->limit;
    /* Nothing lies below the counter's step, so there is no need to divide only to multiply again. */
    for (bool is_lowest = divisor == counter->step; is_lowest && divisor > 1 && weight > 1; weight /= 2) {
        divisor /= 2;
        modulus *= 2;
    }
    Formula term = formula_name(counter->name);
    term = divisor > 1 ? formula_with(arena, term, "/", divisor) : term;
    term = wraps ? formula_with(arena, term, "%", modulus) : term;
    return weight > 1 ? formula_with(arena, term, "*", weight) : term;
}

Formula element_formula(const Indexing *indexing, const Element *element, Bits set) {
    Linear packing = {0};
    EACH_BIT(bit, ~0U)
        linear_push(&packing, bits_extract(bit, set));
    Element packed = element_mapped(element, &packing);
    Formula sum = {0};
    int constant = 0;
    for (int last = bits_count(set) - 1, first; last >= 0; last = first - 1) {
        const Counter *counter = packed.bits[last].counter;
        first = last;
        if (!counter) {
            constant |= packed.bits[last].bit << last;
            continue;
        }
        while (first && packed.bits[first - 1].counter == counter &&
               packed.bits[first - 1].bit == packed.bits[first].bit - 1)
            first--;
        Formula term = field(indexing, counter, packed.bits[first].bit, last - first + 1, 1 << first);
        sum = sum.text ? formula_binary(indexing->arena, sum, "+", term) : term;
    }
    if (!sum.text)
        return formula_atom(indexing->arena, "%d", constant);
    return constant ? formula_with(indexing->arena, sum, "+", constant) : sum;
}

int walk_extent(const Shape *shape, int axis, Bits set) {
    set &= index_axis_bits(shape, axis);
    int count = 1 << bits_count(set);
    while (!index_is_valid(shape, bits_deposit(count - 1, set)))
        count--;
    return count;
}

static const char *axis_counter(const Indexing *indexing, int rank, int axis) {
    static const char *const letters[][3] = {{"i"}, {"i", "j"}, {"h", "i", "j"}};
    return rank <= COUNT_OF(letters) ? letters[rank - 1][axis] : arena_printf(indexing->arena, "i%d", axis);
}

Walk walk_registers(const Indexing *indexing, const Layout *layout, Bits set) {
    const Shape *shape = &layout->shape;
    Walk walk = {.element = element_of_thread(indexing, &layout->threads)};
    for (int axis = 0; axis < shape->rank; axis++) {
        Bits held = layout->registers & index_axis_bits(shape, axis), walked = held & set;
        if (!walked)
            continue;
        /* Where it can, the counter is the register's own number. */
        int step = 1 << bits_count(held & (bits_lowest(walked) - 1));
        Counter *counter = indexing_counter(indexing, axis_counter(indexing, shape->rank, axis), step,
                                            step * walk_extent(shape, axis, walked));
        element_count(&walk.element, walked, counter);
        VEC_PUSH(indexing->arena, &walk.counters, counter);
    }
    return walk;
}

Counter *walk_add(const Indexing *indexing, Walk *walk, const char *wanted, Bits set) {
    Counter *counter = indexing_counter(indexing, wanted, 1, 1 << bits_count(set));
    element_count(&walk->element, set, counter);
    VEC_PUSH(indexing->arena, &walk->counters, counter);
    return counter;
}
