/* Raw buffer instructions: global memory through a descriptor. What lies past the descriptor's extent reads
 * as zeros and is not written. What lies within it must exist. */
#include "runtime/sim/amd/amd.h"

#include <sys/param.h>

/* They follow the data, if there is any. */
enum { DESCRIPTOR, LANE_OFFSET, WAVE_OFFSET, POLICY, ADDRESSING_OPERANDS };
enum { WORD_BYTES = 4, BASE_BITS = 48 };

typedef struct Descriptor {
    uint64_t base; /* with the stride and the swizzle above it */
    uint32_t extent, flags;
} Descriptor;

/* A buffer with no format is unbound. RDNA also has a choice of range checks. */
static bool is_raw(Chip chip, const Descriptor *descriptor) {
    enum { CDNA_FORMAT = 0xf << 15, RDNA_FORMAT = 0x3f << 12, RDNA_RAW_CHECK = 3 << 28, ADD_LANE = 1 << 23 };
    uint32_t flags = descriptor->flags;
    if (descriptor->base >> BASE_BITS || flags & ADD_LANE)
        return false;
    return chip & CHIPS_CDNA ? flags & CDNA_FORMAT
                             : flags & RDNA_FORMAT && (flags & RDNA_RAW_CHECK) == RDNA_RAW_CHECK;
}

/* The whole words of the access that are in range, which may be none. */
static Place locate(Thread *thread, const AmdCall *call, const char *what) {
    int first = call->operand_count - ADDRESSING_OPERANDS;
    const Descriptor *descriptor = amd_bytes(thread, call, first + DESCRIPTOR);
    if (!is_raw(call->chip, descriptor))
        sim_fault(thread, SIM_ILLEGAL, "the descriptor of a buffer %s is not that of a raw buffer", what);
    uint64_t offset = amd_get(thread, call, first + LANE_OFFSET);
    uint32_t size = first ? call->operands[0].bytes : call->result.bytes;
    uint32_t unit = MIN(size & -size, WORD_BYTES);
    if (offset + size > descriptor->extent)
        size = offset < descriptor->extent ? (descriptor->extent - offset) / unit * unit : 0;
    uint64_t address = descriptor->base + offset + amd_get(thread, call, first + WAVE_OFFSET);
    return size ? sim_locate(thread, SPACE_GLOBAL, address, size, unit, what) : (Place){0};
}

static void run_load(Thread *thread, const AmdCall *call) {
    Place place = locate(thread, call, "load");
    memset(thread->frame, 0, call->result.bytes);
    if (place.size)
        sim_read(thread, place, thread->frame, ACCESS_LOAD);
}

static void run_store(Thread *thread, const AmdCall *call) {
    Place place = locate(thread, call, "store");
    if (place.size)
        sim_write(thread, place, amd_bytes(thread, call, 0), ACCESS_STORE);
}

static void run_add_floats(Thread *thread, const AmdCall *call) {
    const FloatFormat *format = call->result.format;
    Place place = locate(thread, call, "atomic");
    amd_set(thread, 0);
    if (!place.size)
        return;
    sim_poll(thread, (uintptr_t)place.bytes);
    sim_read(thread, place, thread->frame, ACCESS_POLL);
    uint64_t sums = 0;
    for (int shift = 0; shift < 8 * call->result.bytes; shift += format->bits) {
        double sum = float_decode(format, thread->frame[0] >> shift) +
                     float_decode(format, amd_get(thread, call, 0) >> shift);
        sums |= float_cast(format, sum) << shift;
    }
    sim_write(thread, place, &sums, ACCESS_ATOMIC);
}

static bool adds_a_word(const AmdCall *call) {
    return call->result.format && call->result.bytes <= (int)sizeof(uint64_t);
}

const AmdOp sim_amd_buffer_ops[] = {
    {"raw.buffer.load", .run = run_load},
    {"raw.buffer.store", .run = run_store},
    {"raw.buffer.atomic.fadd", run_add_floats, .is_well_formed = adds_a_word},
    {0},
};
