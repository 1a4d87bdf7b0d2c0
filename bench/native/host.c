/* The module tcc_kernel.bench.native.host: the runtime's timer, and the settings of a process. */
#include <Python.h>

#include "runtime/internal.h"

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

#define TIMER_CAPSULE_NAME "tcc_timer"

enum { KEPT_BYTES = 32 << 20 };

/* Releases a failure, and raises it unless Python has an exception of its own. */
static PyObject *raise_failure(tcc_status *status) {
    if (!PyErr_Occurred())
        PyErr_SetString(tcc_status_code(status) == TCC_OUT_OF_RESOURCES ? PyExc_MemoryError : PyExc_OSError,
                        tcc_status_message(status));
    tcc_status_release(status);
    return NULL;
}

static void release_timer(PyObject *capsule) {
    tcc_timer_release(PyCapsule_GetPointer(capsule, TIMER_CAPSULE_NAME));
    tcc_device_release(PyCapsule_GetContext(capsule));
}

static PyObject *create_timer(PyObject *module, PyObject *args) {
    (void)module;
    tcc_device_options options = {.size = sizeof options};
    tcc_device *device = NULL;
    tcc_timer *timer = NULL;
    if (!PyArg_ParseTuple(args, "s", &options.name))
        return NULL;
    tcc_status *status = tcc_device_open(&options, &device);
    if (!status)
        status = tcc_timer_create(device, &timer);
    PyObject *capsule =
        status ? raise_failure(status) : PyCapsule_New(timer, TIMER_CAPSULE_NAME, release_timer);
    if (capsule) {
        PyCapsule_SetContext(capsule, device);
    } else {
        tcc_timer_release(timer);
        tcc_device_release(device);
    }
    return capsule;
}

typedef struct Callback {
    PyObject *function, *result;
} Callback;

static tcc_status *call_back(void *context) {
    Callback *callback = context;
    callback->result = PyObject_CallNoArgs(callback->function);
    return callback->result ? NULL : tcc_status_create(TCC_INVALID_ARGUMENT, "the timed function raised");
}

static PyObject *time_call(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *capsule;
    Callback callback = {0};
    double host_seconds, seconds;
    if (!PyArg_ParseTuple(args, "OOd", &capsule, &callback.function, &host_seconds))
        return NULL;
    tcc_timer *timer = PyCapsule_GetPointer(capsule, TIMER_CAPSULE_NAME);
    if (!timer)
        return NULL;
    Workload workload = {.run = call_back, .context = &callback};
    tcc_status *status = tcc_timer_run(timer, &workload, host_seconds, &seconds);
    if (!status)
        return Py_BuildValue("Nd", callback.result, seconds);
    Py_XDECREF(callback.result);
    return raise_failure(status);
}

static PyObject *die_with_parent(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 ? Py_NewRef(Py_None) : PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *adopt_orphans(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return Py_NewRef(Py_None);
}

/* An assembler frees some megabytes after each kernel, and would take a fault for each page at the next. */
static PyObject *keep_freed_memory(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);
    return Py_NewRef(Py_None);
}

static const PyMethodDef methods[] = {
    {"create_timer", create_timer, METH_VARARGS, NULL},
    {"time_call", time_call, METH_VARARGS, NULL},
    {"die_with_parent", die_with_parent, METH_NOARGS, NULL},
    {"adopt_orphans", adopt_orphans, METH_NOARGS, NULL},
    {"keep_freed_memory", keep_freed_memory, METH_NOARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit_host(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "host", .m_methods = (PyMethodDef *)methods};
    return PyModuleDef_Init(&definition);
}
