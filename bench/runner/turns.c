/* The device's lock. Clearing the device idles the cores until its last sharer is done, so those who want to
 * be alone gather first, and are then served one after another. */
#include "bench/runner/turns.h"

#include <sys/param.h>

enum { GATHERED_FRACTION = 3, HUGE_FRACTION = 4 };

typedef struct Census {
    int jobs, huge_shares, wanting[USE_ALONE + 1], holding[USE_ALONE + 1];
} Census;

static Census take_census(const Turns *turns) {
    Census census = {0};
    for (int i = 0; i < turns->count; i++) {
        census.jobs += turns->all[i].has_job;
        census.wanting[turns->all[i].wants]++;
        census.holding[turns->all[i].holds]++;
        census.huge_shares += turns->all[i].is_huge && turns->all[i].holds == USE_SHARED;
    }
    return census;
}

static int grant_to_earliest(Turns *turns, Use use, bool admits_huge) {
    int earliest = -1;
    for (int i = 0; i < turns->count; i++)
        if (turns->all[i].wants == use && (admits_huge || !turns->all[i].is_huge) &&
            (earliest < 0 || turns->all[i].asked_at < turns->all[earliest].asked_at))
            earliest = i;
    if (earliest >= 0)
        turns->all[earliest] = (Turn){.has_job = true, .is_huge = turns->all[earliest].is_huge, .holds = use};
    return earliest;
}

int turns_grant(Turns *turns) {
    Census census = take_census(turns);
    if (census.holding[USE_ALONE])
        return -1;
    int gathered = census.wanting[USE_ALONE];
    bool are_enough = gathered * GATHERED_FRACTION >= turns->count || gathered == census.jobs;
    turns->is_clearing = gathered && (turns->is_clearing || are_enough);
    if (!turns->is_clearing)
        return grant_to_earliest(turns, USE_SHARED,
                                 census.huge_shares < MAX(1, turns->count / HUGE_FRACTION));
    return census.holding[USE_SHARED] ? -1 : grant_to_earliest(turns, USE_ALONE, true);
}
