/* What is known of an access to global memory. It is kept in the op's attributes, so it survives cloning. */
#pragma once

#include "lowering/layout/layout.h"

enum { SMALLEST_ASYNC_BYTES = 4, SECTOR_BYTES = 32, LINE_BYTES = 128 };

/* Lengths count elements, along the index bits from `first` up. */
typedef struct Access {
    Bits first;
    int run;         /* probably contiguous */
    int hoped;       /* the widest vector that a test at run time may allow */
    int vector;      /* contiguous and aligned for certain */
    int mask_run;    /* certain to share one value of the mask; at most `vector` */
    bool mask_hoped; /* the mask is probably the same across `hoped` elements */
    bool mask_falls; /* within a vector, the mask is on and then off */
    Bits same_mask;  /* along which an atomic's mask does not change */
    bool distinct;   /* no two elements have the same address */
    Bits repeats;    /* along which a load gives the same element again */
    uint64_t roots;  /* as in Facts */
} Access;

bool is_access(MlirOperation op);
MlirValue access_pointer(MlirOperation op);
int access_pointer_index(MlirOperation op);
/* NO_VALUE if it has none. */
MlirValue access_mask(MlirOperation op);
int access_mask_index(MlirOperation op);
/* The tt.addptr that splits the pointers into a buffer's base and offsets, or null. */
MlirOperation access_near_sum(MlirOperation op);
/* The scalar `n`, if the mask is `offsets < n`; else NO_VALUE. */
MlirValue access_bound(MlirOperation op, MlirValue offsets);
/* The same for a buffer's own offsets. */
MlirValue access_buffer_bound(MlirOperation op);

Access access_of(MlirOperation op);
void access_record(MlirOperation op, const Access *access);

/* The layout that makes the access as wide and as coalesced as it can be. A load with {patches} is on
 * its way into a tile whose other axis is contiguous. */
const Layout *access_best_layout(Ir *ir, MlirOperation op, ThreadBits threads);
/* The elements in each instruction. A load or a store keeps its width where the mask may cut a vector, and
 * moves such a vector in parts. Buffer instructions are issued whatever the mask, so for them that would only
 * add one, unless the mask is a bound. */
int access_width(const Ir *ir, MlirOperation op, const Layout *layout);
/* Roughly, the cache lines that a warp touches, counted once for each instruction. */
int64_t access_cost(MlirOperation op, const Layout *layout);
/* The contiguous axis of the first load that the value is made from element by element, or NO_AXIS. */
int access_source_axis(MlirValue value);
/* Whether one thread accesses memory for all that hold copies, and must hand them the result. */
bool access_shares_result(const Ir *ir, MlirOperation op);
/* Whether an atomic orders other accesses before it, or after it. */
bool access_releases(MlirOperation op);
bool access_acquires(MlirOperation op);
