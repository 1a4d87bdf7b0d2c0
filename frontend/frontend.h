/* The frontend as the runtime sees it: Triton source and a kernel's arguments in, block IR out.
 * Everything here lives in the arena of the Diags it was made with, so nothing is released, and serves
 * the thread that made it.
 * A function that returns NULL or false has reported why, unless its comment says otherwise. */
#pragma once

#include "ir/ir.h"

typedef struct Frontend Frontend;
typedef struct Module Module;

Frontend *frontend_create(Diags *diags);

/* ---- Types and objects ---- */

/* A tl.dtype: `scalar` itself, or a pointer to it. Booleans are unsigned. */
typedef struct Dtype {
    Scalar scalar; /* never SCALAR_POINTER */
    bool is_unsigned;
    bool read_only; /* of a pointer */
    uint8_t pointer_depth;
} Dtype;

/* As a signature spells it: `i32`, `u1`, `*fp32`, `*kbf16`. Parsing reports nothing. */
bool dtype_parse(const char *spelling, Dtype *out_dtype);
const char *dtype_spelling(Arena *arena, Dtype dtype);
bool dtype_equal(Dtype a, Dtype b);

/* A jit function. A resolver fills in the first group of fields, and may make a new one each time it is
 * asked: functions with the same handle are the same function. */
typedef struct Function {
    const char *name;
    const char *path;
    const char *text; /* from its first decorator or its `def` to its end, indented or not */
    int first_line;
    void *handle;                     /* what the resolver looks its names up by */
    const char *const *unspecialized; /* do_not_specialize, by name; ends in NULL, or is NULL */
    /* Each is NULL, or a tuple with an item for each parameter, which may be OBJECT_UNSET. They are what the
     * `def` evaluated: its text may name what has changed or gone since. */
    const struct Object *annotated_types, *defaults;
    bool is_extension;                /* plain Python that may handle tensors, as under tl.core.builtin */
    const char *unused_result_advice; /* under must_use_result, and else NULL; it may be empty */

    const struct Ast *definition; /* spares parsing `text`, if the resolver has done so */
    void *header_handle;          /* NULL, or the names as they were at the `def` */
    bool is_host;                 /* runs on constants, as a constexpr_function does */
    bool is_debug;                /* under `jit(debug=True)` */
} Function;

static inline bool function_is_jit(const Function *function) {
    return !function->is_host && !function->is_extension;
}

typedef enum ObjectKind {
    OBJECT_NONE,
    OBJECT_BOOL,       /* integer */
    OBJECT_INT,        /* integer */
    OBJECT_FLOAT,      /* real */
    OBJECT_STRING,     /* string */
    OBJECT_DTYPE,      /* dtype; a block type has its extents as items */
    OBJECT_TUPLE,      /* items; a named tuple also has fields, and its class's name as string */
    OBJECT_TUPLE_TYPE, /* a named tuple's class: string, count, fields, and any defaults as items */
    OBJECT_FUNCTION,   /* function */
    OBJECT_BUILTIN,    /* string: a name that frontend_each_builtin lists, such as "triton.language.load" */
    OBJECT_OPAQUE,     /* handle: a module or anything else; string describes it in messages */
    OBJECT_EXPRESSION, /* expression, to be evaluated with the names of `handle`: a global of a file */
    OBJECT_UNSET,      /* an argument that was not given, or a default that does not exist */

    /* Arguments that the kernel receives at run time. They become the Ir's parameters, in order, with tuples
     * flattened. */
    OBJECT_RUN_TIME, /* dtype, divisibility, measured: as in IrParam */
    /* A host tensor descriptor: dtype of the elements, the block's extents as items, pads_with_nan. It
     * becomes the base pointer, an i32 extent for each axis, then an i64 stride (in elements) for each. */
    OBJECT_DESCRIPTOR,
} ObjectKind;

/* Anything from outside a kernel: an argument, or what a global name stands for. `tl.constexpr(v)` is v. */
typedef struct Object {
    ObjectKind kind;
    __int128 integer;
    double real;
    const char *string;
    Dtype dtype;
    const struct Object *items;
    const char *const *fields;
    int count;
    const Function *function;
    void *handle;
    const struct Ast *expression;
    int divisibility;
    bool measured, pads_with_nan;
    bool is_constexpr; /* an argument that is wrapped in tl.constexpr, so a launch leaves it a constant */
    bool is_constants_method; /* the frontend's own mark on what a resolver's `method` gave */
} Object;

/* `*bf16`, `i32:16` or `tensordesc<fp16[64,32]>` as a run-time argument, and `i32:1` as the constant 1.
 * Reports nothing. */
