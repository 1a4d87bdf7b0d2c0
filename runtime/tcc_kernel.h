/* tcc-kernel: compile Triton kernels, and launch them on a GPU or on the simulator.
 *
 * Every function may be called from any thread, and handles may be shared between threads. A handle keeps
 * alive what it was made from, so handles may be released in any order. Releasing NULL does nothing.
 * Strings that a handle returns last as long as it does, and nothing that a call is given is kept after it.
 * A call that fails sets its `out_` parameter to NULL. No other pointer may be NULL unless that is said.
 *
 * An options struct starts with its own size, so that it can grow. Zero is the default of every other field:
 *
 *     tcc_compile_options options = {.size = sizeof options, .path = "add.tk"};
 *
 * Later versions only add: functions, flags, codes, and fields at the end of a struct, with no padding. A
 * library refuses a field or a flag that it does not know.
 */
#ifndef TCC_KERNEL_H
#define TCC_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Grows by one with each release that adds to this header. */
#define TCC_API_VERSION 1

/* These two are the running library's. The second is its release: "0.1.0". */
int tcc_api_version(void);
const char *tcc_version(void);

/* ---- Statuses ---- */

/* NULL is success. Anything else is a failure, which the caller releases. */
typedef struct tcc_status tcc_status;

typedef enum tcc_code {
    TCC_OK = 0,
    TCC_INVALID_ARGUMENT = 1, /* the call was wrong */
    TCC_COMPILE_ERROR = 2,    /* the kernel's source is missing or wrong, or asks too much of the target */
    TCC_UNAVAILABLE = 3,      /* a driver, a device or a library is missing, or too old */
    TCC_OUT_OF_RESOURCES = 4, /* too little memory or too few registers, on the device or the host */
    TCC_DEVICE_ERROR = 5, /* the kernel faulted or is too long to simulate, or the driver refused a call */
    TCC_CODE_MAX_ENUM = 0x7fffffff /* never returned: it fixes the type's size, and makes room for more */
} tcc_code;

/* These take NULL too, as TCC_OK and "". */
tcc_code tcc_status_code(const tcc_status *status);
/* Whole lines, ready to print. The wording may change. */
const char *tcc_status_message(const tcc_status *status);
void tcc_status_release(tcc_status *status);

/* ---- Compiling ---- */

typedef struct tcc_kernel tcc_kernel;

enum {
    TCC_COMPILE_DEBUG = 1 << 0,        /* keep assertions, and what TCC_DEVICE_CHECK needs */
    TCC_COMPILE_NO_FP_FUSION = 1 << 1, /* never merge a multiplication and an addition */
    TCC_COMPILE_STANDALONE = 1 << 2,   /* no guard and no hidden parameters: anyone can launch the assembly */
    TCC_COMPILE_KEEP_SUBNORMALS = 1 << 3, /* in NVIDIA's exp2, sqrt, rsqrt and libdevice, at some cost */
};

typedef struct tcc_compile_options {
    size_t size;
    const char *path;                /* the file to read or, with `text`, its name in messages */
    const char *text;                /* the source itself */
    const char *kernel;              /* default: the one jit function that no other calls */
    const char *target;              /* "sm_90"; default: the first GPU's, else sm_90 */
    const char *const *parameters;   /* "x=*fp32:16", "n=i32", "BLOCK=1024"; ends in NULL */
    const char *signature;           /* or all of them in order: "*fp32:16,i32,1024" */
    const char *const *include_dirs; /* where else to look for imports; ends in NULL */
    const char *dot_precision;       /* of fp32 dots that name none: "tf32", "tf32x3" or "ieee" */
    int32_t num_warps;               /* default: 4 */
    int32_t num_stages;              /* default: 3 */
    int32_t max_registers;           /* for each thread; default: no limit */
    uint32_t flags;                  /* TCC_COMPILE_* */
    int32_t waves_per_eu;            /* AMD: leave registers for this many warps on each SIMD unit */
    int32_t matrix_instr_nonkdim;    /* AMD: 16 rules out the matrix instructions of 32 rows */
} tcc_compile_options;

/* Needs no GPU. With a `target`, it does not start a driver either. */
tcc_status *tcc_compile(const tcc_compile_options *options, tcc_kernel **out_kernel);
void tcc_kernel_release(tcc_kernel *kernel);

const char *tcc_kernel_name(const tcc_kernel *kernel);
/* Its name in the assembly: its own, unless an assembler would refuse that. */
const char *tcc_kernel_symbol(const tcc_kernel *kernel);
const char *tcc_kernel_target(const tcc_kernel *kernel);
/* PTX, or AMD's assembly. Its opening comment says how it is launched. */
const char *tcc_kernel_assembly(const tcc_kernel *kernel);
/* Whole lines, or "". */
const char *tcc_kernel_warnings(const tcc_kernel *kernel);
/* Of one program. All shared memory is dynamic. */
int tcc_kernel_threads(const tcc_kernel *kernel);
int tcc_kernel_shared_bytes(const tcc_kernel *kernel);

