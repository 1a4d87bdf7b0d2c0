/* The steps that control flow is made of, and the finding of loops that never end. */
#include "runtime/check/checker.h"

#include <math.h>
#include <string.h>

void check_copy(Instance *instance, const Step *step) {
    memcpy(check_output(instance, step, 0), check_input(instance, step, 0),
           check_count(instance, step) * sizeof(Element));
}

void check_carry(Instance *instance, const Step *step) {
    instance->has_changed |= memcmp(check_output(instance, step, 0), check_input(instance, step, 0),
                                    step->count * sizeof(Element)) != 0;
    check_copy(instance, step);
}

void check_splat(Instance *instance, const Step *step) {
    Element scalar = *check_input(instance, step, 0), *out = check_output(instance, step, 0);
    for (int i = 0, count = check_count(instance, step); i < count; i++)
        out[i] = scalar;
}

void check_jump(Instance *instance, const Step *step) {
    instance->next = step->target;
}

void check_jump_unless(Instance *instance, const Step *step) {
    Element condition = *check_input(instance, step, 0);
    if (check_is_defined((Spot){instance, step, -1}, condition.mark, "decides a branch") && !condition.bits)
        instance->next = step->target;
}

static const LoopFacts *facts_of(const Step *step) {
    return step->data;
}

static void enter_loop(Instance *instance, const Step *step, double passes) {
    if (facts_of(step)->depth)
        budget_enter_loop(&instance->checker->budget, instance->loops, facts_of(step)->depth, passes);
}

static void go_round(Instance *instance, const Step *step, bool may_be_waiting) {
    Checker *checker = instance->checker;
    int depth = facts_of(step)->depth;
    instance->next = step->target;
    check_charge_threads(checker, BUDGET_SITE_WORK);
    const char *refusal = budget_repeat_loop(&checker->budget, instance->loops, depth, &checker->arena);
    if (!refusal)
        return;
    may_be_waiting &= budget_is_overdue(&checker->budget);
    check_fail((Spot){instance, step, -1}, "%s%s", may_be_waiting ? "deadlock: " : "", refusal);
    checker->outcome = OUTCOME_ENDLESS;
}

typedef struct Range {
    int64_t counter, bound, step;
} Range;

static Range read_range(const Instance *instance, const Step *step) {
    int bits = facts_of(step)->bits;
    return (Range){sign_extend(check_input(instance, step, 0)->bits, bits),
                   sign_extend(check_input(instance, step, 1)->bits, bits),
                   sign_extend(check_input(instance, step, 2)->bits, bits)};
}

void check_enter_for(Instance *instance, const Step *step) {
    Spot spot = {instance, step, -1};
    for (int i = 0; i < step->input_count; i++)
        if (!check_is_defined(spot, check_input(instance, step, i)->mark, "bounds a loop"))
            return;
    Range range = read_range(instance, step);
    if (range.counter >= range.bound) {
        instance->next = step->target;
    } else if (range.step <= 0) {
        check_fail(spot, "deadlock: this loop's step does not bring it closer to its end");
        instance->checker->outcome = OUTCOME_ENDLESS;
    } else {
        enter_loop(instance, step,
                   ceil((double)((uint64_t)range.bound - range.counter) / (double)range.step));
    }
}

void check_repeat_for(Instance *instance, const Step *step) {
    Range range = read_range(instance, step);
    if ((uint64_t)range.bound - range.counter <= (uint64_t)range.step)
        return;
    check_input(instance, step, 0)->bits = zero_extend(range.counter + range.step, facts_of(step)->bits);
    go_round(instance, step, false);
}

void check_enter_while(Instance *instance, const Step *step) {
    const LoopFacts *facts = facts_of(step);
    LoopTest test = {facts->predicate, .bits = facts->bits};
    for (int side = 0; side < COUNT_OF(test.first) && side < step->input_count; side++)
        test.first[side] = check_input(instance, step, side)->bits;
    const Element *stride = check_input(instance, step, COUNT_OF(test.first));
    if (stride)
        test.step[facts->counter_side] = facts->counts_down ? -stride->bits : stride->bits;
    enter_loop(instance, step, step->input_count ? budget_count_passes(&test) : 0);
}

void check_start_pass(Instance *instance, const Step *step) {
    check_slot(instance, step->state)->bits = instance->checker->version;
}

/* A pass that changed neither memory nor its own course is followed by the very same pass. */
void check_end_pass(Instance *instance, const Step *step) {
    Checker *checker = instance->checker;
    uint64_t version = check_slot(instance, checker->code->steps.items[step->target].state)->bits;
    if (!instance->has_changed && version == checker->version) {
        instance->stuck_at = step;
        instance->stuck_version = version;
        instance->yields = true;
    }
    instance->has_changed = false;
    checker->has_looped = true;
    go_round(instance, step, checker->code->polls);
}
