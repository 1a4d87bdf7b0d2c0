/* How to move a block from any layout to any other. */
#pragma once

#include "lowering/layout/tile.h"
#include "lowering/target.h"

typedef struct Conversion {
    bool through_shared; /* or else by selects and shuffles */
    bool moves_lanes;    /* some element changes lanes */
    Bits chosen;         /* the source's register bits that threads set in the destination */
    Bits rounds;         /* the index bits that are fixed during each trip through shared memory */
    SharedMap map;
    int bytes;
} Conversion;

Conversion conversion_plan(const Target *target, const Layout *from, const Layout *to, int element_bytes);
