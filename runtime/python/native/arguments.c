/* Packing the arguments of a launch. This runs at every launch, so numbers and PyTorch's tensors make no call
 * into Python. Two lists of arguments have the same key only if they translate to the same kernel. */
#include "runtime/python/native/dlpack.h"
#include "runtime/python/native/native.h"

/* Each entry of a key starts with one of these, which says how long it is. */
typedef enum Tag {
    TAG_RUN_TIME,
    TAG_ONE,
    TAG_MISFIT,
    TAG_NONE,
    TAG_FALSE,
    TAG_TRUE,
    TAG_INT,
    TAG_FLOAT,
    TAG_NUMBERED,
    TAG_SEQUENCE,
    TAG_CONSTEXPR,
    TAG_DESCRIPTOR,
    TAG_LABEL,
} Tag;

void packed_initialize(Packed *packed, const State *state, PyObject *constants) {
    packed->state = state;
    packed->constants = constants;
    packed->place = PLACE_ANY;
    packed->hollow_word = -1;
    packed->has_misfit = packed->has_array_stream = false;
    packed->key_size = packed->word_count = 0;
}

static bool fail_too_many(const Packed *packed) {
    PyErr_SetString(packed->state->hooks[HOOK_ARGUMENT_ERROR],
                    "the launch has too many arguments, counting the items of tuples");
    return false;
}

static inline bool add_entry(Packed *packed, Tag tag, const void *bytes, int size) {
    if (packed->key_size + 1 + size > MOST_KEY_BYTES)
        return fail_too_many(packed);
    packed->key[packed->key_size] = (char)tag;
    memcpy(packed->key + packed->key_size + 1, bytes, size);
    packed->key_size += 1 + size;
    return true;
}

static bool add_tag(Packed *packed, Tag tag) {
    return add_entry(packed, tag, "", 0);
}

static bool add_word(Packed *packed, uint64_t bits) {
    if (packed->word_count == MOST_WORDS)
        return fail_too_many(packed);
    packed->words[packed->word_count++].bits = bits;
    return true;
}

bool pack_label(Packed *packed, int label) {
    return add_entry(packed, TAG_LABEL, &label, sizeof label);
}

/* ---- Constants ---- */

/* Equal values share a number: the address of the first, which the dict keeps alive. */
static bool add_number_of(Packed *packed, PyObject *value) {
    PyObject *first = PyDict_GetItemWithError(packed->constants, value);
    if (!first && (PyErr_Occurred() || PyDict_SetItem(packed->constants, value, value) != 0))
        return false;
    uintptr_t number = (uintptr_t)(first ? first : value);
    return add_entry(packed, TAG_NUMBERED, &number, sizeof number);
}

/* With no parameter, the items are constants. */
static bool pack_sequence(Packed *packed, const Parameter *parameter, PyObject *sequence) {
    OWNED PyObject *items = PyDict_Check(sequence) ? PyDict_Items(sequence) : Py_NewRef(sequence);
    OWNED PyObject *tuple = items ? PySequence_Tuple(items) : NULL;
    if (!tuple)
        return false;
    int count = (int)PyTuple_Size(tuple);
    if (!add_entry(packed, TAG_SEQUENCE, &count, sizeof count) ||
        !add_number_of(packed, (PyObject *)Py_TYPE(sequence)))
        return false;
    for (int i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        if (!(parameter ? pack_argument(packed, parameter, item) : pack_constant(packed, item)))
            return false;
    }
    return true;
}

static bool is_wrapped(const Packed *packed, PyObject *value) {
    return (PyObject *)Py_TYPE(value) == packed->state->hooks[HOOK_CONSTEXPR_TYPE];
}

