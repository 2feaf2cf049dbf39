#define FORMULA_KERNEL SMALL_IN_SINGLE
#define EXPR_IN_DOUBLE 0
#define EXPR_COLUMNS 4
#define EXPR_ROWS 4
#include "core/device/cuda/formulas/kernel.cuh"
