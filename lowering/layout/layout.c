#include "lowering/layout/layout.h"

static void describe_bits(Text *text, const Shape *shape, const char *label, const Bits *images, int count) {
    text_printf(text, "%s [", label);
    for (int i = 0; i < count; i++) {
        text_printf(text, "%s%s", i ? " " : "", shape->rank > 1 ? "(" : "");
        for (int axis = 0; axis < shape->rank; axis++)
            text_printf(text, "%s%d", axis ? "," : "", index_coordinate(shape, images[i], axis));
        text_printf(text, "%s", shape->rank > 1 ? ")" : "");
    }
    text_printf(text, "]");
}

/* Lists the coordinates that each bit of the register, the lane and the warp adds. */
static const char *describe(Ir *ir, const Layout *layout) {
    Text text = {.arena = ir->arena};
    Linear registers = {0};
    EACH_BIT(bit, layout->registers)
        linear_push(&registers, bit);
    const Linear *threads = &layout->threads;
    describe_bits(&text, &layout->shape, "register", registers.images, registers.count);
    describe_bits(&text, &layout->shape, ", lane", threads->images, layout->lane_bits);
    describe_bits(&text, &layout->shape, ", warp", threads->images + layout->lane_bits,
                  threads->count - layout->lane_bits);
    return text.chars;
}

static void number_registers(Ir *ir, Layout *layout) {
    int padded = 1 << bits_count(layout->registers);
    layout->indices = ARENA_NEW(ir->arena, Bits, padded);
    layout->numbers = ARENA_NEW(ir->arena, int, padded);
    bool has_padding = !index_is_valid(&layout->shape, layout->registers);
    /* The subtraction counts up in the bits of the registers alone. */
    Bits index = 0;
    for (int packed = 0; packed < padded; packed++, index = (index - layout->registers) & layout->registers) {
        bool valid = !has_padding || index_is_valid(&layout->shape, index);
        layout->numbers[packed] = valid ? layout->count : -1;
        if (valid)
            layout->indices[layout->count++] = index;
    }
}

const Layout *layout_get(Ir *ir, const Shape *shape, const Linear *threads, int lane_bits) {
    struct {
        Shape shape;
        Linear threads;
    } key = {*shape, *threads};
    Layout *layout = table_find(&ir->encodings, &key, sizeof key);
    if (layout)
        return layout;
    layout = ARENA_NEW(ir->arena, Layout, 1);
    *layout = (Layout){
        .encoding.kind = ENCODING_LAYOUT, .shape = *shape, .threads = *threads, .lane_bits = lane_bits};
    layout->registers = index_all_bits(shape) & ~linear_reach(threads);
    number_registers(ir, layout);
    table_insert(&ir->encodings, &key, sizeof key, layout);
    return layout;
}

const Layout *layout_along(Ir *ir, const Shape *shape, ThreadBits threads, Bits held, Bits along) {
    Bits spare = index_all_bits(shape) & ~held;
    Linear map = {0};
    while (map.count < thread_bit_count(threads)) {
        Bits bit = bits_lowest(spare & along ? spare & along : spare);
        linear_push(&map, bit);
        spare ^= bit;
    }
    return layout_get(ir, shape, &map, threads.lanes);
}

const Layout *layout_blocked(Ir *ir, const Shape *shape, ThreadBits threads, Bits first, int vector) {
    Bits along = shape->rank ? index_axis_bits(shape, index_axis_of(shape, first)) & ~(first - 1) : 0;
    return layout_along(ir, shape, threads, first * (vector - 1), along);
}

const Layout *layout_mapped(Ir *ir, const Layout *layout, const Linear *map, const Shape *shape) {
    Linear threads = linear_compose(map, &layout->threads);
    return layout_get(ir, shape, &threads, layout->lane_bits);
}

const Layout *layout_of(const Ir *ir, MlirValue value) {
    return encoding_of(ir, value, ENCODING_LAYOUT);
}

MlirType layout_type(Ir *ir, const Layout *layout, MlirType like) {
    /* Named on first use, so that dumps list no layout that was only considered. */
    if (!layout->encoding.attribute.ptr)
        encoding_register(ir, (Encoding *)&layout->encoding, describe(ir, layout));
    return ir_encoded_type(ir_element_type(like), &layout->shape, layout->encoding.attribute);
}

int layout_register(const Layout *layout, Bits index) {
    return layout->numbers[bits_extract(index, layout->registers)];
}

Bits layout_lane_reach(const Layout *layout) {
    return linear_apply(&layout->threads, (1U << layout->lane_bits) - 1);
}

Bits layout_warp_reach(const Layout *layout) {
    return linear_reach(&layout->threads) & ~layout_lane_reach(layout);
}

Bits layout_thread_bits(const Layout *layout, Bits set) {
    Bits found = 0;
    for (int i = 0; i < layout->threads.count; i++)
        found |= layout->threads.images[i] & set ? 1U << i : 0;
    return found;
}

Bits layout_copy_bits(const Layout *layout) {
    return ((1U << layout->threads.count) - 1) & ~layout_thread_bits(layout, ~0U);
}

int layout_run(const Layout *layout, Bits first, int limit) {
    int run = 1;
    while (run < limit && (layout->registers & first * run))
        run *= 2;
    return run;
}
