// Enough of CUDA to run a listing of `--emit simt` on the host, with a fiber for each thread. It shares
// nothing with the compiler or the simulator. Thread 0 of the first program logs its shuffles and barriers.
#include <fcntl.h>
#include <initializer_list>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define __global__
#define __shared__ static
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

namespace gpu {

enum { MAX_THREADS = 1024, STACK_BYTES = 1 << 17 };

using half = _Float16;
using uchar = unsigned char;
using ubool = bool;

struct dim3 {
    int x, y, z;
};

dim3 threadIdx, blockIdx, gridDim;
int thread_count, warp_size;
ucontext_t scheduler, fibers[MAX_THREADS];

// ---- Threads that wait for each other ----

struct Meeting {
    int arrived, round;

    void attend(int members) {
        int mine = round;
        if (++arrived == members)
            arrived = 0, round++;
        while (round == mine)
            swapcontext(&fibers[threadIdx.x], &scheduler);
    }
};

Meeting program_meeting, warp_meetings[MAX_THREADS];

void record(const char *event, int number = 0) {
    if (threadIdx.x + blockIdx.x + blockIdx.y + blockIdx.z == 0)
        printf("%s %d\n", event, number);
}

void __syncthreads() {
    record("barrier");
    program_meeting.attend(thread_count);
}

// Calls `read` with what each lane of the warp offers.
template <class T, class Read> void exchange(const T &offered, Read read) {
    static T offers[MAX_THREADS];
    int warp = threadIdx.x / warp_size;
    offers[threadIdx.x] = offered;
    warp_meetings[warp].attend(warp_size);
    read(offers + warp * warp_size);
    warp_meetings[warp].attend(warp_size);
}

template <class T> T from_lane(T x, int lane) {
    exchange(x, [&](T *lanes) { x = lanes[lane & (warp_size - 1)]; });
    return x;
}

// clang-format off
template <class T> T __shfl(T x, int lane) { record("shuffle"); return from_lane(x, lane); }
template <class T> T __shfl_xor(T x, int d) { record("xor", d); return from_lane(x, threadIdx.x ^ d); }
template <class T> T __shfl_up(T x, int d) { record("up", d); return from_lane(x, threadIdx.x - d); }
template <class T> T __shfl_down(T x, int d) { record("down", d); return from_lane(x, threadIdx.x + d); }
// clang-format on

#define WARP_REDUCTION(name, expression)                                                                     \
    template <class T> T warp_reduce_##name(T x) {                                                           \
        record("reduce");                                                                                    \
        for (int d = 1; d < warp_size; d *= 2) {                                                             \
            T y = from_lane(x, threadIdx.x ^ d);                                                             \
            x = expression;                                                                                  \
        }                                                                                                    \
        return x;                                                                                            \
    }

// ---- Arithmetic ----

template <class T> uint64_t zero_extended(T x) {
    return (uint64_t)x << (64 - 8 * sizeof x) >> (64 - 8 * sizeof x);
}

template <class To, class From> To bit_cast(From x) {
    return __builtin_bit_cast(To, x);
}

#define UNARY(name, expression)                                                                              \
    template <class T> T name(T x) {                                                                         \
        return expression;                                                                                   \
    }
#define BINARY(name, expression)                                                                             \
    template <class T> T name(T x, T y) {                                                                    \
        return expression;                                                                                   \
    }

// clang-format off
UNARY(abs, x < 0 ? -x : x + 0)             UNARY(rsqrt, 1 / __builtin_sqrt(x))
UNARY(floor, __builtin_floor(x))           UNARY(ceil, __builtin_ceil(x))
UNARY(exp, __builtin_exp(x))               UNARY(exp2, __builtin_exp2(x))
UNARY(log, __builtin_log(x))               UNARY(log2, __builtin_log2(x))
UNARY(sin, __builtin_sin(x))               UNARY(cos, __builtin_cos(x))
UNARY(sqrt, __builtin_sqrt(x))             UNARY(precise_sqrt, __builtin_sqrt(x))
UNARY(erf, __builtin_erf(x))
BINARY(min, x < y ? x : y)                 BINARY(max, x > y ? x : y)
BINARY(fmin, __builtin_fmin(x, y))         BINARY(fmax, __builtin_fmax(x, y))
BINARY(minimum, x < y || x != x ? x : y)   BINARY(maximum, x > y || x != x ? x : y)
BINARY(fmod, __builtin_fmod(x, y))         BINARY(precise_divf, x / y)
BINARY(umin, zero_extended(x) < zero_extended(y) ? x : y)
BINARY(umax, zero_extended(x) > zero_extended(y) ? x : y)
BINARY(udiv, zero_extended(x) / zero_extended(y))
BINARY(urem, zero_extended(x) % zero_extended(y))
BINARY(ushr, zero_extended(x) >> y)
BINARY(umulhi, (unsigned __int128)zero_extended(x) * zero_extended(y) >> 8 * sizeof x)

