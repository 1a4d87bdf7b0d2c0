/* Puts a barrier wherever one thread could overtake another: in shared memory, and in global memory that is
 * reached through the same pointer argument. It tracks the accesses made since the last barrier. */
#include "lowering/layout/access.h"
#include "lowering/plan/rings.h"

/* A longer list is merged into one entry, so that time stays linear. */
enum { MAX_PENDING = 24 };

typedef struct Touch {
    int64_t begin, end; /* in shared memory */
    uint64_t roots;     /* in global memory */
    bool writes;
    bool adds;       /* an atomic sum whose result is unused, so that the order among such does not matter */
    MlirValue owned; /* pointers of which each is one thread's alone, or NO_VALUE */
    MlirOperation scope; /* the innermost loop that it is made in, or the kernel; null if it may be any */
} Touch;

typedef struct Pending {
    int count;
    Touch touches[MAX_PENDING];
} Pending;

static bool conflict(const Touch *a, const Touch *b) {
    bool overlap = (a->begin < b->end && b->begin < a->end) || (a->roots & b->roots);
    return overlap && (a->writes || b->writes) && !(a->adds && b->adds) &&
           !(a->owned.ptr && ir_same(a->owned, b->owned));
}

static bool covers(const Touch *a, const Touch *b) {
    return a->begin <= b->begin && a->end >= b->end && !(b->roots & ~a->roots) && a->writes >= b->writes &&
           a->adds <= b->adds && (!a->owned.ptr || ir_same(a->owned, b->owned)) &&
           (!a->scope.ptr || a->scope.ptr == b->scope.ptr);
}

/* Returns whether the touch is news. */
static bool include(Pending *pending, Touch touch) {
    for (int i = 0; i < pending->count; i++)
        if (covers(&pending->touches[i], &touch))
            return false;
    if (pending->count == MAX_PENDING) {
        pending->count = 0;
        touch = (Touch){.end = INT64_MAX, .roots = UINT64_MAX, .writes = true};
    }
    pending->touches[pending->count++] = touch;
    return true;
}

static void record(const Ir *ir, MlirOperation op, Pending *pending, Touch touch) {
    MlirOperation loop = ir_enclosing_loop(op);
    touch.scope = loop.ptr ? loop : ir->kernel;
    include(pending, touch);
}

static bool is_outside(const Touch *touch, MlirOperation loop) {
    return touch->scope.ptr && !ir_is_inside(touch->scope, loop);
}

static void forget_outside(Pending *pending, MlirOperation loop) {
    for (int i = pending->count - 1; i >= 0; i--)
        if (is_outside(&pending->touches[i], loop))
            pending->touches[i] = pending->touches[--pending->count];
}

/* A touch from before a loop needs one barrier before that loop, not one in every pass. */
static void order_before(Ir *ir, MlirOperation op, Pending *pending, const Touch *touch) {
    for (int i = 0; i < pending->count; i++) {
        if (!conflict(&pending->touches[i], touch))
            continue;
        MlirOperation place = op;
        while (ir_enclosing_loop(place).ptr && is_outside(&pending->touches[i], ir_enclosing_loop(place)))
            place = ir_enclosing_loop(place);
        IrBuilder b = ir_before(ir, place);
        if (!ir_int_attr(place, "after_barrier"))
            ir_emit_effect(&b, OP_BARRIER, 0, NULL);
        if (place.ptr == op.ptr) {
            pending->count = 0;
        } else {
            ir_set_int_attr(place, "after_barrier", true);
            forget_outside(pending, place);
            i = -1;
        }
    }
}

static Touch shared_touch(MlirOperation home, bool writes) {
    int64_t offset = ir_int_attr(home, "offset");
    return (Touch){.begin = offset, .end = offset + ir_int_attr(home, "bytes"), .writes = writes};
}

static Touch global_touch(const Ir *ir, MlirOperation op) {
    Access access = access_of(op);
    MlirValue pointer = access_pointer(op);
    const Layout *layout = layout_of(ir, pointer);
    Touch touch = {.roots = access.roots, .writes = ir_has_trait(op, TRAIT_WRITES)};
    touch.adds = (ir_string_attr_is(op, "kind", "add") || ir_string_attr_is(op, "kind", "fadd")) &&
                 ir_is_unused(ir_result(op, 0));
    if (access.distinct && layout && !layout_copy_bits(layout))
        touch.owned = pointer;
    return touch;
}

typedef struct Orderer {
    Ir *ir;
    Table carried; /* loop -> the touches of its own that one pass leaves pending for the next */
} Orderer;

static void visit_block(Orderer *o, MlirBlock block, Pending *pending);

static void visit_access(Orderer *o, MlirOperation op, Pending *pending) {
    Touch touch = global_touch(o->ir, op), before = touch;
    if (access_releases(op))
        before.roots = UINT64_MAX;
    order_before(o->ir, op, pending, &before);
    if (access_acquires(op))
        touch = (Touch){.roots = UINT64_MAX, .writes = true};
    record(o->ir, op, pending, touch);
}

/* What an op does to the tiles and rings among its operands. */
typedef struct SharedRole {
    bool writes;
    bool starts; /* it must come after the pending touches that it conflicts with */
    bool ends;   /* it is pending afterwards */
} SharedRole;