bool pack_constant(Packed *packed, PyObject *value) {
    if (PyLong_CheckExact(value)) {
        int overflow;
        long long integer = PyLong_AsLongLongAndOverflow(value, &overflow);
        if (!overflow)
            return add_entry(packed, TAG_INT, &integer, sizeof integer);
    }
    if (value == Py_None || PyBool_Check(value))
        return add_tag(packed, value == Py_None ? TAG_NONE : value == Py_True ? TAG_TRUE : TAG_FALSE);
    if (is_wrapped(packed, value)) {
        OWNED PyObject *inner = PyObject_GetAttr(value, packed->state->value_name);
        return inner && add_tag(packed, TAG_CONSTEXPR) && pack_constant(packed, inner);
    }
    if (PyFloat_Check(value)) {
        double real = PyFloat_AsDouble(value);
        return add_entry(packed, TAG_FLOAT, &real, sizeof real);
    }
    if (PyTuple_Check(value) || PyList_Check(value) || PyDict_Check(value))
        return pack_sequence(packed, NULL, value);
    /* Values of different types can be equal. */
    return add_number_of(packed, (PyObject *)Py_TYPE(value)) && add_number_of(packed, value);
}

/* ---- Run-time values ---- */

static bool pack_run_time(Packed *packed, const Parameter *parameter, Object *value) {
    if (!tcc_specialize(parameter, value)) {
        packed->has_misfit = true;
        return add_tag(packed, TAG_MISFIT);
    }
    if (value->kind != OBJECT_RUN_TIME)
        return add_tag(packed, TAG_ONE);
    Dtype dtype = value->dtype;
    uint8_t facts[] = {dtype.scalar, dtype.pointer_depth << 2 | dtype.read_only << 1 | dtype.is_unsigned,
                       value->divisibility};
    return add_entry(packed, TAG_RUN_TIME, facts, sizeof facts) && add_word(packed, (uint64_t)value->integer);
}

static bool pack_number(Packed *packed, const Parameter *parameter, PyObject *number) {
    Object value = {.kind = PyBool_Check(number)   ? OBJECT_BOOL
                            : PyLong_Check(number) ? OBJECT_INT
                                                   : OBJECT_FLOAT};
    if (value.kind == OBJECT_FLOAT)
        value.real = PyFloat_AsDouble(number);
    else if (!integer_from_python(number, &value.integer))
        return false;
    return pack_run_time(packed, parameter, &value);
}

static bool pack_pointer(Packed *packed, const Parameter *parameter, Dtype pointer, uint64_t address) {
    return pack_run_time(packed, parameter, &(Object){OBJECT_RUN_TIME, .integer = address, .dtype = pointer});
}

static bool pointer_to_elements(const DlpackTensor *view, Dtype *out_pointer) {
    static const struct {
        uint8_t code, bits;
        Scalar scalar;
    } types[] = {
        {DLPACK_FLOAT, 32, SCALAR_F32},
        {DLPACK_BFLOAT, 16, SCALAR_BF16},
        {DLPACK_FLOAT, 16, SCALAR_F16},
        {DLPACK_INT, 64, SCALAR_I64},
        {DLPACK_INT, 32, SCALAR_I32},
        {DLPACK_INT, 16, SCALAR_I16},
        {DLPACK_INT, 8, SCALAR_I8},
        {DLPACK_BOOL, 8, SCALAR_I1},
        {DLPACK_FLOAT, 64, SCALAR_F64},
        {DLPACK_E4M3_FN, 8, SCALAR_E4M3},
        {DLPACK_E5M2, 8, SCALAR_E5M2},
        {DLPACK_E4M3_FNUZ, 8, SCALAR_E4M3_B8},
        {DLPACK_E5M2_FNUZ, 8, SCALAR_E5M2_B16},
    };
    int code = view->code == DLPACK_UINT ? DLPACK_INT : view->code;
    bool is_unsigned = view->code == DLPACK_UINT || view->code == DLPACK_BOOL;
    for (int i = 0; i < COUNT_OF(types) && view->lanes == 1; i++)
        if (types[i].code == code && types[i].bits == view->bits) {
            *out_pointer = (Dtype){types[i].scalar, is_unsigned, .pointer_depth = 1};
            return true;
        }
    return false;
}

static bool is_empty(const DlpackTensor *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] == 0)
            return true;
    return false;
}

