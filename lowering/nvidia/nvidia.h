/* What NVIDIA's files share with each other, and with the list of targets. */
#pragma once

#include "lowering/target.h"

extern const Target nvidia_targets[];
extern const int nvidia_target_count;
