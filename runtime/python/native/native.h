/* What the files of the extension share. A function that returns NULL or false has set a Python exception. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "runtime/internal.h"

#include <structmember.h>

/* Never use Py_RETURN_NONE: the headers of Python 3.12 leave out the reference that 3.10 and 3.11 need. */

/* A reference that is given up at the end of its scope. */
#define OWNED __attribute__((cleanup(release_owned)))

static inline void release_owned(PyObject **object) {
    Py_XDECREF(*object);
}

/* The status of a call during which other threads run. */
#define WITHOUT_GIL(call)                                                                                    \
    ({                                                                                                       \
        PyThreadState *thread_ = PyEval_SaveThread();                                                        \
        tcc_status *status_ = (call);                                                                        \
        PyEval_RestoreThread(thread_);                                                                       \
        status_;                                                                                             \
    })

/* Casts through a type that the compiler accepts for any function. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* What the package gives the extension with set_hook. _native.pyi has their types. */
typedef enum Hook {
    HOOK_CURRENT_STREAM,
    HOOK_ARRAYS_STREAM,
    HOOK_DESCRIBE,
    HOOK_HOST_BUFFERS,
    HOOK_WATCH_LAUNCH,
    HOOK_MAKE_ERROR,
    HOOK_ARGUMENT_ERROR,
    HOOK_CONSTEXPR_TYPE,
    HOOK_TENSOR_TYPE, /* this and the next are read through `exchange` */
    HOOK_WEIGHT_TYPE,
    HOOK_COUNT,
} Hook;

typedef struct State {
    PyObject *hooks[HOOK_COUNT];
    PyObject *launcher_type, *kernel_type;
    PyObject *run_name, *value_name;
    const struct DlpackExchange *exchange;
} State;

/* ---- module.c ---- */

/* Releases a status, and raises it if it is a failure, unless an exception has caused that. */
bool check_status(const State *state, tcc_status *status);
tcc_device *device_of(PyObject *capsule);
/* Frees an instance of one of the types here, or of a subclass, once it has let go of what it holds. */
void free_instance(PyObject *self);

/* ---- objects.c: Objects as the tuples of _objects.py ---- */

bool integer_from_python(PyObject *number, __int128 *out_integer);
bool dtype_from_python(PyObject *spelling, Dtype *out_dtype);
/* The Object borrows strings and handles from `encoded`. */
bool object_from_python(Arena *arena, PyObject *encoded, Object *out_object);
PyObject *object_to_python(Arena *arena, const Object *object);

/* ---- arguments.c ---- */

enum { MOST_KEY_BYTES = 8192, MOST_WORDS = 1024 };

/* Where memory is: on the GPU of that number, or one of these. As in _arguments.py. */
enum { PLACE_HOST = -1, PLACE_SOME_GPU = -2, PLACE_ANY = -3, PLACE_NOWHERE = -4, PLACE_MIXED = -5 };

/* The arguments of one launch: the key of the kernel that suits them, and the words that it receives. */
typedef struct Packed {
    const State *state;
    PyObject *constants; /* a dict that numbers those too large for a key */
    int place;
    int hollow_word;       /* that of a tensor with no memory, which is good only to compile for; or -1 */
    bool has_misfit;       /* translating will say what is wrong */
    bool has_array_stream; /* an array has named the stream on which it may be used */
    int key_size, word_count;
    char key[MOST_KEY_BYTES];
    tcc_argument words[MOST_WORDS];
} Packed;

void packed_initialize(Packed *packed, const State *state, PyObject *constants);
bool pack_argument(Packed *packed, const Parameter *parameter, PyObject *value);
bool pack_constant(Packed *packed, PyObject *value);
bool pack_label(Packed *packed, int label);
/* Whether all the memory can be on that device. */
bool packed_suits(const Packed *packed, int device);

/* ---- kernel.c ---- */

enum { SIMULATOR = PLACE_HOST };

typedef struct Kernel {
    PyObject base;
    const State *state;
    tcc_kernel *kernel;
    tcc_function *function; /* once it is loaded */
    int device;             /* a GPU's number, or SIMULATOR */
    unsigned launch_flags;
    PyObject *bindings; /* a flat tuple: the holder, name and value of each outside name that it used */
} Kernel;

extern const PyType_Slot kernel_slots[];

/* What a launch has besides its kernel. */
typedef struct Request {
    PyObject *const *values;
    int value_count;
    PyObject *grid;
    PyObject *stream; /* NULL or None for the current one */
} Request;

PyObject *request_values(const Request *request);
/* Whether its outside names still stand for the same. It raises nothing. */
bool kernel_is_current(const Kernel *kernel);
bool kernel_launch(Kernel *kernel, const Request *request, const Packed *packed);

/* ---- launcher.c ---- */

typedef struct Launcher {
    PyObject base;
    const State *state;    /* NULL until it is prepared */
    Parameter *parameters; /* without their names, spans and defaults */
    int parameter_count, option_count;
    PyObject *names;      /* a tuple: the parameters, then the options */
    PyObject *keywords;   /* a dict from each name to its slots */
    PyObject *defaults;   /* a dict, by name */
    PyObject *kernels;    /* a dict, by key */
    PyObject *latest_key; /* or NULL */
    PyObject *constants;  /* see Packed */
} Launcher;

extern const PyType_Slot launcher_slots[];

bool launcher_prepare(Launcher *launcher, const State *state, ParameterList parameters, PyObject *names,
                      PyObject *defaults);

/* ---- translate.c: functions of the module ---- */

PyObject *native_prepare(PyObject *module, PyObject *args);
PyObject *native_translate(PyObject *module, PyObject *args);
