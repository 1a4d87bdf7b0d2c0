/* The module tcc_kernel._native: its state, and what it tells of the language and the devices. */
#include "runtime/python/native/dlpack.h"
#include "runtime/python/native/native.h"

#define DEVICE_CAPSULE_NAME "tcc_device"

static const char *const hook_names[HOOK_COUNT] = {
    [HOOK_CURRENT_STREAM] = "current_stream",
    [HOOK_ARRAYS_STREAM] = "arrays_stream",
    [HOOK_DESCRIBE] = "describe",
    [HOOK_HOST_BUFFERS] = "host_buffers",
    [HOOK_WATCH_LAUNCH] = "watch_launch",
    [HOOK_MAKE_ERROR] = "make_error",
    [HOOK_ARGUMENT_ERROR] = "argument_error",
    [HOOK_CONSTEXPR_TYPE] = "constexpr_type",
    [HOOK_TENSOR_TYPE] = "tensor_type",
    [HOOK_WEIGHT_TYPE] = "weight_type",
};

bool check_status(const State *state, tcc_status *status) {
    if (!status)
        return true;
    OWNED PyObject *error = PyErr_Occurred()
                                ? NULL
                                : PyObject_CallFunction(state->hooks[HOOK_MAKE_ERROR], "iy",
                                                        tcc_status_code(status), tcc_status_message(status));
    tcc_status_release(status);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    return false;
}

void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *set_hook(PyObject *module, PyObject *args) {
    State *state = PyModule_GetState(module);
    const char *name;
    PyObject *hook;
    if (!PyArg_ParseTuple(args, "sO", &name, &hook))
        return NULL;
    for (int i = 0; i < HOOK_COUNT; i++)
        if (strcmp(hook_names[i], name) == 0) {
            /* The old one goes to the caller, which it may be running. */
            PyObject *old = state->hooks[i];
            state->hooks[i] = Py_NewRef(hook);
            return old;
        }
    return PyErr_Format(PyExc_KeyError, "there is no hook '%s'", name);
}

static PyObject *set_exchange(PyObject *module, PyObject *capsule) {
    State *state = PyModule_GetState(module);
    if (PyCapsule_IsValid(capsule, DLPACK_CAPSULE_NAME)) {
        const DlpackExchange *exchange = PyCapsule_GetPointer(capsule, DLPACK_CAPSULE_NAME);
        if (exchange->major == DLPACK_MAJOR_VERSION && exchange->view)
            state->exchange = exchange;
    }
    return Py_NewRef(Py_None);
}

static void list_builtin(void *list, const char *name, BuiltinKind kind) {
    OWNED PyObject *row =
        PyErr_Occurred() ? NULL : Py_BuildValue("sN", name, PyBool_FromLong(kind == BUILTIN_MODULE));
    if (row)
        PyList_Append(list, row);
}

static PyObject *builtins(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    OWNED PyObject *list = PyList_New(0);
    tcc_source *source = tcc_source_create();
    tcc_source_each_builtin(source, list_builtin, list);
    tcc_source_release(source);
    return PyErr_Occurred() ? NULL : Py_NewRef(list);
}

tcc_device *device_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, DEVICE_CAPSULE_NAME);
}

static void release_device(PyObject *capsule) {
    tcc_device_release(device_of(capsule));
}

static PyObject *open_device(PyObject *module, PyObject *args) {
    tcc_device_options options = {.size = sizeof options};
    tcc_device *device;
    int checks;
    if (!PyArg_ParseTuple(args, "sp", &options.name, &checks))
        return NULL;
    options.flags = checks ? TCC_DEVICE_CHECK : 0;
    if (!check_status(PyModule_GetState(module), tcc_device_open(&options, &device)))
        return NULL;
    return Py_BuildValue("Ns", PyCapsule_New(device, DEVICE_CAPSULE_NAME, release_device),
                         tcc_device_target(device));
}

