#include "lowering/target.h"

#include "lowering/amd/amd.h"
#include "lowering/nvidia/nvidia.h"

#include <string.h>

const Target *target_at(int index) {
    if (index < nvidia_target_count)
        return &nvidia_targets[index];
    index -= nvidia_target_count;
    return index < amd_target_count ? &amd_targets[index] : NULL;
}

const Target *target_find(const char *name) {
    const Target *target;
    for (int i = 0; (target = target_at(i)) && strcmp(target->name, name) != 0;)
        i++;
    return target;
}
