/* The functions, methods and attributes that are written in C. Each family is a table in a file of its own,
 * and a new builtin is one more row. */
#pragma once

#include "frontend/eval/tensor.h"

/* Where a name can be found: in a module, or on a kind of value. */
typedef enum Home {
    HOME_TRITON = 1 << 0,
    HOME_TL = 1 << 1,
    HOME_CORE = 1 << 2, /* tl.core and its kin have these besides tl's */
    HOME_MATH = 1 << 3,
    HOME_LIBDEVICE = 1 << 4,
    HOME_CUDA = 1 << 5,
    HOME_HIP = 1 << 6,
    HOME_TARGET_INFO = 1 << 7,
    HOME_PROPAGATE_NAN = 1 << 8,
    HOME_DECORATORS = 1 << 9, /* in `triton`, but only for reading files */
    HOME_PYTHON = 1 << 10,
    HOME_PYTHON_MATH = 1 << 11,
    HOME_COLLECTIONS = 1 << 12,
    HOME_LIBRARY = 1 << 13, /* seen only by the .tk library */

    HOME_TENSOR = 1 << 14,
    HOME_BLOCK_POINTER = 1 << 15,
    HOME_DESCRIPTOR = 1 << 16,
    HOME_DTYPE = 1 << 17,
    HOME_CONSTANT = 1 << 18,
    HOME_STRING = 1 << 19,
    HOME_DICT = 1 << 20,
    HOME_TUPLE = 1 << 21,
    HOME_DTYPE_CLASS = 1 << 22, /* tl.dtype itself, and each dtype */

    RUNS_ON_HOST = 1 << 23, /* given constants, it emits nothing */
    IS_PROPERTY = 1 << 24,  /* naming it calls it */

    TL_AND_METHOD = HOME_TL | HOME_TENSOR,
    PYTHON = HOME_PYTHON | RUNS_ON_HOST,
    CONSTANT_METHOD = HOME_CONSTANT | RUNS_ON_HOST,
} Home;

typedef struct Builtin Builtin;

typedef struct Call {
    Evaluator *ev;
    const Builtin *builtin;
    const Signature *signature;
    const Argument *arguments; /* one for each parameter */
    bool is_method;
} Call;

typedef const Value *Handler(Evaluator *ev, const Call *call);

struct Builtin {
    const char *name;
    unsigned homes;
    /* Names between spaces. `name?` is optional and reads as None when absent; `*name` takes the remaining
     * positional arguments as a tuple, and `**name` the remaining keywords as a dict. */
    const char *parameters;
    Handler *handler;
    /* For a handler that serves several rows. */
    int variant;
    const void *data;
};

typedef struct BuiltinModule {
    const char *name;
    unsigned home;
} BuiltinModule;

/* Each ends in a row without a name. */
extern const Builtin atomic_builtins[], block_builtins[], class_builtins[], collection_builtins[],
    debug_builtins[], dot_builtins[], foreign_builtins[], host_math_builtins[], libdevice_builtins[],
    math_builtins[], memory_builtins[], promise_builtins[], python_builtins[], reduction_builtins[],
    string_builtins[], target_builtins[], type_builtins[], window_builtins[];

/* ---- registry.c ---- */

/* These three give NULL, with nothing reported, for a name that does not exist. */
const Value *builtin_find(Evaluator *ev, unsigned homes, const char *name);
const Value *builtin_module_member(Evaluator *ev, const BuiltinModule *module, const char *name);
const Value *builtin_find_path(Evaluator *ev, const char *path);
const Value *builtin_by_path(Evaluator *ev, const char *path);
/* The dotted name of a module or a function; NULL for the user's own. */
const char *builtin_path(Evaluator *ev, const Value *value);
/* Whether an import of that dotted name is answered here rather than by a file. */
bool builtin_owns_path(const char *path);
void builtin_suggest(Evaluator *ev, unsigned homes, Suggestion *suggestion);
bool builtin_is(const Value *value, const char *name);
/* Calls a function of tl, or a private one of the library. */
const Value *builtin_call(Evaluator *ev, const char *name, int count, const Value *const *arguments);

