/* Between the frontend's Objects and the tuples that _objects.py encodes them as:
 * (kind, number, text, dtype, items, fields, handle, is_constexpr). */
#include "runtime/python/native/native.h"

enum { WORD_BITS = 64 };

static const char *const kind_names[] = {
    [OBJECT_NONE] = "none",         [OBJECT_BOOL] = "bool",
    [OBJECT_INT] = "int",           [OBJECT_FLOAT] = "float",
    [OBJECT_STRING] = "string",     [OBJECT_DTYPE] = "dtype",
    [OBJECT_TUPLE] = "tuple",       [OBJECT_TUPLE_TYPE] = "tuple type",
    [OBJECT_FUNCTION] = "function", [OBJECT_BUILTIN] = "builtin",
    [OBJECT_OPAQUE] = "opaque",     [OBJECT_UNSET] = "unset",
    [OBJECT_RUN_TIME] = "pointer",  [OBJECT_DESCRIPTOR] = "descriptor",
};

bool integer_from_python(PyObject *number, __int128 *out_integer) {
    int overflow;
    *out_integer = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (!overflow)
        return *out_integer != -1 || !PyErr_Occurred();
    OWNED PyObject *high = PyObject_CallMethod(number, "__rshift__", "i", WORD_BITS);
    if (!high)
        return false;
    unsigned __int128 high_bits = PyLong_AsLongLongAndOverflow(high, &overflow);
    *out_integer = (__int128)(high_bits << WORD_BITS | PyLong_AsUnsignedLongLongMask(number));
    if (overflow)
        PyErr_SetString(PyExc_OverflowError, "a kernel cannot take an integer of more than 128 bits");
    return !overflow;
}

static PyObject *integer_to_python(__int128 integer) {
    OWNED PyObject *high = PyLong_FromLongLong((int64_t)(integer >> WORD_BITS));
    OWNED PyObject *shifted = high ? PyObject_CallMethod(high, "__lshift__", "i", WORD_BITS) : NULL;
    return shifted ? PyObject_CallMethod(shifted, "__or__", "K", (uint64_t)integer) : NULL;
}

bool dtype_from_python(PyObject *spelling, Dtype *out_dtype) {
    const char *text = PyUnicode_AsUTF8AndSize(spelling, NULL);
    if (!text)
        return false;
    if (tcc_dtype_parse(text, out_dtype))
        return true;
    PyErr_Format(PyExc_TypeError, "kernels have no type '%s'", text);
    return false;
}

/* The list ends in NULL. */
static bool strings_from_python(Arena *arena, PyObject *tuple, const char *const **out_strings) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return false;
    const char **strings = ARENA_NEW(arena, const char *, count + 1);
    for (int i = 0; i < count; i++)
        if (!(strings[i] = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(tuple, i), NULL)))
            return false;
    *out_strings = strings;
    return true;
}

static bool items_from_python(Arena *arena, PyObject *tuple, Object *object) {
    object->count = (int)PyTuple_Size(tuple);
    Object *items = ARENA_NEW(arena, Object, object->count);
    object->items = items;
    for (int i = 0; i < object->count; i++)
        if (!object_from_python(arena, PyTuple_GetItem(tuple, i), &items[i]))
            return false;
    return true;
}

/* A function has its first line as the number, and the parameters that are not specialised as the fields. The
 * items are its path, its text, the types that annotate its parameters, whether it is an extension, the
 * advice of must_use_result, and its parameters' defaults. */
static const Function *function_of(Arena *arena, const Object *parts) {
    Function *function = ARENA_NEW(arena, Function, 1);
    *function = (Function){.name = parts->string,
                           .path = parts->items[0].string,
                           .text = parts->items[1].string,
                           .first_line = (int)parts->integer,
                           .handle = parts->handle,
                           .unspecialized = parts->fields,
                           .annotated_types = &parts->items[2],
                           .defaults = &parts->items[5],
                           .is_extension = parts->items[3].integer,
                           .unused_result_advice = parts->items[4].string};
    return function;
}

bool object_from_python(Arena *arena, PyObject *encoded, Object *out_object) {
    const char *kind;
    PyObject *number, *dtype, *items, *fields, *handle;
    int is_constexpr;
    Object object = {0};
    if (!PyArg_ParseTuple(encoded, "sOzOO!OOp", &kind, &number, &object.string, &dtype, &PyTuple_Type, &items,
                          &fields, &handle, &is_constexpr))
        return false;
    for (int i = 0; i < COUNT_OF(kind_names); i++)
        if (kind_names[i] && strcmp(kind_names[i], kind) == 0)
            object.kind = i;
    if (object.kind == OBJECT_FLOAT)
        object.real = PyFloat_AsDouble(number);
    else if (!integer_from_python(number, &object.integer))
        return false;
    if ((dtype != Py_None && !dtype_from_python(dtype, &object.dtype)) ||
        (fields != Py_None && !strings_from_python(arena, fields, &object.fields)) ||
        !items_from_python(arena, items, &object))
        return false;
    object.handle = handle;
    object.is_constexpr = is_constexpr;
    object.pads_with_nan = object.kind == OBJECT_DESCRIPTOR && object.integer;
    if (object.kind == OBJECT_FUNCTION)
        object.function = function_of(arena, &object);
    *out_object = object;
    return true;
}

static PyObject *items_to_python(Arena *arena, const Object *object) {
    OWNED PyObject *tuple = PyTuple_New(object->items ? object->count : 0);
    for (int i = 0; tuple && object->items && i < object->count; i++) {
        PyObject *item = object_to_python(arena, &object->items[i]);
        if (!item)
            return NULL;
        PyTuple_SetItem(tuple, i, item);
    }
    return Py_XNewRef(tuple);
}

static PyObject *fields_to_python(const Object *object) {
    if (!object->fields)
        return Py_NewRef(Py_None);
    PyObject *tuple = PyTuple_New(object->count);
    for (int i = 0; tuple && i < object->count; i++)
        PyTuple_SetItem(tuple, i, PyUnicode_FromString(object->fields[i]));
    return tuple;
}

PyObject *object_to_python(Arena *arena, const Object *object) {
    PyObject *handle = object->kind == OBJECT_FUNCTION ? object->function->handle : object->handle;
    return Py_BuildValue(
        "sNzzNNOO", kind_names[object->kind],
        object->kind == OBJECT_FLOAT ? PyFloat_FromDouble(object->real) : integer_to_python(object->integer),
        object->string, object->kind == OBJECT_DTYPE ? tcc_dtype_spelling(arena, object->dtype) : NULL,
        items_to_python(arena, object), fields_to_python(object), handle ? handle : Py_None, Py_False);
}
