/* What the command, the bench and the Python extension need beyond tcc_kernel.h. They are built together with
 * the library, so none of this is stable.
 *
 * tcc_compile is three steps: open a source, give each parameter an argument, translate. The result holds
 * block IR and nothing of the source or its resolver. Lowering comes later, for the device it is loaded on.
 */
#pragma once

#include "frontend/frontend.h"
#include "ir/listing.h"
#include "lowering/explain/explanation.h"
#include "lowering/launch_plan.h"
#include "lowering/target.h"
#include "runtime/files.h"
#include "runtime/floats.h"
#include "runtime/interrupter.h"
#include "runtime/tcc_kernel.h"

#pragma GCC visibility push(default)

/* The message becomes "error: ...\n". */
tcc_status *tcc_status_create(tcc_code code, const char *format, ...) PRINTF_LIKE(2, 3)
    __attribute__((returns_nonnull));

/* Takes over a failure, and gives it back with "note: ...\n" at its end. */
tcc_status *tcc_status_add_note(tcc_status *status, const char *format, ...) PRINTF_LIKE(2, 3)
    __attribute__((returns_nonnull));

/* Returns from the caller if a call fails. */
#define TCC_TRY(call)                                                                                        \
    do {                                                                                                     \
        tcc_status *failure_ = (call);                                                                       \
        if (failure_)                                                                                        \
            return failure_;                                                                                 \
    } while (0)

/* ---- Types and values ---- */

bool tcc_dtype_parse(const char *spelling, Dtype *out_dtype);
const char *tcc_dtype_spelling(Arena *arena, Dtype dtype);
/* What tcc_source_pass makes of a number or a pointer for a parameter that is not constexpr, or false where
 * it would report an error. It is quick enough to call at every launch. */
bool tcc_specialize(const Parameter *parameter, Object *value);

/* ---- Sources: one thread at a time ---- */

/* A file's syntax tree. */
tcc_status *tcc_print_syntax(Arena *arena, const char *path, const char **out_text);

typedef struct tcc_source tcc_source;

tcc_source *tcc_source_create(void);
void tcc_source_release(tcc_source *source);
/* Memory that lasts as long as the source, as a resolver's answers must. */
Arena *tcc_source_arena(tcc_source *source);

/* See frontend_each_builtin. */
void tcc_source_each_builtin(tcc_source *source,
                             void (*visit)(void *context, const char *name, BuiltinKind kind), void *context);

/* Reads the options' path, text and include_dirs. */
tcc_status *tcc_source_open(tcc_source *source, const tcc_compile_options *options);
FunctionList tcc_source_functions(const tcc_source *source);

/* The kernel is a function of the open file (NULL for the default), or one whose names a resolver knows. */
tcc_status *tcc_source_choose(tcc_source *source, const char *name);
tcc_status *tcc_source_adopt(tcc_source *source, Resolver *resolver, const Function *function);
ParameterList tcc_source_parameters(const tcc_source *source);
/* Splits NAME=VALUE. It is an error if the parameter is unknown, or has an argument already. */
tcc_status *tcc_source_find(tcc_source *source, const char *assignment, int *out_index,
                            const char **out_value);

/* Gives arguments ahead of time, from the options' signature and parameters, and else from annotations and
 * defaults. */
tcc_status *tcc_source_declare(tcc_source *source, const tcc_compile_options *options);
/* Gives an argument as a JIT launch does, specialised on its value. That is a constant or, for a pointer, an
 * OBJECT_RUN_TIME with the address as its `integer`. */
tcc_status *tcc_source_pass(tcc_source *source, int index, Object value);
/* The same for a Python literal or a dtype, and for a buffer of elements such as "fp16". */
tcc_status *tcc_source_pass_literal(tcc_source *source, int index, const char *text);
tcc_status *tcc_source_pass_buffer(tcc_source *source, int index, const char *element, const void *address);
/* Passes the default of each parameter that has no argument. One that has neither is then missing, whatever
 * its annotation. */
tcc_status *tcc_source_pass_defaults(tcc_source *source);
/* What was passed, as tcc_launch takes it. */
const tcc_argument *tcc_source_launch_arguments(tcc_source *source, int *out_count);

bool tcc_source_is_missing(const tcc_source *source, int index);