WARP_REDUCTION(addi, x + y)                WARP_REDUCTION(addf, x + y)
WARP_REDUCTION(muli, x * y)                WARP_REDUCTION(mulf, x * y)
WARP_REDUCTION(andi, x & y)                WARP_REDUCTION(ori, x | y)
WARP_REDUCTION(xori, x ^ y)
WARP_REDUCTION(minsi, min(x, y))           WARP_REDUCTION(maxsi, max(x, y))
WARP_REDUCTION(minui, umin(x, y))          WARP_REDUCTION(maxui, umax(x, y))
WARP_REDUCTION(minnumf, fmin(x, y))        WARP_REDUCTION(maxnumf, fmax(x, y))
WARP_REDUCTION(minimumf, minimum(x, y))    WARP_REDUCTION(maximumf, maximum(x, y))

template <class T> T fma(T x, T y, T z) { return __builtin_fma(x, y, z); }
// clang-format on

// The only assembly that the tests use reads the thread's id.
template <class T> void inline_asm(const char *, int &result, T) {
    result = threadIdx.x;
}

// ---- Memory ----

template <class T, int N> struct Vector {
    T elements[N];

    Vector(T x) {
        for (T &element : elements)
            element = x;
    }
};

#define VECTORS(T)                                                                                           \
    using T##2 = Vector<T, 2>;                                                                               \
    using T##4 = Vector<T, 4>;                                                                               \
    using T##8 = Vector<T, 8>;                                                                               \
    using T##16 = Vector<T, 16>;

#define ATOMIC(name, expression)                                                                             \
    template <class T, class U> T atomic##name(T *place, U operand) {                                        \
        T x = *place, y = operand;                                                                           \
        *place = expression;                                                                                 \
        return x;                                                                                            \
    }

// clang-format off
VECTORS(char) VECTORS(short) VECTORS(int) VECTORS(long) VECTORS(half) VECTORS(float) VECTORS(double)

ATOMIC(Add, x + y)       ATOMIC(And, x & y)       ATOMIC(Or, x | y)          ATOMIC(Xor, x ^ y)
ATOMIC(Min, min(x, y))   ATOMIC(Max, max(x, y))   ATOMIC(UMin, umin(x, y))   ATOMIC(UMax, umax(x, y))
ATOMIC(Exch, y)

template <class T> T atomicCAS(T *place, T expected, T x) { return atomicExch(place, *place == expected ? x : *place); }
void __threadfence() {}
void __threadfence_block() {}
void __threadfence_system() {}
void cp_async_commit() {}
void cp_async_wait(int) {}
// clang-format on

template <int BYTES> void cp_async(void *to, const void *from, bool mask = true) {
    mask ? memcpy(to, from, BYTES) : memset(to, 0, BYTES);
}

template <class T, int ROWS, int COLUMNS> struct Tile {
    T *start;

    Tile(char *bytes) : start((T *)bytes) {}

    T *operator[](int row) {
        return start + row * COLUMNS;
    }
};

// ---- mma.m16n8k16, from the PTX manual. The test makes each `&x[i][j]` a Fragment, which knows its rows.
// ----

template <class T> struct Fragment {
    T *first;
    size_t row_length;

    T &operator()(int row, int column) const {
        return first[row * row_length + column];
    }
};

template <class T> void mma_m16n8k16(Fragment<T> c, Fragment<half> a, Fragment<half> b) {
    struct Share {
        half a[2][4], b[4];
    } mine;
    for (int j = 0; j < 4; j++)
        mine.a[0][j] = a(0, j), mine.a[1][j] = a(1, j), mine.b[j] = b(j, 0);
    int group = threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
    exchange(mine, [&](Share *lanes) {
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++)
                for (int k = 0; k < 16; k++) {
                    int holder = k % 8 / 2, slot = k / 8 * 2 + k % 2;
                    c(i, j) += (float)lanes[4 * group + holder].a[i][slot] *
                               (float)lanes[4 * (2 * pair + j) + holder].b[slot];
                }
    });
}

// ---- The launch ----

// A file, as a pointer of any type.
struct File {
    void *start;

    File(const char *path) {
        int file = open(path, O_RDWR);
        start = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }

    template <class T> operator T *() const {
        return (T *)start;
    }
};

void (*thread_body)();
bool finished[MAX_THREADS];

void run_thread() {
    thread_body();
    finished[threadIdx.x] = true;
}

void run_program(char *stacks) {
    for (int thread = 0; thread < thread_count; thread++) {
        getcontext(&fibers[thread]);
        fibers[thread].uc_stack = {stacks + thread * STACK_BYTES, 0, STACK_BYTES};
        fibers[thread].uc_link = &scheduler;
        makecontext(&fibers[thread], run_thread, 0);
        finished[thread] = false;
    }
    for (int running = thread_count; running;)
        for (threadIdx.x = 0; threadIdx.x < thread_count; threadIdx.x++)
            if (!finished[threadIdx.x]) {
                swapcontext(&scheduler, &fibers[threadIdx.x]);
                running -= finished[threadIdx.x];
            }
}

void launch(dim3 grid, int threads, int lanes, void (*body)()) {
    gridDim = grid, thread_count = threads, warp_size = lanes, thread_body = body;
    char *stacks = (char *)malloc(threads * STACK_BYTES);
    for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
                run_program(stacks);
}

} // namespace gpu