bool frontend_parse_type(Frontend *frontend, const char *text, Object *out_argument);
/* A Python literal, a tuple of them, `inf`, `nan`, or a dtype (`tl.float16`, `float16`, `fp16`).
 * Reports nothing. */
bool frontend_parse_constant(Frontend *frontend, const char *text, Object *out_constant);

/* ---- Names from outside a function ---- */

typedef enum Resolution {
    RESOLVE_FOUND,
    RESOLVE_MISSING, /* no such name; the object's string may explain */
    RESOLVE_FAILED,  /* the object's string says what went wrong; NULL if that has been reported */
} Resolution;

typedef struct HostCall {
    const Object *arguments;
    const char *const *keywords; /* one for each argument; NULL for a positional one */
    int count;
} HostCall;

/* Attributes that the frontend asks opaque objects for. A `tl.core._aggregate` class has the names of its
 * fields, and a function that Python would call may have itself as an extension, for a call on tensors. */
#define AGGREGATE_FIELDS "__aggregate_fields__"
#define AS_EXTENSION "__as_extension__"

/* Embed it as the first member of the implementation's own struct. Answers, and what they point at, must last
 * as long as the Frontend. Python's builtins are the frontend's own: `look_up` answers RESOLVE_MISSING.
 * Operators on an opaque object reach `attribute` and `call` as `__eq__`, `__bool__`, `__getitem__` and so
 * on. */
typedef struct Resolver Resolver;
struct Resolver {
    /* In the closure and then the globals of the function with that handle. */
    Resolution (*look_up)(Resolver *self, void *function, const char *name, Object *out);
    Resolution (*attribute)(Resolver *self, void *opaque, const char *name, Object *out);
    /* A method of a string or a number, where the frontend has none of that name. May be NULL. */
    Resolution (*method)(Resolver *self, const Object *constant, const char *name, Object *out);
    /* A call at compile time, on constants. */
    Resolution (*call)(Resolver *self, void *opaque, const HostCall *call, Object *out);
};

/* Replaces the resolver of files. */
void frontend_set_resolver(Frontend *frontend, Resolver *resolver);

typedef enum BuiltinKind { BUILTIN_MODULE, BUILTIN_FUNCTION, BUILTIN_DTYPE, BUILTIN_CONSTANT } BuiltinKind;

/* Visits every dotted name under `triton` that a kernel can use, a module before its members. */
void frontend_each_builtin(Frontend *frontend,
                           void (*visit)(void *context, const char *name, BuiltinKind kind), void *context);

/* ---- Files, which are read and never executed ---- */

/* Imports are searched for beside the importing file, and then in these, in the order they were added. */
void frontend_add_include_dir(Frontend *frontend, const char *directory);
Module *frontend_open_file(Frontend *frontend, const char *path);
Module *frontend_open_text(Frontend *frontend, const char *path, const char *text, size_t length);

typedef VEC(const Function *) FunctionList;

/* The jit functions that the file itself defines, in its order. */
FunctionList frontend_functions(const Module *module);
/* By name or, with NULL, the one jit function that no other uses. */
const Function *frontend_choose_kernel(const Module *module, const char *name);

/* ---- Kernels ---- */

typedef struct Parameter {
    const char *name;
    Span span;
    bool is_constexpr;
    bool do_not_specialize;
    bool read_only; /* annotated tl.const */
    bool has_type;  /* its annotation gives `type` */
    Dtype type;
    Object default_value; /* OBJECT_UNSET if there is none */
} Parameter;

typedef VEC(Parameter) ParameterList;

bool frontend_parameters(Frontend *frontend, const Function *kernel, ParameterList *out_parameters);
/* What a parameter is when no argument is given: a run-time value of its annotated type, else its default (as
 * a run-time value if it is a number and not constexpr). OBJECT_UNSET if it needs an argument. */
Object frontend_implied_argument(const Parameter *parameter);

typedef struct FrontendOptions {
    bool debug;                /* keep `assert` and tl.device_assert */
    const char *dot_precision; /* of fp32 dots that name none; NULL for "tf32" */
    /* What tl.target_info and tl.extra.cuda answer. */
    const char *backend; /* "cuda" or "hip" */
    const char *arch;    /* "sm_90", "gfx942" */
    int warp_size, num_warps;
} FrontendOptions;

/* Gives an initialized Ir its kernel. There is one argument for each parameter; OBJECT_UNSET stands for the
 * implied one. A constant may be given for any parameter, and is then no parameter of the Ir. Globals
 * are evaluated once, so a Frontend serves one target. */
bool frontend_build(Frontend *frontend, const Function *kernel, const Object *arguments, int count,
                    const FrontendOptions *options, Ir *ir);
