/* Checks of the C API on the simulator. The argument names one. */
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tcc_kernel.h>

enum { N = 100, THREADS = 8 };

static const char source[] = "import triton\n"
                             "import triton.language as tl\n"
                             "@triton.jit\n"
                             "def scale(x, factor, first, n, B: tl.constexpr):\n"
                             "    i = first + tl.arange(0, B)\n"
                             "    tl.store(x + i, tl.load(x + i, mask=i < n) * factor, mask=i < n)\n";

static const tcc_compile_options scale = {
    .size = sizeof scale, .text = source, .target = "sm_80", .signature = "*fp32:16, fp32, i32, i32, 128"};
static const tcc_launch_options one_program = {.size = sizeof one_program, .grid = {1, 1, 1}};

static void succeeds(tcc_status *status) {
    fputs(tcc_status_message(status), stderr);
    assert(tcc_status_code(status) == TCC_OK);
}

static void fails(tcc_status *status, tcc_code code, const char *words) {
    if (tcc_status_code(status) != code || !strstr(tcc_status_message(status), words)) {
        fprintf(stderr, "expected '%s', but got %d: %s", words, tcc_status_code(status),
                tcc_status_message(status));
        abort();
    }
    tcc_status_release(status);
}

typedef struct Loaded {
    tcc_device *device;
    tcc_function *function;
} Loaded;

static Loaded load_scale(void) {
    Loaded loaded;
    tcc_kernel *kernel;
    succeeds(
        tcc_device_open(&(tcc_device_options){sizeof(tcc_device_options), "sim:sm_90", 0}, &loaded.device));
    succeeds(tcc_compile(&scale, &kernel));
    succeeds(tcc_load(loaded.device, kernel, &loaded.function));
    tcc_kernel_release(kernel);
    return loaded;
}

static void unload(Loaded loaded) {
    tcc_device_release(loaded.device);
    tcc_function_release(loaded.function);
}

static void *triple_from_each_start(void *context) {
    const Loaded *loaded = context;
    for (int first = 0; first < 5; first++) {
        float values[N];
        void *x;
        for (int i = 0; i < N; i++)
            values[i] = (float)i;
        succeeds(tcc_device_allocate(loaded->device, sizeof values, &x));
        succeeds(tcc_device_upload(loaded->device, x, values, sizeof values));
        tcc_argument arguments[] = {{.pointer = x}, {.fp32 = 3}, {.integer = first}, {.integer = N - first}};
        succeeds(tcc_launch(loaded->function, &one_program, arguments, 4));
        succeeds(tcc_device_download(loaded->device, values, x, sizeof values));
        for (int i = 0; i < N; i++)
            assert(values[i] == (i >= first && i < N - first ? 3 * i : i));
        tcc_device_free(loaded->device, x);
    }
    return NULL;
}

static void check_inspection(void) {
    tcc_kernel *kernel;
    succeeds(tcc_compile(&scale, &kernel));
    assert(strcmp(tcc_kernel_name(kernel), "scale") == 0 && strcmp(tcc_kernel_target(kernel), "sm_80") == 0);
    assert(strstr(tcc_kernel_assembly(kernel), ".entry scale(") && !*tcc_kernel_warnings(kernel));
    assert(tcc_kernel_threads(kernel) == 128 && tcc_kernel_shared_bytes(kernel) == 0);
    assert(tcc_kernel_parameter_count(kernel) == 4);
    assert(strcmp(tcc_kernel_parameter_name(kernel, 1), "factor") == 0);
    assert(strcmp(tcc_kernel_parameter_type(kernel, 0), "*fp32") == 0);
    assert(!tcc_kernel_parameter_name(kernel, 4) && !tcc_kernel_parameter_type(kernel, -1));
    tcc_kernel_release(kernel);
}

static void check_failures(void) {
    tcc_kernel *kernel;
    tcc_compile_options options = scale;
    options.signature = "*fp32, fp32";
    fails(tcc_compile(&options, &kernel), TCC_INVALID_ARGUMENT, "first, n, B");
    options.signature = "i32, fp32, i32, i32, 128";
    fails(tcc_compile(&options, &kernel), TCC_COMPILE_ERROR, "<text>:6:");
    assert(!kernel);
    options = scale;
    options.num_warps = 3;
    fails(tcc_compile(&options, &kernel), TCC_INVALID_ARGUMENT, "power of two");

    Loaded loaded = load_scale();
    char *x;
    succeeds(tcc_device_allocate(loaded.device, 64, (void **)&x));
    tcc_argument arguments[] = {{.pointer = x}, {.fp32 = 3}, {.integer = 0}, {.integer = 17}};
    tcc_launch_options tall = {.size = sizeof tall, .grid = {1, 65536, 1}};
    fails(tcc_launch(loaded.function, &one_program, arguments, 4), TCC_DEVICE_ERROR, "<text>:6:");
    fails(tcc_launch(loaded.function, &one_program, arguments, 3), TCC_INVALID_ARGUMENT, "takes 4 arguments");
    fails(tcc_launch(loaded.function, &tall, arguments, 4), TCC_INVALID_ARGUMENT, "65535");
    arguments[0].pointer = x + 4;
    fails(tcc_launch(loaded.function, &one_program, arguments, 4), TCC_INVALID_ARGUMENT, "multiple of 16");
    tcc_device_free(loaded.device, x);
    triple_from_each_start(&loaded);
    unload(loaded);
}

static void check_options_of_other_versions(void) {
    tcc_kernel *kernel;
    tcc_compile_options older = scale;
    older.size = offsetof(tcc_compile_options, num_warps);
    older.num_warps = 3;
    succeeds(tcc_compile(&older, &kernel));
    tcc_kernel_release(kernel);

    struct {
        tcc_compile_options known;
        uint64_t added;
    } newer = {scale, 0};
    newer.known.size = sizeof newer;
    succeeds(tcc_compile(&newer.known, &kernel));
    tcc_kernel_release(kernel);
    newer.added = 1;
    fails(tcc_compile(&newer.known, &kernel), TCC_INVALID_ARGUMENT, "does not have");
    newer.known.size = 0;
    fails(tcc_compile(&newer.known, &kernel), TCC_INVALID_ARGUMENT, "`size`");
}

static void *compile_and_launch(void *shared) {
    triple_from_each_start(shared);
    Loaded own = load_scale();
    triple_from_each_start(&own);
    unload(own);
    return NULL;
}

static void check_threads(void) {
    Loaded shared = load_scale();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert(pthread_create(&threads[i], NULL, compile_and_launch, &shared) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    unload(shared);
}

static long bytes_in_use_after(int rounds) {
    for (int i = 0; i < rounds; i++)
        check_failures();
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

static void check_memory_stays_flat(void) {
    enum { ROUNDS = 20, SLACK_PER_ROUND = 2000 }; /* malloc counts its own caches as in use */
    long before = bytes_in_use_after(ROUNDS), growth = bytes_in_use_after(ROUNDS) - before;
    fprintf(stderr, "grew by %ld bytes\n", growth);
    assert(growth < ROUNDS * SLACK_PER_ROUND);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {{"inspection", check_inspection},
                  {"failures", check_failures},
                  {"versions", check_options_of_other_versions},
                  {"threads", check_threads},
                  {"memory", check_memory_stays_flat}};
    for (size_t i = 0; i < sizeof checks / sizeof checks[0]; i++)
        if (argc > 1 && strcmp(argv[1], checks[i].name) == 0)
            return checks[i].run(), EXIT_SUCCESS;
    return EXIT_FAILURE;
}
