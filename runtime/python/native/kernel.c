/* The type Kernel, the base of CompiledKernel: lowering, loading and launching one translation. Whatever is
 * slow runs without the GIL. */
#include "runtime/python/native/native.h"

#include <time.h>

enum { SIGNAL_PERIOD_MS = 50 };

static bool is_same(PyObject *now, PyObject *then) {
    return now == then ||
           (now && Py_TYPE(now) == Py_TYPE(then) && PyObject_RichCompareBool(now, then, Py_EQ) == 1);
}

bool kernel_is_current(const Kernel *kernel) {
    for (Py_ssize_t i = PyTuple_Size(kernel->bindings) - 3; i >= 0; i -= 3) {
        PyObject *holder = PyTuple_GetItem(kernel->bindings, i),
                 *name = PyTuple_GetItem(kernel->bindings, i + 1);
        OWNED PyObject *now = PyDict_CheckExact(holder) ? Py_XNewRef(PyDict_GetItemWithError(holder, name))
                                                        : PyObject_GetAttr(holder, name);
        if (!is_same(now, PyTuple_GetItem(kernel->bindings, i + 2))) {
            PyErr_Clear();
            return false;
        }
    }
    return true;
}

/* ---- Launching ---- */

PyObject *request_values(const Request *request) {
    PyObject *tuple = PyTuple_New(request->value_count);
    for (int i = 0; tuple && i < request->value_count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(request->values[i]));
    return tuple;
}

static bool read_grid(const State *state, PyObject *grid, uint32_t out_extents[GRID_AXES]) {
    OWNED PyObject *tuple = PySequence_Check(grid) ? PySequence_Tuple(grid) : NULL;
    Py_ssize_t count = tuple ? PyTuple_Size(tuple) : 0;
    if (count < 1 || count > GRID_AXES) {
        PyErr_Clear();
        PyErr_Format(state->hooks[HOOK_ARGUMENT_ERROR], "a grid is a tuple of 1 to 3 integers, not %R", grid);
        return false;
    }
    for (int axis = 0; axis < GRID_AXES; axis++) {
        long long extent = axis < count ? PyLong_AsLongLong(PyTuple_GetItem(tuple, axis)) : 1;
        if (extent < 0 || extent > UINT32_MAX) {
            PyErr_Clear();
            PyErr_Format(state->hooks[HOOK_ARGUMENT_ERROR],
                         "the extents of a grid are integers from 0 to 2**31 - 1, unlike %R", grid);
            return false;
        }
        out_extents[axis] = (uint32_t)extent;
    }
    return true;
}

static PyObject *choose_stream(const Request *request, const Packed *packed, int gpu) {
    PyObject *const *hooks = packed->state->hooks;
    if (request->stream && request->stream != Py_None)
        return Py_NewRef(request->stream);
    if (gpu == SIMULATOR)
        return PyLong_FromLong(0);
    if (packed->has_array_stream)
        return PyObject_CallFunction(hooks[HOOK_ARRAYS_STREAM], "Ni", request_values(request), gpu);
    OWNED PyObject *device = PyLong_FromLong(gpu);
    return PyObject_CallFunctionObjArgs(hooks[HOOK_CURRENT_STREAM], device, NULL);
}

static bool find_stream(const Request *request, const Packed *packed, int gpu, void **out_stream) {
    OWNED PyObject *stream = choose_stream(request, packed, gpu);
    return stream && ((*out_stream = PyLong_AsVoidPtr(stream)) || !PyErr_Occurred());
}

static bool launch_on_gpu(const Kernel *kernel, const Request *request, const Packed *packed,
                          tcc_launch_options *options) {
    /* The driver blocks when its queue is full. */
    return find_stream(request, packed, kernel->device, &options->stream) &&
           check_status(kernel->state, WITHOUT_GIL(tcc_launch(kernel->function, options, packed->words,
                                                              packed->word_count)));
}

static bool report_findings(Kernel *kernel, const Text *warnings) {
    OWNED PyObject *none =
        warnings->length ? PyObject_CallMethod((PyObject *)kernel, "_report_findings", "y", warnings->chars)
                         : Py_NewRef(Py_None);
    return none;
}

/* Runs Python's signal handlers during a simulation, which ends if one of them raises. */
typedef struct SignalWatch {
    Interrupter base;
    PyThreadState *thread;
    int64_t next_look_ms;
} SignalWatch;

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool handler_raises(Interrupter *self) {
    SignalWatch *watch = (SignalWatch *)self;
    if (now_ms() < watch->next_look_ms)
        return false;
    PyEval_RestoreThread(watch->thread);
    bool raises = PyErr_CheckSignals() != 0;
    PyEval_SaveThread();
    watch->next_look_ms = now_ms() + SIGNAL_PERIOD_MS;
    return raises;
}

