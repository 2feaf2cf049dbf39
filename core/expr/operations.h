/* Each operation of functions.inc as a function of one pixel: expr_apply_SIN and so on. */
#pragma once

#include "core/expr/inputs.h"
#include "core/expr/noise.h"

/* Exactly fmod. The libraries' takes a step for each bit between the two exponents, which would make launches long;
 * this takes nearly a whole mantissa's worth at each. */
KERNEL_FN expr_real expr_remainder(expr_real a, expr_real b) {
    const int step_bits = EXPR_IN_DOUBLE ? 50 : 21;
    expr_real rest = REAL(fabs)(a), size = REAL(fabs)(b);
    if (!(rest < INFINITY && size > 0)) {
        return NAN;
    }
    while (rest >= size) {
        bool is_near = rest < size * (expr_real)(INT64_C(1) << step_bits);
        expr_real divisor = is_near ? size : REAL(scalbn)(size, REAL(ilogb)(rest) - REAL(ilogb)(size) - step_bits);
        rest = REAL(fma)(-REAL(floor)(rest / divisor), divisor, rest);
        rest += rest < 0 ? divisor : 0;
    }
    return REAL(copysign)(rest, a);
}

KERNEL_FN expr_real expr_mod(expr_real a, expr_real b) {
    expr_real rest = expr_remainder(a, b);
    if (rest == 0) {
        return REAL(copysign)(rest, b);
    }
    return (rest < 0) == (b < 0) ? rest : rest + b;
}

/* CUDA's can round the largest number up to infinity, even beside one that is too small to count. */
KERNEL_FN expr_real expr_hypot(expr_real a, expr_real b) {
    expr_real length = REAL(hypot)(a, b);
    a = REAL(fabs)(a);
    b = REAL(fabs)(b);
    length = a < b * 0x1p-27f ? b : length;
    return b < a * 0x1p-27f ? a : length;
}

KERNEL_FN expr_real expr_protected_divide(expr_real a, expr_real b) {
    expr_real quotient = a / b;
    return b == 0 ? 1 : quotient;
}

#define OPERATION(code, name, parameters, arity, traits, cost, ulps, expression, help)                                 \
    KERNEL_FN expr_real expr_apply_##code(expr_real a, expr_real b, expr_real c, const expr_context *at,               \
                                          uint32_t detail) {                                                           \
        (void)a, (void)b, (void)c, (void)at, (void)detail;                                                             \
        return (expr_real)(expression);                                                                                \
    }
#include "core/expr/functions.inc"