/* Names for messages, such as "tl.load". The entry is the library function that the user's code called. */
const char *builtin_title(Evaluator *ev, const Builtin *builtin);
const char *builtin_callee_title(Evaluator *ev, const Value *callee);
const char *builtin_entry_title(Evaluator *ev);

/* ---- arguments.c ----
 * A reader that finds a wrong argument reports it and returns something harmless, so a handler can read all
 * of its arguments and then check `ev->failed` once. */

const Signature *builtin_signature(Evaluator *ev, const Builtin *builtin);
/* "tl.f <message>", pointing at the argument, or at the call if `name` is NULL. */
const Value *call_fail(const Call *call, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
/* "`name` of tl.f must be <expected>, not <what it is>". */
const Value *call_expected(const Call *call, const char *name, const char *expected);

const Value *call_value(const Call *call, const char *name);
/* The handler of a builtin that gives its first argument back. */
const Value *call_first(Evaluator *ev, const Call *call);
bool call_has(const Call *call, const char *name);
const Value *call_tensor(const Call *call, const char *name);
const Value *call_block(const Call *call, const char *name);
const Value *call_pointer(const Call *call, const char *name);
/* NULL if there is none. */
const Value *call_mask(const Call *call, const char *name);
/* A tuple, whether the items came as one, as `*name` or as a single value. */
const Value *call_list(const Call *call, const char *name);
int call_int(const Call *call, const char *name);
/* A negative axis counts from the end. */
int call_axis(const Call *call, const char *name, int rank);
int call_axis_of(const Call *call, const char *name, const Value *value, int rank);
bool call_flag(const Call *call, const char *name);
const char *call_string(const Call *call, const char *name);
/* One of the words in `choices`, or "" for None, False and "". */
const char *call_choice(const Call *call, const char *name, const char *choices);
Dtype call_dtype(const Call *call, const char *name);
Shape call_shape(const Call *call, const char *name);
bool call_shape_of(Evaluator *ev, const Value *extents, Shape *out_shape);

/* ---- Shared between families ---- */

/* The operands have one shape. `mask` and `other` may be NULL; a `call` with cache options may be too. */
const Value *memory_load(Evaluator *ev, const Call *call, const Value *pointer, const Value *mask,
                         const Value *other);
const Value *memory_store(Evaluator *ev, const Call *call, const Value *pointer, const Value *value,
                          const Value *mask);
/* Casts and broadcasts what is to be written through `pointer`. */
const Value *memory_operand(const Call *call, const char *name, const Value *pointer);
const Value *memory_mask(const Call *call, const Value *pointer);
bool memory_check_writable(const Call *call, const char *name, const Value *pointer);
/* A relaxed atomic of the kind in the builtin's `data`, whose result nobody reads. */
const Value *atomic_accumulate(const Call *call, const Value *pointer, const Value *value, const Value *mask);

const Value *window_load(Evaluator *ev, const Call *call);
const Value *window_store(Evaluator *ev, const Call *call);
/* `extents` and `strides` are tuples of i32 and i64 scalars. */
const Value *window_descriptor(Evaluator *ev, const Value *base, const Value *extents, const Value *strides,
                               const Shape *block, bool pads_with_nan);
/* When debugging, keeps a promise for the checker, whether or not the compiler has a use for it. */
void hint_record(Evaluator *ev, const Value *x, const char *kind, const int *values, int count);
/* The user's promise about `x`; `attribute` is one of tt.hint's. */
const Value *hint_promise(Evaluator *ev, const Value *x, const char *attribute, const int *values, int count);

const Value *foreign_call(Evaluator *ev, const char *symbol, const Value *arguments, Dtype result_dtype);
