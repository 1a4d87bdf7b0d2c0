/* What a kernel can ask about the chip that it is compiled for. */
#include "frontend/builtins/builtin.h"

#include <stdlib.h>
#include <string.h>

static const FrontendOptions *options_of(const Call *call) {
    if (!call->ev->frontend->options)
        call_fail(call, NULL, "has no answer until a kernel is compiled");
    return call->ev->frontend->options;
}

static bool is_backend(const FrontendOptions *options, const char *backend) {
    return strcmp(options->backend, backend) == 0;
}

/* 90 for sm_90. */
static int capability(const FrontendOptions *options) {
    return is_backend(options, "cuda") ? (int)strtol(options->arch + strlen("sm_"), NULL, 10) : 0;
}

static const Value *current_target(Evaluator *ev, const Call *call) {
    static const char *const fields[] = {"backend", "arch", "warp_size"};
    static const Object type = {OBJECT_TUPLE_TYPE, .string = "GPUTarget", .fields = fields,
                                .count = COUNT_OF(fields)};
    const FrontendOptions *options = options_of(call);
    if (!options)
        return NULL;
    const Value *arch =
        capability(options) ? value_int(ev, capability(options)) : value_string(ev, options->arch);
    return value_named_tuple(
        ev, &type,
        (const Value *[]){value_string(ev, options->backend), arch, value_int(ev, options->warp_size)});
}

/* The row's `data` is a backend or an architecture. */
static const Value *is_target(Evaluator *ev, const Call *call) {
    (void)ev;
    const FrontendOptions *options = options_of(call);
    const char *name = call->builtin->data;
    return options ? value_bool(is_backend(options, name) || strcmp(options->arch, name) == 0) : NULL;
}

static const Value *capability_at_least(Evaluator *ev, const Call *call) {
    (void)ev;
    const FrontendOptions *options = options_of(call);
    int64_t wanted = call_int(call, "major") * 10LL + (call_has(call, "minor") ? call_int(call, "minor") : 0);
    return options ? value_bool(is_backend(options, "cuda") && capability(options) >= wanted) : NULL;
}

static const Value *program_size(Evaluator *ev, const Call *call) {
    const FrontendOptions *options = options_of(call);
    bool in_threads = call->builtin->variant;
    return options ? value_int(ev, (__int128)options->num_warps * (in_threads ? options->warp_size : 1))
                   : NULL;
}

enum { TARGET_QUERY = HOME_TARGET_INFO | RUNS_ON_HOST };

const Builtin target_builtins[] = {
    {"current_target", TARGET_QUERY, "", .handler = current_target},
    {"is_cuda", TARGET_QUERY, "", is_target, .data = "cuda"},
    {"is_hip", TARGET_QUERY, "", is_target, .data = "hip"},
    {"is_hip_cdna3", TARGET_QUERY, "", is_target, .data = "gfx942"},
    {"is_hip_cdna4", TARGET_QUERY, "", is_target, .data = "gfx950"},
    {"cuda_capability_geq", TARGET_QUERY, "major minor?", .handler = capability_at_least},
    {"num_warps", HOME_CUDA, "", program_size, .variant = false},
    {"num_threads", HOME_CUDA, "", program_size, .variant = true},
    {0},
};
