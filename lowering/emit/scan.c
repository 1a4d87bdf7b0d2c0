/* A scan, step by step. Each step scans within its groups and hands their totals to the next. Then what comes
 * before each group is carried back down, and added to the elements. */
#include "lowering/emit/partials.h"

typedef struct Scan {
    Combiner combiner;
    bool reverse;
    /* For the current step, by register: the running result without, and with, the register's own partial. */
    Partial *before, *through;
    bool wants_before, wants_total; /* unused shuffles would not be removed as dead code */
} Scan;

/* The thread's place in the order of the scan, among those that differ in the step's bits. */
static LLVMValueRef thread_position(const Scan *s, const Step *step) {
    const Emitter *e = s->combiner.emitter;
    LLVMValueRef position = emit_thread_bits(e, &s->combiner.layout->threads, step->bits);
    return code_with(&e->code, LLVMXor, position, s->reverse ? (1U << bits_count(step->bits)) - 1 : 0);
}

static Partial over_registers(Scan *s, const Step *step, Bits index) {
    const Combiner *c = &s->combiner;
    Partial total = {0};
    for (int i = 0; i < 1 << bits_count(step->bits); i++) {
        int number = layout_register(c->layout, index | bits_deposit(s->reverse ? ~i : i, step->bits));
        if (number < 0)
            continue;
        s->before[number] = total;
        s->through[number] = total = partial_combine(c, total, c->partials[number]);
    }
    return total;
}

static Partial from_earlier_lane(const Scan *s, const Step *step, LLVMValueRef position, Partial partial,
                                 int distance) {
    const Combiner *c = &s->combiner;
    const Code *code = &c->emitter->code;
    Bits gap = distance * bits_lowest(layout_thread_bits(c->layout, step->bits));
    LLVMValueRef lane = code_with(code, s->reverse ? LLVMAdd : LLVMSub, c->emitter->thread, gap);
    return partial_when(c, code_compare(code, LLVMIntUGE, position, distance),
                        partial_shuffle(c, partial, lane, false));
}

static Partial over_lanes(Scan *s, const Step *step, int number) {
    const Combiner *c = &s->combiner;
    const Code *code = &c->emitter->code;
    Bits lanes = layout_thread_bits(c->layout, step->bits);
    LLVMValueRef position = thread_position(s, step), thread = c->emitter->thread;
    Partial running = c->partials[number];
    int count = 1 << bits_count(step->bits);
    for (int distance = 1; distance < count; distance *= 2)
        running = partial_combine(c, from_earlier_lane(s, step, position, running, distance), running);
    s->through[number] = running;
    if (s->wants_before)
        s->before[number] = from_earlier_lane(s, step, position, running, 1);
    if (!s->wants_total)
        return running;
    return partial_shuffle(c, running,
                           s->reverse ? code_with(code, LLVMAnd, thread, ~lanes)
                                      : code_with(code, LLVMOr, thread, lanes),
                           false);
}

static Partial over_warps(Scan *s, const Step *step, int number) {
    const Combiner *c = &s->combiner;
    Partial partials[MAX_WARPS], total = {0}, before = {0};
    int count = 1 << bits_count(step->bits);
    LLVMValueRef position = thread_position(s, step);
    combiner_collect(c, step, c->layout->indices[number], !s->reverse, partials);
    for (int i = 0; i < count; i++) {
        LLVMValueRef reached = code_compare(&c->emitter->code, LLVMIntUGE, position, i);
        if (i)
            before =
                before.values ? partial_select(c, reached, total, before) : partial_when(c, reached, total);
        total = partial_combine(c, total, partials[s->reverse ? count - 1 - i : i]);
    }
    s->before[number] = before;
    s->through[number] = partial_combine(c, before, c->partials[number]);
    return total;
}

static void run_step(Scan *s, const Step *step) {
    Combiner *c = &s->combiner;
    s->before = ARENA_NEW(c->emitter->ir->arena, Partial, c->layout->count);
    s->through = ARENA_NEW(c->emitter->ir->arena, Partial, c->layout->count);
    if (step->kind == STEP_WARPS)
        combiner_publish(c, step);
    for (int number = 0; number < c->layout->count; number++) {
        Bits index = c->layout->indices[number];
        if (!(index & ~step->remaining))
            c->partials[number] = step->kind == STEP_REGISTERS ? over_registers(s, step, index)
                                  : step->kind == STEP_LANES   ? over_lanes(s, step, number)
                                                               : over_warps(s, step, number);
    }
}

void emit_scan(Emitter *e, MlirOperation op) {
    Scan s = {.reverse = ir_int_attr(op, "reverse")};
    /* Going forwards, padding comes last and does no harm. */
    s.combiner = combiner_start(e, op, !s.reverse);
    const Layout *layout = s.combiner.layout;
    Steps plan = steps_plan(layout, op);
    Partial *levels[MAX_BITS] = {s.combiner.partials};
    for (int i = 0; i < plan.count; i++) {
        s.wants_before = i > 0;
        s.wants_total = i + 1 < plan.count;
        run_step(&s, &plan.steps[i]);
        levels[i] = i ? s.before : s.through;
    }
    for (int i = plan.count - 2; i >= 0; i--) {
        const Step *step = &plan.steps[i];
        for (int number = 0; number < layout->count; number++) {
            Bits index = layout->indices[number];
            if (!(index & ~(step->remaining | step->bits)))
                levels[i][number] = partial_combine(
                    &s.combiner, levels[i + 1][layout_register(layout, index & step->remaining)],
                    levels[i][number]);
        }
    }
    for (int i = 0; i < s.combiner.width; i++) {
        LLVMValueRef *results = emit_define(e, ir_result(op, i));
        for (int number = 0; number < layout->count; number++)
            results[number] = levels[0][number].values[i];
    }
}
