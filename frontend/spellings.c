/* Types and constants as the command line and signatures spell them. */
#include "frontend/eval/evaluator.h"
#include "frontend/syntax/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DESCRIPTOR_PREFIX "tensordesc<"

/* `fp16[64,32]>` */
static bool parse_descriptor(Frontend *frontend, char *text, Object *out_argument) {
    Object descriptor = {.kind = OBJECT_DESCRIPTOR};
    if (!dtype_parse(strsep(&text, "["), &descriptor.dtype) || !text)
        return false;
    const char *extents = strsep(&text, "]");
    Object block;
    if (!text || strcmp(text, ">") != 0 ||
        !frontend_parse_constant(frontend, arena_printf(frontend->arena, "[%s]", extents), &block))
        return false;
    descriptor.items = block.items;
    descriptor.count = block.count;
    *out_argument = descriptor;
    return true;
}

bool frontend_parse_type(Frontend *frontend, const char *text, Object *out_argument) {
    char *rest = arena_copy(frontend->arena, text, strlen(text));
    if (strncmp(rest, DESCRIPTOR_PREFIX, strlen(DESCRIPTOR_PREFIX)) == 0)
        return parse_descriptor(frontend, rest + strlen(DESCRIPTOR_PREFIX), out_argument);
    Dtype dtype;
    if (!dtype_parse(strsep(&rest, ":"), &dtype))
        return false;
    char *end = NULL;
    long divisibility = rest ? strtol(rest, &end, 10) : 1;
    if (rest && (*end || divisibility < 1 || divisibility > 1 << 30 || (divisibility & (divisibility - 1)) ||
                 dtype_is_float(dtype)))
        return false;
    if (rest && divisibility == 1 && dtype_is_int(dtype))
        *out_argument = (Object){OBJECT_INT, .integer = 1};
    else
        *out_argument = (Object){OBJECT_RUN_TIME, .dtype = dtype, .divisibility = (int)divisibility};
    return true;
}

/* The names that a constant on the command line can use. */
static Resolution look_up_spelling(Resolver *self, void *function, const char *name, Object *out) {
    (void)self, (void)function;
    *out = (Object){.kind = OBJECT_DTYPE};
    for (const NamedDtype *row = named_dtypes; row->name; row++)
        if (strcmp(name, row->member) == 0 || strcmp(name, row->spelling) == 0) {
            out->dtype = row->dtype;
            return RESOLVE_FOUND;
        }
    if (strcmp(name, "tl") == 0 || strcmp(name, "triton") == 0)
        *out = (Object){OBJECT_BUILTIN, .string = name[1] == 'l' ? "triton.language" : "triton"};
    else if (strcmp(name, "inf") == 0 || strcmp(name, "nan") == 0)
        *out = (Object){OBJECT_FLOAT, .real = *name == 'i' ? INFINITY : NAN};
    else
        return RESOLVE_MISSING;
    return RESOLVE_FOUND;
}

bool frontend_parse_constant(Frontend *frontend, const char *text, Object *out_constant) {
    Diags ignored = {.arena = frontend->arena};
    Frontend *scratch = frontend_create(&ignored);
    Resolver resolver = {.look_up = look_up_spelling};
    frontend_set_resolver(scratch, &resolver);
    const Ast *tree = parse_expression(&ignored, "<argument>", text, strlen(text));
    Evaluator ev = eval_start(scratch);
    const Value *value = tree ? eval_host_expression(&ev, tree, &resolver) : NULL;
    /* A bare word such as `max` is more likely meant as a string than as Python's function. */
    bool is_pythons = value && value->kind == VALUE_BUILTIN && tree->kind == AST_NAME;
    return value && !is_pythons && value_to_object(&ev, value, out_constant);
}
