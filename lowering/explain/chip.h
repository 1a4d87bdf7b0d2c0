/* What a chip's multiprocessor has room for, and what one instruction of a warp costs its memories. */
#pragma once

#include "lowering/target.h"

#include <stdint.h>

enum { CHIP_MAX_LANES = 64, SHARED_BANKS = 32, SHARED_BANK_BYTES = 4 };

/* Which lanes' reads of 8 or 16 bytes shared memory serves together. */
typedef enum ReadGroups {
    READS_IN_ORDER,    /* consecutive lanes, as many as have 128 bytes between them */
    READS_JOIN_PAIRS,  /* twice as many, if the lanes of every pair want the same bytes */
    READS_CROSS_QUADS, /* of 16 bytes, lanes 0-3 with 20-23, 4-7 with 16-19, and so on */
} ReadGroups;

typedef struct Chip {
    const char *target;
    const char *multiprocessor, *sector; /* the vendor's words */
    int sector_bytes;
    ReadGroups read_groups;
    int row_lanes;       /* within which lanes exchange values cheaply; 0 for the whole warp */
    int warps, programs; /* that can be resident */
    int shared_bytes, reserved_shared_bytes, shared_step;
    /* Each of the four SIMD units has this many registers for a lane, and this many for whole warps. */
    int registers, register_step, scalar_registers;
} Chip;

const Chip *chip_of(const Target *target);

/* What one program takes. The registers are 0 where they are not known. */
typedef struct Footprint {
    int threads, shared_bytes, registers, scalar_registers;
} Footprint;

typedef enum ChipResource {
    CHIP_REGISTERS,
    CHIP_SHARED,
    CHIP_WARPS,
    CHIP_PROGRAMS,
    CHIP_RESOURCE_COUNT
} ChipResource;

enum { CHIP_UNLIMITED = INT32_MAX };

typedef struct Occupancy {
    int allowed[CHIP_RESOURCE_COUNT]; /* the programs that each has room for, or CHIP_UNLIMITED */
    int programs, warps;
} Occupancy;

Occupancy chip_occupancy(const Target *target, const Footprint *footprint);

/* One instruction of one warp. Each active lane moves `bytes`, aligned to their size. */
typedef struct WarpAccess {
    int bytes;
    bool writes, matrices;
    uint64_t active;
    uint64_t addresses[CHIP_MAX_LANES];
    uint8_t wavefronts[CHIP_MAX_LANES]; /* the one that serves each lane; chip_count_wavefronts fills it in */
} WarpAccess;

/* In sectors or in wavefronts. The ideal is the least that the same bytes could have cost. */
typedef struct MemoryCost {
    int64_t actual, ideal;
} MemoryCost;

MemoryCost chip_count_sectors(const Chip *chip, const WarpAccess *access);
MemoryCost chip_count_wavefronts(const Chip *chip, WarpAccess *access);