/* An asynchronous read is pending once more at its wait. Copies into a ring are ordered by the acquire before
 * them, and are seen to happen at the wait. */
static const SharedRole shared_roles[OP_COUNT] = {
    [OP_TILE_STORE] = {true, true, true},    [OP_TILE_LOAD] = {false, true, true},
    [OP_MMA] = {false, true, true},          [OP_MMA_WAIT] = {false, false, true},
    [OP_TENSOR_STORE] = {false, true, true}, [OP_TENSOR_WAIT] = {false, false, true},
    [OP_RING_ACQUIRE] = {true, true, false}, [OP_RING_WAIT] = {true, false, true},
};

static void visit_shared(Orderer *o, MlirOperation op, Pending *pending) {
    SharedRole role = shared_roles[ir_opcode(op)];
    VEC(Touch) touches = {0};
    for (int i = 0; i < ir_operand_count(op); i++) {
        MlirOperation home = is_shared(o->ir, ir_operand(op, i)) ? tile_home(ir_operand(op, i)) : NO_OP;
        /* A ring of tensor copies has barriers of its own. */
        if (home.ptr && !(role.writes && ir_int_attr(home, "tensor_copies")))
            VEC_PUSH(o->ir->arena, &touches, shared_touch(home, role.writes));
    }
    for (int i = 0; role.starts && i < touches.count; i++)
        order_before(o->ir, op, pending, &touches.items[i]);
    for (int i = 0; role.ends && i < touches.count; i++)
        record(o->ir, op, pending, touches.items[i]);
}

static bool merge(Pending *into, const Pending *from, MlirOperation loop) {
    bool grew = false;
    for (int i = 0; i < from->count; i++) {
        Touch touch = from->touches[i];
        /* In the next pass, the same value is other addresses. */
        if (loop.ptr && touch.owned.ptr && ir_defined_inside(touch.owned, loop))
            touch.owned = NO_VALUE;
        grew |= include(into, touch);
    }
    return grew;
}

/* A loop that is visited again starts from what it was found to carry, or each level of a nest would double
 * the time. */
static void visit_loop(Orderer *o, MlirOperation loop, Pending *pending) {
    Pending entry = *pending, state, *carried = table_get(&o->carried, loop.ptr);
    if (!carried)
        table_set(&o->carried, loop.ptr, carried = ARENA_NEW(o->ir->arena, Pending, 1));
    merge(&entry, carried, loop);
    do {
        *pending = state = entry;
        visit_block(o, ir_body(loop, 0), &state);
        if (ir_opcode(loop) == OP_WHILE) {
            *pending = state;
            visit_block(o, ir_body(loop, 1), &state);
        }
    } while (merge(&entry, &state, loop));
    *carried = state;
    forget_outside(carried, loop);
    if (ir_int_attr(loop, "after_barrier"))
        forget_outside(pending, loop);
}

static void visit_branch(Orderer *o, MlirOperation op, Pending *pending) {
    Pending other = *pending;
    visit_block(o, ir_body(op, 0), pending);
    visit_block(o, ir_body(op, 1), &other);
    merge(pending, &other, NO_OP);
}

static void visit(Orderer *o, MlirOperation op, Pending *pending) {
    switch (ir_opcode(op)) {
    case OP_FOR:
    case OP_WHILE: visit_loop(o, op, pending); return;
    case OP_IF: visit_branch(o, op, pending); return;
    case OP_WARP_LOOP: visit_block(o, ir_body(op, 0), pending); return;
    case OP_WARP_GROUP: visit_block(o, ir_body(op, 0), &(Pending){0}); return;
    case OP_BARRIER: pending->count = 0; return;
    case OP_TILE_ALLOC:
    case OP_RING_ALLOC: return;
    default: break;
    }
    if (is_access(op))
        visit_access(o, op, pending);
    visit_shared(o, op, pending);
    if (ir_has_attr(op, "bytes")) {
        Touch scratch = shared_touch(op, true);
        order_before(o->ir, op, pending, &scratch);
        pending->count = 0;
        record(o->ir, op, pending, shared_touch(op, false));
    }
}

static void visit_block(Orderer *o, MlirBlock block, Pending *pending) {
    IR_EACH_OP(op, block)
        visit(o, op, pending);
}

/* The half that has the turn cannot meet the other at a barrier, so it takes the turn after the last one. */
static void shorten_turn(MlirOperation take) {
    for (MlirOperation op = ir_next(take); ir_opcode(op) != OP_PASS_TURN; op = ir_next(op))
        if (ir_opcode(op) == OP_BARRIER || ir_has_attr(op, "bytes"))
            mlirOperationMoveAfter(take, op);
}

void plan_barriers(Planner *p) {
    visit_block(&(Orderer){p->ir, {.arena = p->ir->arena}}, ir_body(p->ir->kernel, 0), &(Pending){0});
    OpList takes = ir_collect(p->ir, p->ir->kernel, OP_TAKE_TURN);
    VEC_EACH(take, &takes)
        if (!ir_int_attr(*take, "finish"))
            shorten_turn(*take);
}
