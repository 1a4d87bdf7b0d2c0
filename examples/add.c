/* Compiles a kernel and launches it through the C API: on a GPU if there is one, else on the simulator.
 *
 *     cc examples/add.c -Iruntime -Lbuild/lib -Wl,-rpath,build/lib -ltcc_kernel -o add
 *     ./add examples/add.tk
 */
#include <stdio.h>
#include <stdlib.h>
#include <tcc_kernel.h>

enum { N = 3000, BLOCK = 1024 };

static void check(tcc_status *status) {
    if (status) {
        fputs(tcc_status_message(status), stderr);
        tcc_status_release(status);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    tcc_device *device;
    check(tcc_device_open(NULL, &device));

    /* Promising aligned pointers lets the kernel use wide loads. */
    tcc_compile_options options = {
        .size = sizeof options,
        .path = argc > 1 ? argv[1] : "add.tk",
        .target = tcc_device_target(device),
        .parameters = (const char *[]){"x=*fp32:16", "y=*fp32:16", "out=*fp32:16", "BLOCK=1024", NULL},
    };
    tcc_kernel *kernel;
    tcc_function *function;
    check(tcc_compile(&options, &kernel));
    check(tcc_load(device, kernel, &function));

    static float numbers[N], sums[N];
    for (int i = 0; i < N; i++)
        numbers[i] = (float)i;
    void *x, *out;
    check(tcc_device_allocate(device, sizeof numbers, &x));
    check(tcc_device_allocate(device, sizeof sums, &out));
    check(tcc_device_upload(device, x, numbers, sizeof numbers));

    tcc_launch_options launch = {.size = sizeof launch, .grid = {(N + BLOCK - 1) / BLOCK, 1, 1}};
    tcc_argument arguments[] = {{.pointer = x}, {.pointer = x}, {.pointer = out}, {.integer = N}};
    check(tcc_launch(function, &launch, arguments, 4));
    check(tcc_device_download(device, sums, out, sizeof sums));

    int right = 0;
    for (int i = 0; i < N; i++)
        right += sums[i] == 2 * numbers[i];
    printf("%d of %d sums are right on %s\n", right, N, tcc_device_name(device));

    tcc_device_free(device, x);
    tcc_device_free(device, out);
    tcc_function_release(function);
    tcc_kernel_release(kernel);
    tcc_device_release(device);
    return right == N ? EXIT_SUCCESS : EXIT_FAILURE;
}
