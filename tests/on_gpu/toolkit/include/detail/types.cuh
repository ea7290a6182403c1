#pragma once
#include <stdint.h>

using total_t = uint64_t;
