/* Each operation of functions.inc as a function of one pixel: expr_apply_SIN and so on. */
#pragma once

#include "core/expr/inputs.h"
#include "core/expr/noise.h"

KERNEL_FN expr_real expr_mod(expr_real a, expr_real b) {
    expr_real rest = REAL(fmod)(a, b);
    if (rest == 0) {
        return REAL(copysign)(rest, b);
    }
    return (rest < 0) == (b < 0) ? rest : rest + b;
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
