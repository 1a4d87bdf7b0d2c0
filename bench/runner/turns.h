/* Whose turn it is on one device. Verifying shares it, and timing needs it alone. */
#pragma once

#include <stdbool.h>

typedef enum Use { USE_NONE, USE_SHARED, USE_ALONE } Use;

/* One slot's standing. It holds nothing while it wants something. */
typedef struct Turn {
    bool has_job;
    bool is_huge; /* its share takes the memory of several */
    Use wants, holds;
    double asked_at;
} Turn;

typedef struct Turns {
    Turn *all;
    int count;
    bool is_clearing; /* no more shares are granted, until all who want to be alone have been */
} Turns;

/* The index of a slot that may go on now, whose wish has become its holding; or -1. */
int turns_grant(Turns *turns);
