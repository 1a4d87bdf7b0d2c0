/* The evaluator walks a kernel's syntax tree once. It folds constants with Python's meaning, inlines calls,
 * checks types and emits block IR. It stops at the first error: later ones are not reported. */
#pragma once

#include "frontend/eval/value.h"
#include "ir/build.h"
#include "ir/stack.h"
#include "ir/table.h"

struct Frontend {
    Arena *arena;
    Diags *diags;
    Resolver *resolver;
    const FrontendOptions *options; /* NULL until a kernel is built */
    struct Files *files;
    struct Library *library;
    Table routines;   /* by a function's handle */
    Table parameters; /* of kernels, by handle */
    Table signatures; /* by Builtin */
    Table members;    /* of built-in modules and types, by name */
    Table globals;    /* the values of host expressions, by Ast */
    Table loops;      /* facts about a loop's text, by Ast */
    Table attributes; /* of opaque objects: a table of values by name, for each handle */
    Stack stack;
    int nesting;
    int64_t steps;       /* since the Frontend was made */
    size_t memory_limit; /* for `arena->used` */
};

typedef struct Formal {
    const char *name;
    AstParameterKind kind;
    bool is_optional;
} Formal;

typedef VEC(Formal) Signature;

/* A function, or an expression of host code, made ready to run. */
typedef struct Routine {
    const Ast *tree;
    void *handle;
    bool in_library;
    Signature signature;
    VEC(const char *) locals; /* the parameters come first */
    Table slots;              /* a local's index plus one, by name */
    Table globals;            /* the values of other names that have been looked up */
    Table *reaches;           /* for loop_facts.c, which makes it */
} Routine;

/* A local variable. It has no value until it is set. */
typedef struct Binding {
    const Value *value;
    const Ast *target;
} Binding;

/* The ways in which control leaves a statement. */
typedef enum Way { WAY_ON = 1, WAY_CONTINUE = 2, WAY_BREAK = 4, WAY_RETURN = 8 } Way;

/* Where control may be. While statements are being evaluated, `ways` is WAY_ON alone. */
typedef struct Flow {
    unsigned ways;
    const Value *way;        /* the Way taken at run time, if there are several */
    Binding *variables;      /* for WAY_ON */
    Binding *loop_variables; /* for WAY_CONTINUE and WAY_BREAK */
    const Value *result;     /* for WAY_RETURN; NULL after falling off the function's end */
} Flow;

typedef struct Frame {
    struct Frame *caller;
    Routine *routine;
    const char *name;
    Span call_span;
    MlirLocation call_location; /* null until an op needs it */
    bool is_python;             /* variables stay constants, and loops and branches run at compile time */
    bool is_host;               /* plain Python on constants: nothing is emitted */
    int depth, loop_depth;
    Flow flow;
} Frame;

struct Evaluator {
    Frontend *frontend;
    Arena *arena;
    IrBuilder builder;
    Frame *frame;
    Span span;      /* the user's code under evaluation; library code leaves it at the call */
    Span located;   /* what the builder's location was made from */
    Span unrolling; /* the outermost loop being unrolled, which is blamed for a kernel's size */
    VEC(struct Guard *) guards;
    const Value *new_instance; /* what the innermost `__init__` has made so far */
    const Ast *discarded;      /* the expression of the latest statement that is only that */
    int ops, region_depth;
    bool failed;
};

/* ---- evaluator.c ---- */

Evaluator eval_start(Frontend *frontend);
/* These report an error with the chain of calls, and return NULL. */
const Value *eval_fail(Evaluator *ev, const char *format, ...) PRINTF_LIKE(2, 3);
const Value *eval_fail_at(Evaluator *ev, Span span, const char *format, ...) PRINTF_LIKE(3, 4);

/* An evaluation, in `ev`, whose failure is no error. Ending it with NULL takes back what it reported. */
typedef struct Attempt {
    Evaluator ev;
    int reported, errors;
} Attempt;

