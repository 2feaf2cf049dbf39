#define EXPR_IN_DOUBLE 1
#define CPU_TILE_FUNCTION cpu_tile_in_double
#include "core/device/cpu/tiles.h"
