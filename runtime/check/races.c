/* Races between programs. Two accesses race if one is a store, or one is an atomic and the other a plain
 * load, and no release and acquisition order them. Stores of the same value do not race with each other, and
 * a load then needs to follow only one of them. */
#include "runtime/check/memory.h"

Visit races_start_visit(Instance *instance, const Step *step) {
    const Access *access = access_of_step(step);
    check_charge_threads(instance->checker, BUDGET_SITE_WORK + BUDGET_PTX_WORK);
    Element *state = check_slot(instance, step->state);
    Event *event = (Event *)state->bits;
    if (!event || event->epoch != instance->epoch) {
        event = ARENA_NEW(&instance->checker->arena, Event, 1);
        *event = (Event){.epoch = instance->epoch, .step = step};
        state->bits = (uintptr_t)event;
    }
    /* A program that has learnt nothing from memory cannot know who came before it, so any order that an
     * acquisition gives it is luck. */
    instance->has_observed |= access->is_used && access->touch >= TOUCH_ATOMIC;
    return (Visit){.spot = {instance, step, 0},
                   .access = access,
                   .event = event,
                   .release = access->releases ? order_release(instance) : instance->fenced,
                   .acquires = access->acquires && instance->has_observed};
}

/* The first of the events that does not precede the visit, or NULL. */
static const Event *find_unordered(const Visit *visit, const Events *events) {
    bool reads = visit->access->touch == TOUCH_READ;
    for (; events; events = events->rest)
        if (!(reads && access_of_step(events->event->step)->touch == TOUCH_VOLATILE) &&
            !order_precedes(events->event->epoch, visit->spot.instance))
            return events->event;
    return NULL;
}

/* NULL if the visit follows any one of the writes. */
static const Event *find_unseen(const Visit *visit, const Events *writes) {
    for (const Events *each = writes; each; each = each->rest)
        if (order_precedes(each->event->epoch, visit->spot.instance))
            return NULL;
    return writes ? writes->event : NULL;
}

static const Event *find_conflict(const Visit *visit, const History *history, bool replaces) {
    Touch touch = visit->access->touch;
    if (touch == TOUCH_POLL || (touch == TOUCH_WRITE && !replaces))
        return NULL;
    bool writes = touch == TOUCH_WRITE || touch == TOUCH_ATOMIC;
    const Event *other =
        writes ? find_unordered(visit, history->writes) : find_unseen(visit, history->writes);
    if (!other && writes)
        other = find_unordered(visit, history->reads);
    if (!other && (touch == TOUCH_READ || touch == TOUCH_WRITE))
        other = find_unordered(visit, history->atomics);
    return other;
}

static void report_race(const Visit *visit, Element pointer, const Event *other) {
    Checker *checker = visit->spot.instance->checker;
    const char *address = bounds_name_address(checker, pointer, visit->access->bytes);
    const char *program = check_name_program(checker, other->epoch->program);
    if (visit->access->touch == TOUCH_WRITE && access_of_step(other->step)->touch == TOUCH_WRITE)
        check_fail(visit->spot,
                   "race on %s: this store and one by %s write different values, in no fixed order", address,
                   program);
    else
        check_fail(visit->spot, "race on %s: this %s may come before or after %s %s by %s", address,
                   access_noun(visit->spot.step),
                   access_of_step(other->step)->touch == TOUCH_ATOMIC ? "an" : "a", access_noun(other->step),
                   program);
    if (other->step != visit->spot.step)
        ir_note(&checker->ir, other->step->op, "the %s by %s is here", access_noun(other->step), program);
    if (checker->code->polls)
        diag_note(&checker->diags, (Span){0},
                  "programs are ordered only by an atomic that releases after the first access, and one that "
                  "sees it and acquires before the second");
}

static const Events *prepend(Checker *checker, const Event *event, const Events *rest) {
    Events *events = ARENA_NEW(&checker->arena, Events, 1);
    *events = (Events){event, rest};
    return events;
}

static bool is_never_followed(const Events *events) {
    return events && events->event->epoch->is_last;
}

/* Leaves out what adds nothing: whatever races with the event would race with one of the others too. */
static const Events *add_event(const Visit *visit, const Events *events) {
    const Event *event = visit->event, *first = events ? events->event : NULL;
    Touch touch = visit->access->touch;
    bool is_alike = first && access_of_step(first->step)->touch == touch;
    if (is_alike && (first->epoch == event->epoch || (is_never_followed(events) && touch != TOUCH_WRITE)))
        return events;
    bool replaces_first = is_alike && (first->epoch->program == event->epoch->program ||
                                       (is_never_followed(events) && is_never_followed(events->rest)));
    return prepend(visit->spot.instance->checker, event, replaces_first ? events->rest : events);
}

static const History *keep_history(Checker *checker, History history) {
    return arena_copy(&checker->arena, &history, sizeof history);
}

static void acquire(const Visit *visit, int release) {
    Instance *instance = visit->spot.instance;
    int *node = visit->acquires ? &instance->known : &instance->glimpsed;
    if (visit->acquires || instance->checker->code->fences)
        *node = order_join(instance->checker, *node, release);
}

const History *races_follow(Visit *visit, Element pointer, const History *before, bool changes) {
    Checker *checker = visit->spot.instance->checker;
    Touch touch = visit->access->touch;
    bool replaces = touch == TOUCH_WRITE && (changes || !before->writes || before->atomics);
    const Event *other = find_conflict(visit, before, replaces);
    if (other) {
        report_race(visit, pointer, other);
        return NULL;
    }
    if (replaces) {
        Event *event = visit->event;
        if (!event->alone)
            event->alone = keep_history(checker, (History){.writes = prepend(checker, event, NULL),
                                                           .release = visit->release,
                                                           .is_written = true});
        return event->alone;
    }
    if (touch >= TOUCH_ATOMIC)
        acquire(visit, before->release);
    History after = *before;
    const Events **events = touch == TOUCH_READ    ? &after.reads
                            : touch == TOUCH_WRITE ? &after.writes
                                                   : &after.atomics;
    if (touch != TOUCH_POLL)
        *events = add_event(visit, *events);
    if (touch == TOUCH_WRITE || (touch == TOUCH_ATOMIC && changes)) {
        after.release = order_join(checker, before->release, visit->release);
        after.is_written = true;
    }
    bool is_same = after.reads == before->reads && after.writes == before->writes &&
                   after.atomics == before->atomics && after.release == before->release &&
                   after.is_written == before->is_written;
    return is_same ? before : keep_history(checker, after);
}
