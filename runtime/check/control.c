/* The steps that control flow is made of, and the finding of loops that never end. */
#include "runtime/check/checker.h"

#include <string.h>

/* Work is counted in elements. */
enum { PASS_WORK = 256 };
enum { MOST_PASSES = 1 << 22 };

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

typedef struct Range {
    int64_t counter, bound, step;
} Range;

static Range read_range(const Instance *instance, const Step *step) {
    int bits = *(const int *)step->data;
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
        instance->checker->outcome = OUTCOME_DEADLOCK;
    }
}

void check_repeat_for(Instance *instance, const Step *step) {
    Range range = read_range(instance, step);
    if ((uint64_t)range.bound - range.counter <= (uint64_t)range.step)
        return;
    check_input(instance, step, 0)->bits = zero_extend(range.counter + range.step, *(const int *)step->data);
    instance->next = step->target;
}

void check_start_pass(Instance *instance, const Step *step) {
    check_slot(instance, step->state)->bits = instance->checker->version;
}

/* A pass that changed neither memory nor its own course is followed by the very same pass. */
void check_end_pass(Instance *instance, const Step *step) {
    static const uint64_t idle_work_limit = 1ULL << 31;
    Checker *checker = instance->checker;
    uint64_t version = check_slot(instance, checker->code->steps.items[step->target].state)->bits;
    if (!instance->has_changed && version == checker->version) {
        instance->stuck_at = step;
        instance->stuck_version = version;
        instance->yields = true;
    }
    instance->has_changed = false;
    instance->next = step->target;
    checker->has_looped = true;
    checker->idle_work += PASS_WORK;
    if (checker->idle_work > idle_work_limit || ++checker->passes > MOST_PASSES) {
        check_fail((Spot){instance, step, -1},
                   "deadlock: this loop goes on and on, and seems to get nowhere");
        checker->outcome = OUTCOME_DEADLOCK;
    }
}
