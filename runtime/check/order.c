/* Which programs' accesses happen before which. A vector clock would cost a word for every program of the
 * grid at every atomic. Instead each release and each acquisition is a node of a graph, after the nodes that
 * it follows, and the graph is searched only when two programs have touched the same memory. Node 0 is none.
 */
#include "runtime/check/checker.h"

static int add_node(Checker *checker, int a, int b) {
    Order *order = &checker->order;
    if (!order->nodes.count)
        VEC_PUSH(&checker->arena, &order->nodes, {.visit = 0});
    VEC_PUSH(&checker->arena, &order->nodes, {.parents = {a, b}});
    return order->nodes.count - 1;
}

static void start_epoch(Instance *instance) {
    instance->epoch = ARENA_NEW(&instance->checker->arena, Epoch, 1);
    instance->epoch->program = instance->program;
}

void order_start(Instance *instance) {
    instance->known = instance->glimpsed = instance->fenced = 0;
    start_epoch(instance);
}

int order_join(Checker *checker, int a, int b) {
    int later = a > b ? a : b, earlier = a > b ? b : a;
    if (!earlier || earlier == later)
        return later;
    const int *parents = checker->order.nodes.items[later].parents;
    return parents[0] == earlier || parents[1] == earlier ? later : add_node(checker, later, earlier);
}

int order_release(Instance *instance) {
    instance->known = instance->epoch->release = add_node(instance->checker, instance->known, 0);
    start_epoch(instance);
    return instance->known;
}

void order_fence(Instance *instance) {
    instance->known = order_join(instance->checker, instance->known, instance->glimpsed);
    instance->fenced = order_release(instance);
}

/* Parents come before their children, so one sweep downwards finds all ancestors. It goes only as far as it
 * must, and the next search from the same node goes on from there. */
static bool is_ancestor(Order *order, int ancestor, int start) {
    OrderNode *nodes = order->nodes.items;
    if (start != order->start) {
        order->start = order->cursor = start;
        nodes[start].visit = ++order->visit;
    }
    for (; order->cursor > ancestor; order->cursor--) {
        const OrderNode *node = &nodes[order->cursor];
        if (node->visit == order->visit)
            nodes[node->parents[0]].visit = nodes[node->parents[1]].visit = order->visit;
    }
    return nodes[ancestor].visit == order->visit;
}

bool order_precedes(const Epoch *epoch, const Instance *instance) {
    return epoch->program == instance->program ||
           (epoch->release && epoch->release <= instance->known &&
            is_ancestor(&instance->checker->order, epoch->release, instance->known));
}
