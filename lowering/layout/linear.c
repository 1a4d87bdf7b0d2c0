#include "lowering/layout/linear.h"

#include <assert.h>

Bits bits_extract(Bits index, Bits set) {
    Bits packed = 0, next = 1;
    EACH_BIT(bit, set) {
        packed |= index & bit ? next : 0;
        next <<= 1;
    }
    return packed;
}

Bits bits_deposit(Bits packed, Bits set) {
    Bits index = 0;
    EACH_BIT(bit, set) {
        index |= packed & 1 ? bit : 0;
        packed >>= 1;
    }
    return index;
}

Bits linear_apply(const Linear *map, Bits input) {
    Bits output = 0;
    EACH_BIT(bit, input)
        output ^= map->images[bits_position(bit)];
    return output;
}

void linear_push(Linear *map, Bits image) {
    assert(map->count < MAX_BITS);
    map->images[map->count++] = image;
}

Bits linear_reach(const Linear *map) {
    Bits reach = 0;
    for (int i = 0; i < map->count; i++)
        reach |= map->images[i];
    return reach;
}

Linear linear_compose(const Linear *second, const Linear *first) {
    Linear both = {0};
    for (int i = 0; i < first->count; i++)
        linear_push(&both, linear_apply(second, first->images[i]));
    return both;
}

Linear linear_transpose(const Linear *map, int count) {
    Linear inverse = {.count = count};
    for (int i = 0; i < map->count; i++)
        if (map->images[i])
            inverse.images[bits_position(map->images[i])] = 1U << i;
    return inverse;
}
