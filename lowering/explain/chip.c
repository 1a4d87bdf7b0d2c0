#include "lowering/explain/chip.h"

#include "ir/arena.h"
#include "lowering/layout/linear.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { SIMD_UNITS = 4, WAVEFRONT_BYTES = SHARED_BANKS * SHARED_BANK_BYTES };

// clang-format off
#define NVIDIA     "SM",  "sector",     32,   READS_JOIN_PAIRS,  0
#define CDNA(line) "CU",  "cache line", line, READS_CROSS_QUADS, 16
#define RDNA       "WGP", "cache line", 128,  READS_IN_ORDER,    16
static const Chip chips[] = {
    /*                     resident  shared memory           registers */
    {"sm_75",   NVIDIA,    32, 16,    64 << 10,    0, 256,   512,  8,   0},
    {"sm_80",   NVIDIA,    64, 32,   164 << 10, 1024, 128,   512,  8,   0},
    {"sm_86",   NVIDIA,    48, 16,   100 << 10, 1024, 128,   512,  8,   0},
    {"sm_89",   NVIDIA,    48, 24,   100 << 10, 1024, 128,   512,  8,   0},
    {"sm_90",   NVIDIA,    64, 32,   228 << 10, 1024, 128,   512,  8,   0},
    {"sm_100",  NVIDIA,    64, 32,   228 << 10, 1024, 128,   512,  8,   0},
    {"sm_120",  NVIDIA,    48, 24,   100 << 10, 1024, 128,   512,  8,   0},
    {"gfx90a",  CDNA(64),  32, 32,    64 << 10,    0, 512,   512,  8, 800},
    {"gfx942",  CDNA(128), 32, 32,    64 << 10,    0, 512,   512,  8, 800},
    {"gfx1100", RDNA,      64, 64,   128 << 10,    0, 512,  1536, 24,   0},
    {"gfx1201", RDNA,      64, 64,   128 << 10,    0, 512,  1536, 24,   0},
};
// clang-format on

const Chip *chip_of(const Target *target) {
    const Chip *chip = chips;
    while (strcmp(chip->target, target->name) != 0) {
        chip++;
        assert(chip < chips + COUNT_OF(chips));
    }
    return chip;
}

static int fitting(int room, int each) {
    return room && each ? room / each : CHIP_UNLIMITED;
}

Occupancy chip_occupancy(const Target *target, const Footprint *footprint) {
    const Chip *chip = chip_of(target);
    int warps = footprint->threads / target->warp_size;
    int in_each_unit = MIN(fitting(chip->registers, round_up(footprint->registers, chip->register_step)),
                           fitting(chip->scalar_registers, footprint->scalar_registers));
    int shared_bytes = round_up(footprint->shared_bytes + chip->reserved_shared_bytes, chip->shared_step);
    Occupancy occupancy = {.allowed = {[CHIP_REGISTERS] = footprint->registers
                                                              ? in_each_unit * SIMD_UNITS / warps
                                                              : CHIP_UNLIMITED,
                                       [CHIP_SHARED] = fitting(chip->shared_bytes, shared_bytes),
                                       [CHIP_WARPS] = chip->warps / warps,
                                       [CHIP_PROGRAMS] = chip->programs},
                           .programs = CHIP_UNLIMITED};
    for (ChipResource resource = 0; resource < CHIP_RESOURCE_COUNT; resource++)
        occupancy.programs = MIN(occupancy.programs, occupancy.allowed[resource]);
    occupancy.warps = occupancy.programs * warps;
    return occupancy;
}

static bool is_active(const WarpAccess *access, int lane) {
    return access->active >> lane & 1;
}

static int compare_addresses(const void *left, const void *right) {
    uint64_t x = *(const uint64_t *)left, y = *(const uint64_t *)right;
    return (x > y) - (x < y);
}

MemoryCost chip_count_sectors(const Chip *chip, const WarpAccess *access) {
    uint64_t sorted[CHIP_MAX_LANES];
    int count = 0, bytes = 0, sectors = 0;
    for (int lane = 0; lane < CHIP_MAX_LANES; lane++)
        if (is_active(access, lane))
            sorted[count++] = access->addresses[lane];
    qsort(sorted, count, sizeof *sorted, compare_addresses);
    for (int i = 0; i < count; i++) {
        bytes += !i || sorted[i] != sorted[i - 1] ? access->bytes : 0;
        sectors += !i || sorted[i] / chip->sector_bytes != sorted[i - 1] / chip->sector_bytes;
    }
    return (MemoryCost){sectors, howmany(bytes, chip->sector_bytes)};
}

static bool pairs_agree(const WarpAccess *access, int distance) {
    for (int lane = 0; lane < CHIP_MAX_LANES; lane++)
        if (is_active(access, lane) && is_active(access, lane ^ distance) &&
            access->addresses[lane] != access->addresses[lane ^ distance])
            return false;
    return true;
}

/* The lanes in the order of READS_CROSS_QUADS. */
static const Linear crossed_quads = {6, {1, 2, 20, 4, 8, 32}};

/* Serves the lanes whose number, in the chip's order, is from `first` on. Each wavefront takes one address
 * from each bank, for all the lanes that want it. Returns how many it took. */
static int serve_group(WarpAccess *access, int first, int count, bool crossed, int earlier) {
    int unit = MAX(access->bytes, SHARED_BANK_BYTES), depths[SHARED_BANKS] = {0}, deepest = 0;
    uint64_t queues[SHARED_BANKS][SHARED_BANKS];
    for (int i = first; i < first + count; i++) {
        int lane = crossed ? (int)linear_apply(&crossed_quads, i) : i, depth = 0;
        if (!is_active(access, lane))
            continue;
        uint64_t place = access->addresses[lane] / unit, bank = place % (WAVEFRONT_BYTES / unit);
        while (depth < depths[bank] && queues[bank][depth] != place)
            depth++;
        queues[bank][depth] = place;
        depths[bank] = MAX(depths[bank], depth + 1);
        deepest = MAX(deepest, depths[bank]);
        access->wavefronts[lane] = earlier + depth;
    }
    return deepest;
}

MemoryCost chip_count_wavefronts(const Chip *chip, WarpAccess *access) {
    int together = WAVEFRONT_BYTES / MAX(access->bytes, SHARED_BANK_BYTES);
    ReadGroups groups =
        access->writes || access->matrices || together == SHARED_BANKS ? READS_IN_ORDER : chip->read_groups;
    if (groups == READS_JOIN_PAIRS && (pairs_agree(access, 1) || pairs_agree(access, 2)))
        together *= 2;
    MemoryCost cost = {0};
    for (int first = 0; first < CHIP_MAX_LANES; first += together) {
        int wavefronts = serve_group(access, first, together,
                                     groups == READS_CROSS_QUADS && access->bytes == 16, (int)cost.actual);
        cost.actual += wavefronts;
        cost.ideal += wavefronts > 0;
    }
    return cost;
}