static bool launch_hosted(Kernel *kernel, const Packed *packed, const tcc_launch_options *options,
                          Hosting hosting) {
    SignalWatch watch = {{handler_raises}, PyThreadState_Get(), now_ms() + SIGNAL_PERIOD_MS};
    hosting.interrupter = &watch.base;
    return check_status(kernel->state, WITHOUT_GIL(tcc_launch_hosted(kernel->function, options, packed->words,
                                                                     packed->word_count, &hosting)));
}

static bool simulate(Kernel *kernel, const Request *request, const Packed *packed,
                     tcc_launch_options *options) {
    const State *state = kernel->state;
    OWNED PyObject *answer =
        PyObject_CallFunction(state->hooks[HOOK_HOST_BUFFERS], "ON", kernel, request_values(request));
    const char *buffers;
    Py_ssize_t size;
    PyObject *owners, *gpu;
    int gpu_number;
    if (!answer || !PyArg_ParseTuple(answer, "y#OOi", &buffers, &size, &owners, &gpu, &gpu_number))
        return false;
    Hosting hosting = {.buffers = (const HostBuffer *)buffers,
                       .buffer_count = (int)(size / sizeof(HostBuffer))};
    if (gpu != Py_None &&
        !((hosting.gpu = device_of(gpu)) && find_stream(request, packed, gpu_number, &options->stream)))
        return false;
    Arena arena;
    arena_initialize(&arena);
    hosting.warnings = &(Text){.arena = &arena};
    bool launched =
        launch_hosted(kernel, packed, options, hosting) && report_findings(kernel, hosting.warnings);
    arena_deinitialize(&arena);
    return launched;
}

static bool ensure_loaded(Kernel *kernel) {
    OWNED PyObject *none =
        kernel->function ? NULL : PyObject_CallMethod((PyObject *)kernel, "_init_handles", NULL);
    return kernel->function;
}

static bool check_memory(const Kernel *kernel, const Packed *packed) {
    if (packed->hollow_word < 0)
        return true;
    PyErr_Format(
        kernel->state->hooks[HOOK_ARGUMENT_ERROR],
        "'%s' has no memory for a kernel to use: it is a meta, fake, sparse or wrapped tensor, or its storage has been freed",
        tcc_kernel_parameter_name(kernel->kernel, packed->hollow_word));
    return false;
}

static bool dispatch(Kernel *kernel, const Request *request, const Packed *packed,
                     tcc_launch_options *options) {
    return kernel->device == SIMULATOR ? simulate(kernel, request, packed, options)
                                       : launch_on_gpu(kernel, request, packed, options);
}

/* The hook gives what to call afterwards. */
static bool dispatch_watched(Kernel *kernel, const Request *request, const Packed *packed,
                             tcc_launch_options *options) {
    OWNED PyObject *hook = Py_NewRef(kernel->state->hooks[HOOK_WATCH_LAUNCH]);
    OWNED PyObject *stream = choose_stream(request, packed, kernel->device);
    OWNED PyObject *after =
        stream ? PyObject_CallFunction(hook, "OOON", kernel, request->grid, stream, request_values(request))
               : NULL;
    OWNED PyObject *none =
        after && dispatch(kernel, request, packed, options) ? PyObject_CallNoArgs(after) : NULL;
    return none;
}

bool kernel_launch(Kernel *kernel, const Request *request, const Packed *packed) {
    const State *state = kernel->state;
    tcc_launch_options options = {.size = sizeof options, .flags = kernel->launch_flags};
    if (!read_grid(state, request->grid, options.grid) || !check_memory(kernel, packed) ||
        !ensure_loaded(kernel))
        return false;
    return state->hooks[HOOK_WATCH_LAUNCH] == Py_None ? dispatch(kernel, request, packed, &options)
                                                      : dispatch_watched(kernel, request, packed, &options);
}

/* Converts each value to the type that the kernel was compiled for. */
static bool pack_as_declared(const Kernel *kernel, const Request *request, Packed *packed) {
    PyObject *error = kernel->state->hooks[HOOK_ARGUMENT_ERROR];
    for (int i = 0; i < request->value_count; i++) {
        const char *name = tcc_kernel_parameter_name(kernel->kernel, packed->word_count);
        const char *type = tcc_kernel_parameter_type(kernel->kernel, packed->word_count);
        Parameter parameter = {.has_type = type, .do_not_specialize = true};
        if (type)
            tcc_dtype_parse(type, &parameter.type);
        if (!pack_argument(packed, &parameter, request->values[i]))
            return false;
        if (packed->has_misfit) {
            PyErr_Format(error, "'%s' was compiled as %s, and its argument is not one", name, type);
            return false;
        }
    }
    if (kernel->device != SIMULATOR && !packed_suits(packed, kernel->device)) {
        PyErr_SetString(error, "the kernel is loaded on one device, and an argument is on another");
        return false;
    }
    return true;
}

