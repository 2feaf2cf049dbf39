#define FORMULA_KERNEL SMALL_IN_DOUBLE
#define EXPR_IN_DOUBLE 1
#define EXPR_COLUMNS 2
#define EXPR_ROWS 4
#include "core/device/cuda/formulas/kernel.cuh"
