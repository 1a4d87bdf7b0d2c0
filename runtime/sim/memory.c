/* Bounds and alignment checks, and asynchronous copies. */
#include "runtime/sim/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_ranges(const void *left, const void *right) {
    uint64_t x = ((const SimRange *)left)->address, y = ((const SimRange *)right)->address;
    return (x > y) - (x < y);
}

void sim_collect_ranges(Launch *launch) {
    const SimLaunch *request = launch->request;
    SimRange *all =
        ARENA_NEW(&launch->arena, SimRange, request->range_count + launch->kernel->variables.count);
    int count = 0;
    for (int i = 0; i < request->range_count; i++)
        all[count++] = request->ranges[i];
    VEC_EACH(variable, &launch->kernel->variables)
        all[count++] = *variable;
    qsort(all, count, sizeof *all, compare_ranges);

    SimRange *last = NULL;
    for (const SimRange *range = all; range < all + count; range++) {
        if (!last || range->address > last->address + last->size) {
            VEC_PUSH(&launch->arena, &launch->ranges, *range);
            last = &launch->ranges.items[launch->ranges.count - 1];
        } else if (range->address + range->size > last->address + last->size) {
            last->size = range->address + range->size - last->address;
        }
    }
}

/* How many ranges start at or below the address. */
static int count_ranges_below(const Launch *launch, uint64_t address) {
    int low = 0, high = launch->ranges.count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (launch->ranges.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const char *describe_nearest_range(Launch *launch, uint64_t address) {
    const SimRange *nearest = NULL;
    uint64_t least = UINT64_MAX;
    VEC_EACH(range, &launch->ranges) {
        uint64_t end = range->address + range->size;
        uint64_t distance = address < range->address ? range->address - address
                            : address > end          ? address - end
                                                     : 0;
        if (distance < least) {
            least = distance;
            nearest = range;
        }
    }
    if (!nearest)
        return "";
    return arena_printf(&launch->arena,
                        ": byte %" PRId64 " of the nearest buffer, which has %" PRIu64 " bytes",
                        (int64_t)(address - nearest->address), nearest->size);
}

static void check_global(Thread *thread, uint64_t address, uint32_t size, const char *what) {
    Launch *launch = thread->cluster->launch;
    if (sim_range_holds(launch->recent_range, address, size))
        return;
    int below = count_ranges_below(launch, address);
    if (!below || !sim_range_holds(launch->ranges.items[below - 1], address, size))
        sim_fault(thread, SIM_OUT_OF_BOUNDS, "out-of-bounds %s of %u bytes at address %#" PRIx64 "%s", what,
                  size, address, describe_nearest_range(launch, address));
    launch->recent_range = launch->ranges.items[below - 1];
}

static Place locate_shared(Thread *thread, uint32_t address, uint32_t size, const char *what) {
    const SimKernel *kernel = sim_kernel(thread);
    uint32_t window = address >> SIM_RANK_SHIFT;
    Program *program = thread->program;
    if (window && window <= (uint32_t)kernel->cluster_size) {
        program = &thread->cluster->programs[window - 1];
        address -= window << SIM_RANK_SHIFT;
    }
    if (!sim_range_holds((SimRange){SIM_SHARED_BASE, kernel->shared_bytes}, address, size))
        sim_fault(thread, SIM_OUT_OF_BOUNDS,
                  "out-of-bounds %s of %u bytes at offset %d of shared memory, which has %d bytes", what,
                  size, (int32_t)(address - SIM_SHARED_BASE), kernel->shared_bytes);
    if (!program->live_warps)
        sim_fault(thread, SIM_RACE, "%s in the shared memory of the cluster's program %d, which has ended",
                  what, program->rank);
    return (Place){program->shared + (address - SIM_SHARED_BASE), size, program};
}

/* Only the part of the stack that belongs to compiled code. */
static bool is_local(const Thread *thread, uint64_t address, uint32_t size) {
    uintptr_t low = (uintptr_t)__builtin_frame_address(0);
    uintptr_t high = (uintptr_t)thread->stack + sim_kernel(thread)->stack_bytes - sizeof(Thread *);
    return sim_range_holds((SimRange){low, high - low}, address, size);
}

Place sim_locate(Thread *thread, Space space, uint64_t address, uint32_t size, uint32_t alignment,
                 const char *what) {
    Place place = {(uint8_t *)address, size, NULL};
    sim_budget(thread)->spent += BUDGET_PLACE_WORK;
    if (space == SPACE_SHARED || (space == SPACE_GENERIC && address < SIM_SHARED_WINDOW)) {
        place = locate_shared(thread, address, size, what);
    } else if (space == SPACE_GLOBAL || !is_local(thread, address, size)) {
        check_global(thread, address, size, what);
        budget_reach(sim_budget(thread), thread->cluster->launch->recent_range.address, address);
    }
    if (address & (alignment - 1))
        sim_fault(thread, SIM_MISALIGNED,
                  "misaligned %s of %u bytes: its %s address is %" PRIu64 " past a multiple of %u", what,
                  size, place.program ? "shared" : "global", address & (alignment - 1), alignment);
    if (thread->cluster->launch->trace && (place.program || !is_local(thread, address, size)))
        sim_trace(thread, what, place.program,
                  place.program ? (uint64_t)(place.bytes - place.program->shared) : address, size);
    return place;
}

const char *sim_locate_string(Thread *thread, uint64_t address) {
    uint64_t end = address;
    do
        check_global(thread, end, 1, "string read");
    while (*(const char *)end++);
    return (const char *)address;
}

void sim_read(Thread *thread, Place place, void *out_bytes, AccessKind kind) {
    /* A loop that loads data is working, even if its atomics change nothing. */
    thread->cluster->launch->stirred |= kind == ACCESS_LOAD && !place.program;
    race_read(thread, place, race_stamp(thread, kind));
    memcpy(out_bytes, place.bytes, place.size);
}

static void put_bytes(Launch *launch, Place place, const void *bytes) {
    if (!place.program && memcmp(place.bytes, bytes, place.size) != 0)
        sim_note_progress(launch);
    memmove(place.bytes, bytes, place.size);
}

static void check_writable(Thread *thread, Place place) {
    const SimLaunch *request = thread->cluster->launch->request;
    for (int i = 0; i < request->read_only_count; i++)
        if (sim_range_holds(request->read_only_ranges[i], (uintptr_t)place.bytes, 1))
            sim_fault(thread, SIM_OUT_OF_BOUNDS, "a write to a buffer that is read-only");
}

void sim_write(Thread *thread, Place place, const void *bytes, AccessKind kind) {
    check_writable(thread, place);
    race_write(thread, place, bytes, race_stamp(thread, kind));
    put_bytes(thread->cluster->launch, place, bytes);
}

void sim_start_copy_in(Thread *thread, Copies *copies, Place to, const void *bytes, Stamp stamp) {
    if (race_write(thread, to, bytes, stamp))
        memset(to.bytes, SIM_POISON, to.size);
    Copy copy = {.to = to, .time = stamp.time};
    memcpy(copy.bytes, bytes, to.size);
    VEC_PUSH(sim_arena(thread), copies, copy);
}

void sim_start_copy_out(Thread *thread, Copies *copies, Place to, Place from, Stamp stamp) {
    check_writable(thread, to);
    race_read(thread, from, stamp);
    VEC_PUSH(sim_arena(thread), copies, (Copy){.to = to, .time = stamp.time, .from = from.bytes});
}

int64_t sim_land_copies(Launch *launch, Copies *copies, Time time) {
    int landed = 0;
    int64_t bytes = 0;
    for (; landed < copies->count && copies->items[landed].time <= time; landed++) {
        const Copy *copy = &copies->items[landed];
        put_bytes(launch, copy->to, copy->from ? copy->from : copy->bytes);
        bytes += copy->to.size;
    }
    copies->count -= landed;
    if (landed)
        memmove(copies->items, copies->items + landed, copies->count * sizeof(Copy));
    return bytes;
}