static PyObject *synchronize(PyObject *module, PyObject *capsule) {
    tcc_device *device = device_of(capsule);
    if (!device ||
        !check_status(PyModule_GetState(module), WITHOUT_GIL(tcc_device_synchronize(device, NULL))))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *gpu_is_present(PyObject *module, PyObject *args) {
    (void)module;
    const char *backend;
    return PyArg_ParseTuple(args, "s", &backend) ? PyBool_FromLong(tcc_gpu_is_present(backend, true)) : NULL;
}

static PyObject *describe_gpu(PyObject *module, PyObject *args) {
    const char *backend;
    int index;
    GpuInfo gpu;
    if (!PyArg_ParseTuple(args, "si", &backend, &index) ||
        !check_status(PyModule_GetState(module), tcc_gpu_describe(backend, index, &gpu)))
        return NULL;
    return Py_BuildValue("sziiiii", gpu.model, gpu.target, gpu.generation, gpu.multiprocessors,
                         gpu.max_shared_bytes, gpu.max_registers, gpu.memory_bus_bits);
}

static PyObject *gpu_clocks(PyObject *module, PyObject *args) {
    const char *backend;
    int index, core_khz, memory_khz;
    if (!PyArg_ParseTuple(args, "si", &backend, &index) ||
        !check_status(PyModule_GetState(module), tcc_gpu_clocks(backend, index, &core_khz, &memory_khz)))
        return NULL;
    return Py_BuildValue("ii", core_khz, memory_khz);
}

static PyObject *describe_target(PyObject *module, PyObject *args) {
    const State *state = PyModule_GetState(module);
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    const Target *target = tcc_target_find(name);
    if (!target)
        return PyErr_Format(state->hooks[HOOK_ARGUMENT_ERROR],
                            "there is no target '%s'; `tcc-kernel info` lists them", name);
    return Py_BuildValue("siii", target->backend, target->generation, target->warp_size,
                         target->max_shared_bytes);
}

static PyObject *path_or_none(const char *path) {
    return path ? PyUnicode_DecodeFSDefault(path) : Py_NewRef(Py_None);
}

static PyObject *cache_directory(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    Arena arena;
    arena_initialize(&arena);
    PyObject *path = path_or_none(tcc_cache_directory(&arena));
    arena_deinitialize(&arena);
    return path;
}

static PyObject *recall(PyObject *module, PyObject *args) {
    (void)module;
    const char *key;
    if (!PyArg_ParseTuple(args, "s", &key))
        return NULL;
    Arena arena;
    arena_initialize(&arena);
    Bytes entry = tcc_cache_recall(&arena, key);
    PyObject *content = Py_BuildValue("s#", entry.data, (Py_ssize_t)entry.size);
    arena_deinitialize(&arena);
    return content;
}

static PyObject *remember(PyObject *module, PyObject *args) {
    (void)module;
    const char *key, *content;
    if (!PyArg_ParseTuple(args, "ss", &key, &content))
        return NULL;
    Arena arena;
    arena_initialize(&arena);
    tcc_cache_remember(&arena, key, (Bytes){content, strlen(content)});
    arena_deinitialize(&arena);
    return Py_NewRef(Py_None);
}

static PyObject *find_ptxas(PyObject *module, PyObject *unused) {
    (void)unused;
    Arena arena;
    arena_initialize(&arena);
    const char *found = tcc_toolkit_find(TOOLKIT_PTXAS, &arena);
    tcc_status *status = found ? NULL : tcc_toolkit_missing(TOOLKIT_PTXAS);
    PyObject *path = check_status(PyModule_GetState(module), status) ? path_or_none(found) : NULL;
    arena_deinitialize(&arena);
    return path;
}

static PyObject *add_type(PyObject *module, const char *name, int size, const PyType_Slot *slots) {
    PyType_Spec spec = {name, size, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                        (PyType_Slot *)slots};
    OWNED PyObject *type = PyType_FromModuleAndSpec(module, &spec, NULL);
    return type && PyModule_AddType(module, (PyTypeObject *)type) == 0 ? Py_NewRef(type) : NULL;
}

static int initialize(PyObject *module) {
    State *state = PyModule_GetState(module);
    for (int i = 0; i < HOOK_COUNT; i++)
        state->hooks[i] = Py_NewRef(Py_None);
    state->run_name = PyUnicode_InternFromString("run");
    state->value_name = PyUnicode_InternFromString("value");
    state->launcher_type = add_type(module, "tcc_kernel._native.Launcher", sizeof(Launcher), launcher_slots);
    state->kernel_type = add_type(module, "tcc_kernel._native.Kernel", sizeof(Kernel), kernel_slots);
    return PyErr_Occurred() ? -1 : PyModule_AddStringConstant(module, "version", tcc_version());
}

/* Python writes to a module's definition, so it cannot be constant. The state is never cleared: a launch may
 * come from a finalizer. */
PyMODINIT_FUNC PyInit__native(void) {
    static const PyMethodDef functions[] = {
        {"set_hook", set_hook, METH_VARARGS, NULL},
        {"set_exchange", set_exchange, METH_O, NULL},
        {"builtins", builtins, METH_NOARGS, NULL},
        {"open_device", open_device, METH_VARARGS, NULL},
        {"synchronize", synchronize, METH_O, NULL},
        {"gpu_is_present", gpu_is_present, METH_VARARGS, NULL},
        {"describe_gpu", describe_gpu, METH_VARARGS, NULL},
        {"gpu_clocks", gpu_clocks, METH_VARARGS, NULL},
        {"describe_target", describe_target, METH_VARARGS, NULL},
        {"cache_directory", cache_directory, METH_NOARGS, NULL},
        {"recall", recall, METH_VARARGS, NULL},
        {"remember", remember, METH_VARARGS, NULL},
        {"find_ptxas", find_ptxas, METH_NOARGS, NULL},
        {"prepare", native_prepare, METH_VARARGS, NULL},
        {"translate", native_translate, METH_VARARGS, NULL},
        {0},
    };
    static const PyModuleDef_Slot slots[] = {{Py_mod_exec, initialize}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tcc_kernel._native", .m_size = sizeof(State),
                                     .m_methods = (PyMethodDef *)functions,
                                     .m_slots = (PyModuleDef_Slot *)slots};
    return PyModuleDef_Init(&definition);
}