Attempt eval_begin_attempt(Frontend *frontend);
const Value *eval_end_attempt(const Attempt *attempt, const Value *value);

/* Accounts for work that grows with the input: a step is about what one expression takes. These give
 * false, with an error, past a limit or after any other error. */
bool eval_spend(Evaluator *ev, int steps);
bool eval_spend_on_text(Evaluator *ev, const char *text);
/* For comparing `name` with the candidate of that index, in a search from the first. */
bool eval_spend_on_search(Evaluator *ev, int index, const char *name);
/* Whether a tree of that depth can be walked from here. */
bool eval_check_stack(Evaluator *ev, int levels);
/* Brackets the evaluation of a node. eval_leave follows whatever eval_enter returned. */
bool eval_enter(Evaluator *ev, const Ast *node, Span *out_outer);
void eval_leave(Evaluator *ev, Span outer);
void eval_point_at(Evaluator *ev, Span span);

/* The builder, for making one op at the current place in the source. */
IrBuilder *eval_builder(Evaluator *ev);
/* Moves the builder into a detached block and returns where it was, for eval_leave_block. */
MlirBlock eval_enter_block(Evaluator *ev, MlirBlock block);
void eval_leave_block(Evaluator *ev, MlirBlock outer);

/* ---- suggestions.c ---- */

/* Finds the candidate nearest to a misspelt name. Starts as `(Suggestion){.wanted = name}`. */
typedef struct Suggestion {
    const char *wanted, *best;
    int distance, work;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *candidate);
/* "; did you mean `x`?", or nothing. */
const char *suggestion_text(Evaluator *ev, const Suggestion *suggestion);

/* ---- expressions.c and statements.c ---- */

const Value *eval_expression(Evaluator *ev, const Ast *node);
/* Stops early where control has left on every path. */
void eval_statements(Evaluator *ev, AstList statements);
/* Has listings call the value by the name of one of the user's variables. */
void eval_label(Evaluator *ev, const Value *value, const char *name);
/* Binds a name, or unpacks into several. */
void eval_assign(Evaluator *ev, const Ast *target, const Value *value);
/* The items of a tuple, dict or constant range, as a tuple. */
const Value *eval_iterate(Evaluator *ev, const Value *iterable);
/* The tuple that `*x` unpacks, or the dict that `**x` does. */
const Value *eval_unpacked(Evaluator *ev, const Ast *starred);

/* ---- names.c ---- */

typedef void StoreVisitor(void *context, const char *name, bool by_loop);

/* Visits each name that a function, a statement or an expression may set. */
void eval_each_store(const Ast *node, StoreVisitor *visit, void *context);
Routine *eval_routine(Evaluator *ev, const Function *function);
/* -1 if the name is no local. */
int eval_slot(const Routine *routine, const char *name);
const Value *eval_name(Evaluator *ev, const char *name);
/* Host code, such as a global's value or a default, with the outside names of `handle`. */
const Value *eval_host_expression(Evaluator *ev, const Ast *expression, void *handle);
/* The same, but NULL with nothing reported if it cannot be evaluated. */
const Value *eval_try_host_expression(Frontend *frontend, const Ast *expression, void *handle);

/* ---- objects.c ---- */

/* What it costs to pass one object to or from a resolver, which may be written in Python. */
enum { RESOLVER_STEPS = 16 };

const Value *value_from_object(Evaluator *ev, const Object *object);
/* False, with nothing reported, if the value has no meaning outside a kernel. */
bool value_to_object(Evaluator *ev, const Value *value, Object *out_object);
/* NULL with nothing reported if the name is missing. */
const Value *value_resolved(Evaluator *ev, Resolution resolution, const Object *object);
const Value *opaque_member(Evaluator *ev, const Value *opaque, const char *name);
/* What the resolver knows of a string or a number. NULL with nothing reported if it knows nothing. */
const Value *constant_method(Evaluator *ev, const Value *constant, const char *name);
/* Calls a method, such as `__eq__`, of an opaque object, an aggregate or a string; `operand` may be NULL.
 * NULL with nothing reported if there is none. */
