/* Global memory, as the checker sees it. */
#pragma once

#include "runtime/check/checker.h"

typedef enum Touch {
    TOUCH_READ,
    TOUCH_WRITE,
    TOUCH_ATOMIC,
    TOUCH_VOLATILE, /* a read that expects atomics to come at any time */
    TOUCH_POLL,     /* a volatile read of a flag, which expects anything */
} Touch;

/* The data of a load's, a store's or an atomic's step. */
typedef struct Access {
    Touch touch;
    int bytes;
    bool acquires, releases, is_used, implies_other;
    const struct Update *update; /* of an atomic */
    const FloatFormat *format;   /* of an atomic on floats */
} Access;

static inline const Access *access_of_step(const Step *step) {
    return step->data;
}

/* "load", "store" or "atomic" */
static inline const char *access_noun(const Step *step) {
    Touch touch = access_of_step(step)->touch;
    return touch == TOUCH_WRITE ? "store" : touch == TOUCH_ATOMIC ? "atomic" : "load";
}

static inline bool extent_holds(Extent extent, uint64_t address, int bytes) {
    return address >= extent.begin && address < extent.end && extent.end - address >= (uint64_t)bytes;
}

/* Where a pointer may point (bounds.c) */

void bounds_initialize(Checker *checker);
/* Reports a pointer that the step cannot use, and returns whether the check goes on. */
bool bounds_check(Spot spot, Element pointer);
/* The memory around an address that has passed that check. */
Extent bounds_storage(Checker *checker, Element pointer);
/* "x[17]" */
const char *bounds_name_address(Checker *checker, Element pointer, int bytes);

/* Who has touched what (shadow.c, races.c) */

/* All the accesses of one step in one epoch. */
typedef struct Event {
    const Epoch *epoch;
    const Step *step;
    const struct History *alone; /* of memory that only this event has touched since it wrote there */
} Event;

typedef struct Events {
    const Event *event;
    const struct Events *rest;
} Events;

/* The accesses that a later one may race with. It never changes, so neighbouring elements share one. */
typedef struct History {
    const Events *writes; /* the last that changed the value, and those that wrote the same again */
    const Events *reads, *atomics;
    int release;     /* the node that an acquisition here comes after */
    bool is_written; /* the value is the checker's own, not the host's */
} History;

/* One execution of an access's step. */
typedef struct Visit {
    Spot spot;
    const Access *access;
    Event *event;
    int release; /* the node that it publishes */
    bool acquires;
} Visit;

Visit races_start_visit(Instance *instance, const Step *step);
/* The history after the visit, or NULL after reporting a race. `changes` says that it writes a new value. */
const History *races_follow(Visit *visit, Element pointer, const History *before, bool changes);

void shadow_initialize(Checker *checker);
/* The element at an address that has passed bounds_check. */
Element shadow_peek(const Visit *visit, Element pointer);
/* Records the visit at the address, where it writes `bits` unless that is NULL. Returns false after a race.
 */
bool shadow_touch(Visit *visit, Element pointer, uint64_t old_bits, const uint64_t *bits);
/* Whether the launch has written near the address. */
bool shadow_is_dirty(Checker *checker, uint64_t address);
