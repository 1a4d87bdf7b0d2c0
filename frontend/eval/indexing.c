/* Subscripts: of tuples, strings and dicts as in Python, and of blocks as in NumPy, by constants. */
#include "frontend/eval/tensor.h"

#include <string.h>

/* Each halving may cost a shuffle, so past this many a gather is cheaper. */
enum { MOST_HALVINGS = 3 };

/* The indices start, start + step, and so on. */
typedef struct Selection {
    int start, step, count;
} Selection;

static bool known_index(Evaluator *ev, const Value *index, __int128 *out_index) {
    if (value_known_int(index, out_index))
        return true;
    return eval_fail(ev, "an index must be a compile-time integer, not %s%s", value_describe(ev, index),
                     index->kind == VALUE_TENSOR ? "; see tl.static_range, tl.gather and tl.where" : "");
}

static bool select_one(Evaluator *ev, const Value *index, int length, Selection *out) {
    __int128 position;
    if (!known_index(ev, index, &position))
        return false;
    if (position < -length || position >= length)
        return eval_fail(ev, "the index %s is out of range for a length of %d",
                         value_str(ev, value_int(ev, position)), length);
    *out = (Selection){(int)(position < 0 ? position + length : position), 1, 1};
    return true;
}

static int clamp(__int128 value, int low, int high) {
    return value < low ? low : value > high ? high : (int)value;
}

static bool select_slice(Evaluator *ev, const Value *slice, int length, Selection *out) {
    __int128 wanted_step = 1;
    if (slice->items[RANGE_STEP] != value_none && !known_index(ev, slice->items[RANGE_STEP], &wanted_step))
        return false;
    if (wanted_step == 0)
        return eval_fail(ev, "the step of a slice cannot be zero");
    int step = clamp(wanted_step, -length - 1, length + 1);
    int low = step > 0 ? 0 : -1, high = low + length;
    int ends[] = {step > 0 ? low : high, step > 0 ? high : low};
    for (int i = RANGE_START; i <= RANGE_STOP; i++) {
        __int128 end;
        if (slice->items[i] == value_none)
            continue;
        if (!known_index(ev, slice->items[i], &end))
            return false;
        ends[i] = clamp(end < 0 ? end + length : end, low, high);
    }
    int count = (ends[RANGE_STOP] - ends[RANGE_START] + step - (step > 0 ? 1 : -1)) / step;
    *out = (Selection){ends[RANGE_START], count > 1 ? step : 1, count > 0 ? count : 0};
    return true;
}

static bool select_indices(Evaluator *ev, const Value *index, int length, Selection *out) {
    return index->kind == VALUE_SLICE ? select_slice(ev, index, length, out)
                                      : select_one(ev, index, length, out);
}

static const Value *index_tuple(Evaluator *ev, const Value *tuple, const Value *index) {
    Selection selection = {0};
    if (!select_indices(ev, index, tuple->count, &selection))
        return NULL;
    if (index->kind != VALUE_SLICE)
        return tuple->items[selection.start];
    const Value **items = ARENA_NEW(ev->arena, const Value *, selection.count);
    for (int i = 0; i < selection.count; i++)
        items[i] = tuple->items[selection.start + i * selection.step];
    return value_tuple(ev, selection.count, items);
}

static const Value *index_string(Evaluator *ev, const Value *string, const Value *index) {
    const Value *characters = eval_iterate(ev, string);
    const Value *picked = characters ? index_tuple(ev, characters, index) : NULL;
    if (!picked || picked->kind == VALUE_STRING)
        return picked;
    Text text = {.arena = ev->arena};
    text_append(&text, "", 0);
    for (int i = 0; i < picked->count; i++)
        text_printf(&text, "%s", picked->items[i]->string);
    return value_string(ev, text.chars);
}

static bool is_power_of_two(int n) {
    return n > 0 && (n & (n - 1)) == 0;
}

/* Keeps the elements whose index along `axis` has the bit of weight `bit` set, or clear. */
static const Value *halve(Evaluator *ev, const Value *x, int axis, int bit, bool is_set) {
    Shape shape = tensor_shape(x), view = shape;
    view.extents[axis] /= 2 * bit;
    view = shape_with_axis(&view, axis + 1, 2);
    view = shape_with_axis(&view, axis + 2, bit);
    int order[IR_MAX_RANK];
    for (int i = 0; i < view.rank; i++)
        order[i] = i == view.rank - 1 ? axis + 1 : i + (i > axis);
    const Value *halves[2];
    tensor_split(ev, tensor_permute(ev, tensor_reshape(ev, x, &view), order), halves);
    shape.extents[axis] /= 2;
    return tensor_reshape(ev, halves[is_set], &shape);
}

