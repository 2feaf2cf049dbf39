#define FORMULA_KERNEL LARGE_IN_SINGLE
#define EXPR_IN_DOUBLE 0
#define EXPR_COLUMNS 1
#define EXPR_ROWS 1
#include "core/device/cuda/formulas/kernel.cuh"