typedef enum Role { ROLE_POINTER, ROLE_INTEGER, ROLE_REAL, ROLE_SWITCH, ROLE_SIZE } Role;

typedef struct Guess {
    Role role;           /* the last two are constants */
    const char *element; /* of a pointer: "fp32" */
} Guess;

/* What each parameter probably is, to suggest an argument for it. */
void tcc_source_guess(tcc_source *source, Guess *out_guesses);

/* Fails if an argument is missing. Reads the options from `target` and `dot_precision` on. The kernel has no
 * assembly, threads or shared bytes of its own: see tcc_kernel_variant and tcc_function_variant. */
tcc_status *tcc_source_translate(tcc_source *source, const tcc_compile_options *options,
                                 tcc_kernel **out_kernel);

/* ---- Kernels ---- */

/* One lowering of a kernel. */
typedef struct Variant {
    LaunchPlan plan;
    Bytes image; /* followed by a zero byte */
    const char *warnings;
} Variant;

typedef enum Stage { STAGE_BLOCK, STAGE_LAYOUT, STAGE_SIMT, STAGE_LLVM, STAGE_ASSEMBLY } Stage;

/* Before the kernel is shared. Has each pass write its result into a folder, unless that is NULL, whenever
 * the kernel is lowered. `is_generic` has the IR printed, there and by tcc_kernel_print, in MLIR's own
 * syntax. */
void tcc_kernel_set_dumps(tcc_kernel *kernel, const char *directory, bool is_generic);
/* Assembly and its plan, put into `arena`. The general variant relies on no guard. */
tcc_status *tcc_kernel_variant(const tcc_kernel *kernel, bool is_general, Arena *arena,
                               const Variant **out_variant);
/* The same with a code object for an image, if the backend is "hip". */
tcc_status *tcc_kernel_object(const tcc_kernel *kernel, bool is_general, Arena *arena,
                              const Variant **out_variant);
/* "cuda" or "hip". */
const char *tcc_kernel_backend(const tcc_kernel *kernel);
/* About how many values a thread computes. The time that a compile takes grows with it. */
int64_t tcc_kernel_weight(const tcc_kernel *kernel);
/* Whether TCC_LAUNCH_DEPENDENT may start it early. Code for an older target does not wait for its inputs. */
bool tcc_kernel_can_overlap(const tcc_kernel *kernel);
int tcc_kernel_parameter_divisibility(const tcc_kernel *kernel, int index);
/* Lowers as far as `stage`. The text and the warnings are put into `arena`. */
tcc_status *tcc_kernel_print(const tcc_kernel *kernel, Stage stage, Arena *arena, const char **out_text,
                             const char **out_warnings);

/* The example has an argument for each parameter, which is completed in place. The result is put into
 * `arena`. */
tcc_status *tcc_kernel_explain(const tcc_kernel *kernel, const ExampleLaunch *example, bool wants_listings,
                               Arena *arena, const Explanation **out_explanation);
Occupancy tcc_target_occupancy(const Target *target, const Footprint *footprint);

/* The one that tcc_load made. On the simulator, its image is LLVM bitcode. */
const Variant *tcc_function_variant(const tcc_function *function);

enum { BUFFER_READ_ONLY = 1 << 0, BUFFER_ON_GPU = 1 << 1 };

/* Memory that the simulator did not allocate, but lets a kernel use. */
typedef struct HostBuffer {
    const void *address;
    size_t size;
    uint64_t flags;
    /* Optional: an argument that is a view of it, and the part that the view's elements span. */
    const void *pointer, *view;
    size_t view_size;
} HostBuffer;

/* What only a launch on the simulator has a use for. */
typedef struct Hosting {
    const HostBuffer *buffers;
    int buffer_count;
    tcc_device *gpu;          /* that buffers are on, or NULL; the launch's stream is then the GPU's */
    Text *warnings;           /* where the checker appends them; NULL for standard error */
    Interrupter *interrupter; /* optional */
} Hosting;

tcc_status *tcc_launch_hosted(tcc_function *function, const tcc_launch_options *options,
                              const tcc_argument *arguments, int count, const Hosting *hosting);

/* How the code of one variant uses the device. */
typedef struct Usage {
    int threads, shared_bytes, registers, spilled_bytes;
    bool is_general;
} Usage;