static const Value *take(Evaluator *ev, const Value *x, int axis, Selection selection) {
    Shape shape = tensor_shape(x);
    int extent = shape.extents[axis], varying = (selection.count - 1) * selection.step;
    if (selection.count == extent && selection.step == 1)
        return x;
    /* Where the selection only fixes some bits of the index, it moves no data between registers. */
    if (is_power_of_two(extent) && is_power_of_two(selection.count) && is_power_of_two(selection.step) &&
        !(selection.start & varying) && extent <= selection.count << MOST_HALVINGS &&
        shape.rank + 2 <= IR_MAX_RANK) {
        for (int bit = extent / 2; bit > 0; bit /= 2)
            if (!(bit & varying))
                x = halve(ev, x, axis, bit, selection.start & bit);
        return x;
    }
    shape.extents[axis] = selection.count;
    const Value *steps = tensor_binary(ev, AST_OP_MULTIPLY, tensor_axis_range(ev, &shape, axis),
                                       value_int(ev, selection.step));
    const Value *indices = tensor_binary(ev, AST_OP_ADD, steps, value_int(ev, selection.start));
    return tensor_gather(ev, x, tensor_broadcast_to(ev, indices, &shape), axis);
}

static bool is_whole_slice(const Value *index) {
    return index->kind == VALUE_SLICE && index->items[RANGE_START] == value_none &&
           index->items[RANGE_STOP] == value_none && index->items[RANGE_STEP] == value_none;
}

/* Applies one index or slice at `*axis`, and moves that to the next axis. */
static const Value *index_axis(Evaluator *ev, const Value *x, const Value *index, int *axis) {
    Shape shape = tensor_shape(x);
    /* Triton passes over a `:` too many. */
    if (*axis >= shape.rank)
        return is_whole_slice(index) ? x : eval_fail(ev, "there are more indices than the block has axes");
    Selection selection = {0};
    if (!select_indices(ev, index, shape.extents[*axis], &selection))
        return NULL;
    if (selection.count == 0)
        return eval_fail(ev, "this slice is empty, and a block cannot be");
    x = take(ev, x, *axis, selection);
    if (index->kind == VALUE_SLICE) {
        ++*axis;
        return x;
    }
    shape = shape_without_axis(&shape, *axis);
    return tensor_reshape(ev, x, &shape);
}

static const Value *index_block(Evaluator *ev, const Value *x, const Value *index) {
    int count = index->kind == VALUE_TUPLE ? index->count : 1;
    const Value *const *indices = index->kind == VALUE_TUPLE ? index->items : &index;
    int unnamed_axes = tensor_shape(x).rank, ellipses = 0;
    for (int i = 0; i < count; i++) {
        unnamed_axes -= indices[i] != value_none && indices[i] != value_ellipsis;
        ellipses += indices[i] == value_ellipsis;
    }
    if (ellipses > 1)
        return eval_fail(ev, "a subscript can hold only one `...`");
    for (int i = 0, axis = 0; x && i < count; i++) {
        if (indices[i] == value_none)
            x = tensor_expand(ev, x, axis++);
        else if (indices[i] == value_ellipsis)
            axis += unnamed_axes > 0 ? unnamed_axes : 0;
        else
            x = index_axis(ev, x, indices[i], &axis);
    }
    return x;
}

const Value *eval_subscript(Evaluator *ev, const Value *object, const Value *index) {
    if (!object || !index)
        return NULL;
    const Value *item = NULL;
    switch (object->kind) {
    case VALUE_TUPLE: return index_tuple(ev, object, index);
    case VALUE_STRING: return index_string(ev, object, index);
    case VALUE_TENSOR: return index_block(ev, object, index);
    case VALUE_DICT:
        item = constant_look_up(ev, object, index);
        return item ? item : eval_fail(ev, "the dict has no key %s", value_repr(ev, index));
    case VALUE_AGGREGATE:
    case VALUE_OPAQUE: item = object_operator(ev, object, "__getitem__", index); break;
    default:
        /* An integer argument is a constant whenever it happens to be 1. */
        if (value_is_number(object) && !ev->frame->is_host)
            return eval_subscript(ev, tensor_from(ev, object), index);
    }
    return item ? item : eval_fail(ev, "%s cannot be indexed", value_describe(ev, object));
}