/* The parameters that a launch passes: those that are not constants. Past the last, these give NULL. */
int tcc_kernel_parameter_count(const tcc_kernel *kernel);
const char *tcc_kernel_parameter_name(const tcc_kernel *kernel, int index);
/* "*fp32", "i32" */
const char *tcc_kernel_parameter_type(const tcc_kernel *kernel, int index);

/* ---- Devices ---- */

typedef struct tcc_device tcc_device;

enum {
    /* The simulator looks for mistakes in each launch: stray accesses, races, uninitialised reads and
     * deadlock and, in a kernel with TCC_COMPILE_DEBUG, failed assertions, false promises and masked-off
     * elements that reach memory. A mistake fails the launch, and warnings go to standard error. No other
     * device can. */
    TCC_DEVICE_CHECK = 1 << 0,
};

typedef struct tcc_device_options {
    size_t size;
    const char *name; /* "cuda[:N]", "hip[:N]", "sim[:TARGET]" or the default, "auto": any GPU, else "sim" */
    uint64_t flags;   /* TCC_DEVICE_* */
} tcc_device_options;

/* `options` may be NULL. A CUDA device works in its primary context, as the CUDA runtime and PyTorch do, so
 * their memory and streams can be used with it. So can HIP's with a HIP device. The calling thread's current
 * context or device is left as it was. "auto" warns on standard error if it passes over an installed driver.
 */
tcc_status *tcc_device_open(const tcc_device_options *options, tcc_device **out_device);
void tcc_device_release(tcc_device *device);

/* "cuda:0", "sim:sm_90" */
const char *tcc_device_name(const tcc_device *device);
/* The target that suits it best. For NVIDIA's targets, it also runs code for older ones but sm_90. */
const char *tcc_device_target(const tcc_device *device);

/* The memory is aligned to 256 bytes, and must be freed before the device is released. On the simulator, a
 * kernel or a copy that touches any other fails. Freeing NULL does nothing. */
tcc_status *tcc_device_allocate(tcc_device *device, size_t size, void **out_memory);
void tcc_device_free(tcc_device *device, void *memory);
/* These wait for work on the default stream, and return when the copy is done. */
tcc_status *tcc_device_upload(tcc_device *device, void *memory, const void *host, size_t size);
tcc_status *tcc_device_download(tcc_device *device, void *host, const void *memory, size_t size);
/* Waits for a stream, and reports the faults of its kernels. After a fault, a GPU fails every call of the
 * process. NULL is the legacy default stream, however the caller was compiled. */
tcc_status *tcc_device_synchronize(tcc_device *device, void *stream);

/* ---- Launching ---- */

/* A kernel that is loaded on a device. */
typedef struct tcc_function tcc_function;

tcc_status *tcc_load(tcc_device *device, tcc_kernel *kernel, tcc_function **out_function);
/* Unloads its code, so its launches must have finished, and no graph that captured one may run again. */
void tcc_function_release(tcc_function *function);

/* For each thread. The simulator has neither, and gives 0. */
int tcc_function_registers(const tcc_function *function);
int tcc_function_spilled_bytes(const tcc_function *function);

/* Only as many low bytes are read as the parameter's type has. A boolean is 0 or 1. */
typedef union tcc_argument {
    uint64_t bits; /* unsigned integers, and floats narrower than 32 bits */
    int64_t integer;
    const void *pointer;
    float fp32;
    double fp64;
} tcc_argument;

enum {
    TCC_LAUNCH_COOPERATIVE = 1 << 0, /* all programs run at once, or the launch fails */
    TCC_LAUNCH_DEPENDENT = 1 << 1,   /* from sm_90 on, may start before the previous kernel ends (PDL) */
};

typedef struct tcc_launch_options {
    size_t size;
    uint32_t grid[3]; /* give all three: a grid with an extent of 0 launches nothing */
    uint32_t flags;   /* TCC_LAUNCH_* */
    void *stream;     /* a CUstream, cudaStream_t or hipStream_t */
} tcc_launch_options;

/* A GPU returns at once; the simulator returns when the kernel has run. The first launch whose arguments do
 * not suit the fast code, such as a matrix with unaligned rows, compiles a general variant of the kernel. */
tcc_status *tcc_launch(tcc_function *function, const tcc_launch_options *options,
                       const tcc_argument *arguments, int count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