/* A tensor whose storage has been freed has its offset for an address. */
static bool may_lack_memory(const DlpackTensor *view) {
    return (uintptr_t)view->data <= UINT32_MAX && !is_empty(view);
}

/* False, with nothing raised, for whatever is not a tensor of the plainest kind. */
static bool view_tensor(const State *state, PyObject *value, DlpackTensor *out_view, Dtype *out_pointer) {
    PyObject *type = (PyObject *)Py_TYPE(value);
    if (!state->exchange ||
        (type != state->hooks[HOOK_TENSOR_TYPE] && type != state->hooks[HOOK_WEIGHT_TYPE]))
        return false;
    if (state->exchange->view(value, out_view) != 0) {
        PyErr_Clear();
        return false;
    }
    return (out_view->device_type == DLPACK_CUDA || out_view->device_type == DLPACK_ROCM ||
            out_view->device_type == DLPACK_CPU) &&
           !may_lack_memory(out_view) && pointer_to_elements(out_view, out_pointer);
}

/* An empty tensor has no memory, so it does not bind the launch to its device. */
static int place_of(const DlpackTensor *view) {
    if (view->device_type == DLPACK_CPU)
        return view->data ? PLACE_HOST : PLACE_ANY;
    return view->data ? view->device_id : PLACE_SOME_GPU;
}

static bool is_within(int place, int wider) {
    return place == wider || wider == PLACE_ANY || (wider == PLACE_SOME_GPU && place >= 0);
}

static void note_place(Packed *packed, int place) {
    if (place == PLACE_NOWHERE)
        packed->hollow_word = packed->word_count;
    else if (is_within(place, packed->place))
        packed->place = place;
    else if (!is_within(packed->place, place))
        packed->place = PLACE_MIXED;
}

bool packed_suits(const Packed *packed, int device) {
    return is_within(device, packed->place);
}

/* `memory` is a Memory of _arguments.py. */
static bool pack_memory(Packed *packed, const Parameter *parameter, PyObject *memory) {
    unsigned long long address;
    int place;
    PyObject *spelling, *block, *words, *stream;
    Dtype pointer;
    if (!PyArg_ParseTuple(memory, "KOiOO!O", &address, &spelling, &place, &block, &PyTuple_Type, &words,
                          &stream) ||
        !dtype_from_python(spelling, &pointer))
        return false;
    note_place(packed, place);
    packed->has_array_stream |= stream != Py_None;
    if ((block != Py_None && !(add_tag(packed, TAG_DESCRIPTOR) && pack_constant(packed, block))) ||
        !pack_pointer(packed, parameter, pointer, address))
        return false;
    for (int i = 0; i < PyTuple_Size(words); i++)
        if (!add_word(packed, PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(words, i))) || PyErr_Occurred())
            return false;
    return true;
}

static bool pack_foreign(Packed *packed, const Parameter *parameter, PyObject *value) {
    OWNED PyObject *answer = PyObject_CallFunctionObjArgs(packed->state->hooks[HOOK_DESCRIBE], value, NULL);
    if (!answer)
        return false;
    if (answer == Py_None)
        return pack_constant(packed, value);
    return PyTuple_Check(answer) ? pack_memory(packed, parameter, answer)
                                 : pack_number(packed, parameter, answer);
}

bool pack_argument(Packed *packed, const Parameter *parameter, PyObject *value) {
    if (parameter->is_constexpr)
        return pack_constant(packed, value);
    DlpackTensor view;
    Dtype pointer;
    if (view_tensor(packed->state, value, &view, &pointer)) {
        note_place(packed, place_of(&view));
        return pack_pointer(packed, parameter, pointer, (uintptr_t)view.data + view.byte_offset);
    }
    if (PyLong_Check(value) || PyFloat_Check(value))
        return pack_number(packed, parameter, value);
    if (value == Py_None || is_wrapped(packed, value))
        return pack_constant(packed, value);
    if (PyTuple_Check(value) || PyList_Check(value))
        return pack_sequence(packed, parameter, value);
    return pack_foreign(packed, parameter, value);
}
