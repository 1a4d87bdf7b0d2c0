/* Loads, stores and atomics (PTX ISA 9.7.9.8, 9.7.9.11, 9.7.13.5, 9.7.13.6). */
#include "runtime/sim/nvidia/ptx.h"

#include <string.h>

enum { WIDEST_BYTES = 32 };

/* With room to read or write a whole word at any element. */
typedef struct Vector {
    uint8_t bytes[WIDEST_BYTES + sizeof(uint64_t)];
} Vector;

static uint64_t get_element(const Vector *vector, const PtxType *type, int index) {
    uint64_t bits;
    memcpy(&bits, vector->bytes + (ptrdiff_t)index * ptx_type_bytes(type), sizeof bits);
    return type->lanes > 1 ? bits : ptx_element(type, bits, 0);
}

/* Spoils the elements after it. */
static void set_element(Vector *vector, const PtxType *type, int index, uint64_t bits) {
    memcpy(vector->bytes + (ptrdiff_t)index * ptx_type_bytes(type), &bits, sizeof bits);
}

static int access_bytes(const PtxInstruction *in) {
    return in->width * ptx_type_bytes(in->types[0]);
}

static Place locate(Thread *thread, const PtxInstruction *in, int operand, const char *what) {
    return sim_locate(thread, in->space, ptx_get_address(thread, in, operand), access_bytes(in),
                      access_bytes(in), what);
}

static void set_results(Thread *thread, const PtxInstruction *in, const Vector *vector) {
    for (int i = 0; i < in->width; i++)
        ptx_set_member(thread, in, i, get_element(vector, in->types[0], i));
}

static void run_load(Thread *thread, const PtxInstruction *in) {
    if (in->flags & PTX_ORDERED)
        sim_poll(thread, ptx_get_address(thread, in, 1));
    Vector vector = {0};
    sim_read(thread, locate(thread, in, 1, "load"), vector.bytes,
             in->flags & PTX_ORDERED ? ACCESS_POLL : ACCESS_LOAD);
    set_results(thread, in, &vector);
}

static void run_store(Thread *thread, const PtxInstruction *in) {
    Vector vector;
    for (int i = 0; i < in->width; i++)
        set_element(&vector, in->types[0], i, ptx_get_member(thread, in, 1, i));
    sim_write(thread, locate(thread, in, 0, "store"), vector.bytes,
              in->flags & PTX_ORDERED ? ACCESS_ATOMIC : ACCESS_STORE);
}

#define ATOMIC_MODES "add min max inc dec and or xor exch cas"
enum { ADD, MIN, MAX, INC, DEC, AND, OR, XOR, EXCH, CAS };

static uint64_t update_integer(const PtxInstruction *in, uint64_t old, uint64_t operand,
                               uint64_t replacement) {
    __int128 x = ptx_integer(in->types[0], old, 0), y = ptx_integer(in->types[0], operand, 0);
    switch (in->mode) {
    case ADD: return x + y;
    case MIN: return x < y ? x : y;
    case MAX: return x > y ? x : y;
    case INC: return x >= y ? 0 : x + 1;
    case DEC: return x == 0 || x > y ? y : x - 1;
    case AND: return x & y;
    case OR: return x | y;
    case XOR: return x ^ y;
    case EXCH: return y;
    default: return x == y ? replacement : old;
    }
}

static uint64_t update_float(const PtxInstruction *in, uint64_t old, uint64_t operand, bool is_global) {
    const PtxType *type = in->types[0];
    unsigned flags = is_global && type->format == &float_f32 ? PTX_FTZ : 0;
    uint64_t result = 0;
    for (int lane = 0; lane < type->lanes; lane++) {
        double x = sim_ptx_float(type, old, lane, flags), y = sim_ptx_float(type, operand, lane, flags);
        double z = in->mode == ADD ? x + y : sim_ptx_extreme(x, y, in->mode == MAX);
        result |= sim_ptx_float_bits(type, z, ROUND_EVEN, flags) << lane * type->bits;
    }
    return result;
}

/* The address is the first operand of `red`, and the second of `atom`. */
static void run_atomic(Thread *thread, const PtxInstruction *in) {
    const PtxType *type = in->types[0];
    int address = in->operands[0].is_address ? 0 : 1;
    if (address)
        sim_poll(thread, ptx_get_address(thread, in, address));
    Place place = locate(thread, in, address, "atomic");
    Vector old = {0}, new;
    sim_read(thread, place, old.bytes, ACCESS_POLL);
    for (int i = 0; i < in->width; i++) {
        uint64_t x = get_element(&old, type, i), y = ptx_get_member(thread, in, address + 1, i);
        set_element(&new, type, i,
                    type->format && in->mode <= MAX
                        ? update_float(in, x, y, !place.program)
                        : update_integer(in, x, y, ptx_get(thread, in, address + 2)));
    }
    sim_write(thread, place, new.bytes, ACCESS_ATOMIC);
    if (address)
        set_results(thread, in, &old);
}

static bool has_whole_vectors(const PtxInstruction *in) {
    bool is_load = in->op->run == run_load;
    int value = is_load ? 0 : in->operands[0].is_address ? 1 : 2;
    return access_bytes(in) && access_bytes(in) <= WIDEST_BYTES && in->operands[value].count == in->width;
}

#define COMMON "global " PTX_SHARED_SPACES PTX_ORDERS "v[248] L1::* L2::* "

const PtxOp sim_ptx_access_ops[] = {
    {"ld", "*", "va?v", run_load, COMMON "weak volatile mmio nc ca cg cs lu cv",
     .is_well_formed = has_whole_vectors},
    {"ldu", "*", "va", run_load, "global v[24]", .is_well_formed = has_whole_vectors},
    {"st", "*", "av?v", run_store, COMMON "weak volatile mmio wb cg cs wt",
     .is_well_formed = has_whole_vectors},
    {"atom", "*", "vav?vv", run_atomic, COMMON "noftz", ATOMIC_MODES, .is_well_formed = has_whole_vectors},
    {"red", "*", "av?v", run_atomic, COMMON "noftz", ATOMIC_MODES, .is_well_formed = has_whole_vectors},
    {0},
};