const Value *object_operator(Evaluator *ev, const Value *object, const char *method, const Value *operand);

/* ---- calls.c ---- */

typedef struct Argument {
    const Value *value;
    const char *keyword;
    Span span;
} Argument;

typedef VEC(Argument) ArgumentList;

const Value *eval_call_node(Evaluator *ev, const Ast *node);
const Value *eval_call(Evaluator *ev, const Value *callee, ArgumentList arguments);
const Value *eval_call_values(Evaluator *ev, const Value *callee, int count, const Value *const *values);
/* Evaluates a function's body in place, given a value for each parameter. */
const Value *eval_inline(Evaluator *ev, const Function *function, const Value *const *parameters);
/* The default of the parameter of that index, which must have one. */
const Value *eval_default(Evaluator *ev, const Function *function, int index);
/* Makes `frame`, whose routine, name, is_python and is_host are set, the current one. */
bool eval_push_frame(Evaluator *ev, Frame *frame);
void eval_pop_frame(Evaluator *ev);

/* ---- aggregates.c ---- */

const Value *aggregate_create(Evaluator *ev, const Value *class_value, const Value *names,
                              ArgumentList arguments);
/* A field or a bound method. NULL with nothing reported if there is none. */
const Value *aggregate_member(Evaluator *ev, const Value *instance, const char *name);
/* Whether the target of an assignment is `self.name` in an `__init__`. */
bool aggregate_is_being_set(Evaluator *ev, const Ast *target);
void aggregate_set(Evaluator *ev, const Ast *target, const Value *value);

/* ---- members.c and indexing.c ---- */

/* NULL with nothing reported if there is no such member. */
const Value *eval_find_member(Evaluator *ev, const Value *object, const char *name);
const Value *eval_member(Evaluator *ev, const Value *object, const char *name);
const Value *eval_subscript(Evaluator *ev, const Value *object, const Value *index);

/* ---- constants.c ---- */

/* Arithmetic, comparisons, `is` and `in`. */
const Value *constant_binary(Evaluator *ev, AstOperator op, const Value *a, const Value *b);
bool constant_truth(Evaluator *ev, const Value *value);
/* Reports that the operator cannot combine the two. */
const Value *constant_fail_operands(Evaluator *ev, AstOperator op, const Value *a, const Value *b);

/* ---- arithmetic.c ---- */

const Value *constant_unary(Evaluator *ev, AstOperator op, const Value *x);
/* Of two numbers. */
const Value *constant_arithmetic(Evaluator *ev, AstOperator op, const Value *a, const Value *b);
/* A float with no fraction, as an integer. */
const Value *constant_whole(Evaluator *ev, double real);

/* ---- comparisons.c ---- */

/* Python's `is`, where every equal constant is one object. */
bool constant_identical(Evaluator *ev, const Value *a, const Value *b);
bool constant_equal(Evaluator *ev, const Value *a, const Value *b);
/* `op` is one of < <= > >=. */
const Value *constant_order(Evaluator *ev, AstOperator op, const Value *a, const Value *b);
bool constant_contains(Evaluator *ev, const Value *container, const Value *item);
/* NULL with nothing reported if the key is missing. */
const Value *constant_look_up(Evaluator *ev, const Value *dict, const Value *key);
/* A dict, or a tuple that stands for a set, with each key once: in its first place, with its last value. */
const Value *constant_without_repeats(Evaluator *ev, const Value *collection);

/* ---- formats.c ---- */

/* Python's `format(value, specification)`. Empty after an error. */
const char *format_value(Evaluator *ev, const Value *value, const char *specification);
/* Python's `text % values`. */
const Value *format_percent(Evaluator *ev, const char *text, const Value *values);