/* Of the variant that this launch would run. */
tcc_status *tcc_function_usage(tcc_function *function, const uint32_t grid[3], const tcc_argument *arguments,
                               Usage *out_usage);

/* ---- Devices ---- */

typedef struct GpuInfo {
    char model[256], architecture[32], driver[32]; /* the last two as "sm_87" and "CUDA 12.4" */
    const char *target;                            /* NULL if it runs none */
    int generation, multiprocessors, cache_bytes, driver_version;
    int max_shared_bytes, max_registers; /* for one program */
    int memory_bus_bits;
    size_t memory_bytes;
} GpuInfo;

/* "cuda", then "hip", then NULL: the order in which a GPU is looked for. */
const char *tcc_gpu_backend(int index);
/* Makes no context. TCC_UNAVAILABLE past the last. On failure, there is no target. */
tcc_status *tcc_gpu_describe(const char *backend, int index, GpuInfo *out_info);
/* For `auto`: whether the vendor has a first GPU, if only one whose opening will say what is wrong with it.
 * If not, though its driver is installed, standard error is told why. */
bool tcc_gpu_is_present(const char *backend, bool needs_target);
/* Apart from the rest, since the driver asks the card for these, which is slow. */
tcc_status *tcc_gpu_clocks(const char *backend, int index, int *out_core_khz, int *out_memory_khz);
/* NULL for the simulator. */
const GpuInfo *tcc_device_gpu(const tcc_device *device);
/* NULL past the last. */
const char *tcc_target_name(int index);
/* NULL if there is none of that name. */
const Target *tcc_target_find(const char *name);
/* The first GPU's, else sm_90. */
const char *tcc_default_target(void);

/* Fails if so many more bytes plainly cannot be allocated, before time goes into making their contents. */
tcc_status *tcc_device_check_room(tcc_device *device, size_t size);
/* Within the device, in the order of the default stream. */
tcc_status *tcc_device_copy(tcc_device *device, void *to, const void *from, size_t size);

typedef struct Workload {
    tcc_status *(*prepare)(void *context); /* optional: comes before each run, and is not timed */
    tcc_status *(*run)(void *context);     /* on the default stream */
    void *context;
} Workload;

/* Sorts the times, and interpolates between the nearest two. NaN if there are none. */
double tcc_quantile(double *seconds, int count, double fraction);

/* The median device time of a run that starts with a cold L2 cache. */
tcc_status *tcc_device_time(tcc_device *device, const Workload *workload, double *out_seconds);

/* Times single runs in the same way. It must be released before its device. */
typedef struct tcc_timer tcc_timer;

tcc_status *tcc_timer_create(tcc_device *device, tcc_timer **out_timer);
void tcc_timer_release(tcc_timer *timer);
/* The device is kept busy for `host_seconds` first, so that a run which is queued in that time has no gaps.
 */
tcc_status *tcc_timer_run(tcc_timer *timer, const Workload *workload, double host_seconds,
                          double *out_seconds);

/* Calls `action` while the device is current, as a vendor's library needs. */
tcc_status *tcc_device_call(tcc_device *device, tcc_status *(*action)(void *context), void *context);

/* ---- Files ---- */

typedef enum ToolkitFile {
    TOOLKIT_LIBDEVICE,
    TOOLKIT_PTXAS,
    TOOLKIT_CUBLAS_LT,
    TOOLKIT_OCML,
    TOOLKIT_HIP,
    TOOLKIT_HIPBLAS_LT,
    TOOLKIT_FILE_COUNT
} ToolkitFile;

const char *tcc_toolkit_name(ToolkitFile file);
/* The path, or NULL. */
const char *tcc_toolkit_find(ToolkitFile file, Arena *arena);
/* Says what to install. */
tcc_status *tcc_toolkit_missing(ToolkitFile file);

/* NULL if the cache is switched off. */
const char *tcc_cache_directory(Arena *arena);
/* A caller's own entries in the cache, which every build shares. No data on a miss. */
Bytes tcc_cache_recall(Arena *arena, const char *key);
void tcc_cache_remember(Arena *arena, const char *key, Bytes content);
/* In hex digits, of the content together with this build of the library. */
const char *tcc_build_digest(Arena *arena, Bytes content);

#pragma GCC visibility pop
