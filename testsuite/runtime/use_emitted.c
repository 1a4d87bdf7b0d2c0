/* Launches kernels that `--emit c` wrote. For a mock driver, which for CUDA stands in for the context's
 * owner too. */
#include "add.h"
#include "matmul_f16.h"
#include "wrap.h"

#include <assert.h>
#include <stddef.h>

static void launch_all(void) {
    add_module *add;
    matmul_f16_module *matmul;
    wrap_module *wrap;
    assert(!add_load(&add) && !matmul_f16_load(&matmul) && !wrap_load(&wrap));

    float *x = (float *)0x1000, *y = (float *)0x2004, *out = (float *)0x3000;
    assert(!add_launch(add, 3, 1, 1, (void *)9, x, y, out, -2));
    assert(add_launch(add, 3, 1, 1, NULL, y, y, out, 5)); /* x was promised to be aligned */
    assert(!add_launch(add, 0, 1, 1, NULL, x, y, out, 5));
    assert(!matmul_f16_launch(matmul, 1, 1, 1, NULL, x, x, out, 128, 128, 64));
    assert(!matmul_f16_launch(matmul, 1, 1, 1, NULL, x, y, out, 3, 5, 7));
    assert(!wrap_launch(wrap, 1, 1, 1, NULL, NULL, 3, 2));
    assert(!wrap_launch(wrap, 1, 1, 1, NULL, NULL, -3, 2));

    wrap_unload(wrap);
    add_unload(add);
    matmul_f16_unload(matmul);
}

#ifdef FOR_HIP
int main(void) {
    launch_all();
}
#else
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuCtxPushCurrent_v2(void *context);
int cuCtxPopCurrent_v2(void **context);

int main(void) {
    void *context;
    assert(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent_v2(context));
    launch_all();
    return cuCtxPopCurrent_v2(&context) || cuDevicePrimaryCtxRelease_v2(0);
}
#endif