static PyObject *launch_as_declared(Kernel *self, PyObject *const *args, Py_ssize_t count) {
    if (count < 2)
        return PyErr_Format(PyExc_TypeError, "a launch needs a grid and a stream");
    Request request = {args + 2, (int)count - 2, args[0], args[1]};
    OWNED PyObject *constants = PyDict_New();
    Packed packed;
    packed_initialize(&packed, self->state, constants);
    bool launched =
        constants && pack_as_declared(self, &request, &packed) && kernel_launch(self, &request, &packed);
    return launched ? Py_NewRef(Py_None) : NULL;
}

/* ---- Lowering ---- */

static PyObject *describe_variant(const Variant *variant, int registers, int spilled_bytes) {
    return Py_BuildValue("iiiiy", variant->plan.threads, variant->plan.shared_bytes, registers, spilled_bytes,
                         variant->warnings);
}

static PyObject *load(Kernel *self, PyObject *capsule) {
    tcc_device *device = device_of(capsule);
    tcc_function *function;
    if (!device || !check_status(self->state, WITHOUT_GIL(tcc_load(device, self->kernel, &function))))
        return NULL;
    self->function = function;
    return describe_variant(tcc_function_variant(function), tcc_function_registers(function),
                            tcc_function_spilled_bytes(function));
}

static PyObject *assemble(Kernel *self, PyObject *unused) {
    (void)unused;
    Arena arena;
    arena_initialize(&arena);
    const Variant *variant;
    PyObject *result = NULL;
    if (check_status(self->state, WITHOUT_GIL(tcc_kernel_variant(self->kernel, false, &arena, &variant))))
        result = Py_BuildValue("Ns", describe_variant(variant, 0, 0), variant->image.data);
    arena_deinitialize(&arena);
    return result;
}

static PyObject *print_stage(Kernel *self, PyObject *args) {
    int stage;
    if (!PyArg_ParseTuple(args, "i", &stage))
        return NULL;
    Arena arena;
    arena_initialize(&arena);
    const char *text, *warnings;
    tcc_status *status = WITHOUT_GIL(tcc_kernel_print(self->kernel, stage, &arena, &text, &warnings));
    PyObject *result = check_status(self->state, status) ? PyUnicode_FromString(text) : NULL;
    arena_deinitialize(&arena);
    return result;
}

static PyObject *parameter_names(Kernel *self, PyObject *unused) {
    (void)unused;
    int count = tcc_kernel_parameter_count(self->kernel);
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++)
        PyList_SetItem(list, i, PyUnicode_FromString(tcc_kernel_parameter_name(self->kernel, i)));
    return list;
}

static PyObject *is_current(Kernel *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(kernel_is_current(self));
}

static PyObject *weight(Kernel *self, PyObject *unused) {
    (void)unused;
    return PyLong_FromLongLong(tcc_kernel_weight(self->kernel));
}

/* ---- The type ---- */

static int traverse(Kernel *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->bindings);
    return 0;
}

static int clear(Kernel *self) {
    Py_CLEAR(self->bindings);
    return 0;
}

static void deallocate(Kernel *self) {
    PyObject_GC_UnTrack(self);
    clear(self);
    /* Code on a GPU stays until the process ends: a captured graph may still launch it. */
    if (self->device == SIMULATOR)
        tcc_function_release(self->function);
    tcc_kernel_release(self->kernel);
    free_instance((PyObject *)self);
}

static const PyMethodDef methods[] = {
    {"_launch", METHOD(launch_as_declared), METH_FASTCALL, NULL},
    {"_load", METHOD(load), METH_O, NULL},
    {"_assemble", METHOD(assemble), METH_NOARGS, NULL},
    {"_print", METHOD(print_stage), METH_VARARGS, NULL},
    {"_parameter_names", METHOD(parameter_names), METH_NOARGS, NULL},
    {"_weight", METHOD(weight), METH_NOARGS, NULL},
    {"_is_current", METHOD(is_current), METH_NOARGS, NULL},
    {0},
};

static const PyMemberDef members[] = {
    {"_device", T_INT, offsetof(Kernel, device), 0, NULL},
    {"_launch_flags", T_UINT, offsetof(Kernel, launch_flags), 0, NULL},
    {"_bindings", T_OBJECT_EX, offsetof(Kernel, bindings), 0, NULL},
    {0},
};

const PyType_Slot kernel_slots[] = {
    {Py_tp_methods, (void *)methods}, {Py_tp_members, (void *)members},
    {Py_tp_traverse, traverse},       {Py_tp_clear, clear},
    {Py_tp_dealloc, deallocate},      {0},
};
