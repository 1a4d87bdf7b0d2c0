#include "lowering/target.h"

#include "lowering/nvidia/nvidia.h"

#include <string.h>

const Target *target_at(int index) {
    return index < nvidia_target_count ? &nvidia_targets[index] : NULL;
}

const Target *target_find(const char *name) {
    const Target *target;
    for (int i = 0; (target = target_at(i)) && strcmp(target->name, name) != 0;)
        i++;
    return target;
}
