#define EXPR_IN_DOUBLE 0
#define CPU_TILE_FUNCTION cpu_tile_in_single
#include "core/device/cpu/tiles.h"
