/* The checker's findings as diagnostics, each with its program and its element. */
#include "runtime/check/checker.h"

uint32_t check_program_id(const Checker *checker, uint64_t program, int axis) {
    const uint32_t *grid = checker->request->grid;
    for (int i = 0; i < axis; i++)
        program /= grid[i];
    return program % grid[axis];
}

const char *check_name_program(Checker *checker, uint64_t program) {
    return arena_printf(&checker->arena, "program (%u, %u, %u)", check_program_id(checker, program, 0),
                        check_program_id(checker, program, 1), check_program_id(checker, program, 2));
}

const char *check_name_element(Checker *checker, const Step *step, int element) {
    Shape shape = ir_shape(ir_operand(step->op, 0));
    const char *rest = "]";
    for (int axis = shape.rank - 1; axis >= 0; element /= shape.extents[axis--])
        rest =
            arena_printf(&checker->arena, "%s%d%s", axis ? ", " : "[", element % shape.extents[axis], rest);
    return rest;
}

static void note_spot(Spot spot) {
    Checker *checker = spot.instance->checker;
    const char *program = check_name_program(checker, spot.instance->program);
    MlirOperation op = spot.step->op;
    if (spot.element >= 0 && !ir_region_count(op) && ir_operand_count(op) && ir_is_block(ir_operand(op, 0)))
        diag_note(&checker->diags, (Span){0}, "in %s, at element %s of the block", program,
                  check_name_element(checker, spot.step, spot.element));
    else
        diag_note(&checker->diags, (Span){0}, "in %s", program);
}

bool check_fail(Spot spot, const char *format, ...) {
    Checker *checker = spot.instance->checker;
    va_list args;
    va_start(args, format);
    ir_error(&checker->ir, spot.step->op, "%s", arena_vprintf(&checker->arena, format, args));
    va_end(args);
    note_spot(spot);
    checker->outcome = OUTCOME_MISTAKE;
    return false;
}

bool check_warn(Spot spot, const char *format, ...) {
    Checker *checker = spot.instance->checker;
    if (checker->has_warned[spot.step->number])
        return false;
    checker->has_warned[spot.step->number] = true;
    va_list args;
    va_start(args, format);
    ir_warning(&checker->ir, spot.step->op, "%s", arena_vprintf(&checker->arena, format, args));
    va_end(args);
    note_spot(spot);
    return true;
}

void check_give_up(Instance *instance, const Step *step, const char *reason) {
    Checker *checker = instance->checker;
    ir_warning(&checker->ir, step->op, "the kernel is not fully checked: %s", reason);
    diag_note(&checker->diags, (Span){0}, "from here on, only the simulator's own checks are made");
    checker->outcome = OUTCOME_GIVEN_UP;
}

void check_explain(Checker *checker, Mark mark) {
    if (!mark)
        return;
    MlirOperation op = checker->code->steps.items[mark % MARK_UNWRITTEN].op;
    const char *cause = mark_suspicion(mark) == SUSPICION_WRAPPED
                            ? "int32 overflows here; convert an operand with .to(tl.int64) first"
                        : mark & MARK_UNWRITTEN      ? "it is read here, from memory that nothing has written"
                        : ir_opcode(op) == OP_GATHER ? "it comes from an index that is outside this block"
                        : ir_has_attr(op, "implied_other")
                            ? "it comes from an element that this load masks off, and there is no `other`"
                            : "it is read here";
    ir_note(&checker->ir, op, "%s", cause);
}

bool check_is_defined(Spot spot, Mark mark, const char *use) {
    Suspicion suspicion = mark_suspicion(mark);
    if (suspicion > SUSPICION_CANCELLED)
        check_fail(spot, "uninitialised read: an undefined value %s", use);
    else if (suspicion < SUSPICION_CANCELLED ||
             !check_warn(spot, "a value %s that is right only if an undefined float is finite", use))
        return true;
    check_explain(spot.instance->checker, mark);
    return check_is_running(spot.instance);
}
