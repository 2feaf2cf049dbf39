/* Random values on a lattice, and the noise that is made from them. */
#pragma once

#include "core/expr/real.h"
#include "core/kernel/sampler.h"

KERNEL_FN uint32_t expr_hash_cell(uint32_t i, uint32_t j, uint32_t k) {
    return hash_bits(hash_bits(hash_bits(k + 0x9e3779b9) + j) + i);
}

KERNEL_FN expr_real expr_random(expr_real a, expr_real b, expr_real c, uint32_t seed) {
    return fraction_from_bits(expr_hash_cell(expr_bits(a), expr_bits(b), expr_bits(c) + hash_bits(seed)));
}

/* One of the three coordinates, each above 0 and below 1, of a hash's point in the unit cube. */
KERNEL_FN expr_real expr_hash_coordinate(uint32_t hash, int axis) {
    return ((expr_real)(int32_t)(hash >> 10 * axis & 1023) + 0.5f) * 0x1p-10f;
}

/* A point as its cell and its place in that. */
typedef struct {
    uint32_t cell[3];
    expr_real within[3];
} expr_lattice_point;

KERNEL_FN expr_lattice_point expr_lattice_point_at(expr_real a, expr_real b, expr_real c) {
    expr_real i = REAL(floor)(a), j = REAL(floor)(b), k = REAL(floor)(c);
    expr_lattice_point point = {{expr_bits(i), expr_bits(j), expr_bits(k)}, {a - i, b - j, c - k}};
    return point;
}

/* Perlin's, with his quintic fade (2002) and unit gradients, so that it is at most sqrt(dimensions) / 2 unscaled. */
KERNEL_FN expr_real expr_gradient_noise(expr_real a, expr_real b, expr_real c, int dimensions) {
    expr_lattice_point p = expr_lattice_point_at(a, b, c);
    expr_real total = 0;
    int corners = 1 << dimensions;
    EXPR_UNROLL
    for (int corner = 0; corner < corners; corner++) {
        uint32_t hash = expr_hash_cell(p.cell[0] + (corner & 1), p.cell[1] + (corner >> 1 & 1), p.cell[2] + corner / 4);
        expr_real weight = 1, slope = 0, squared = 0;
        EXPR_UNROLL
        for (int axis = 0; axis < dimensions; axis++) {
            expr_real offset = p.within[axis] - (expr_real)(corner >> axis & 1);
            expr_real t = corner >> axis & 1 ? p.within[axis] : 1 - p.within[axis];
            expr_real gradient = expr_hash_coordinate(hash, axis) - 0.5f;
            weight *= t * t * t * (t * (6 * t - 15) + 10);
            slope += gradient * offset;
            squared += gradient * gradient;
        }
        total += weight * slope / REAL(sqrt)(squared);
    }
    return total * (2 / REAL(sqrt)((expr_real)dimensions));
}

/* Worley's (1996), looking at the point's own cell and those that touch it. */
KERNEL_FN expr_real expr_cellular_noise(expr_real a, expr_real b, expr_real c, int dimensions) {
    expr_lattice_point p = expr_lattice_point_at(a, b, c);
    expr_real least = INFINITY;
    int neighbours = dimensions == 2 ? 9 : 27;
    EXPR_UNROLL
    for (int neighbour = 0; neighbour < neighbours; neighbour++) {
        int step[3] = {neighbour % 3 - 1, neighbour / 3 % 3 - 1, dimensions == 2 ? 0 : neighbour / 9 - 1};
        uint32_t hash = expr_hash_cell(p.cell[0] + step[0], p.cell[1] + step[1], p.cell[2] + step[2]);
        expr_real squared = 0;
        EXPR_UNROLL
        for (int axis = 0; axis < dimensions; axis++) {
            expr_real offset = (expr_real)step[axis] + expr_hash_coordinate(hash, axis) - p.within[axis];
            squared += offset * offset;
        }
        least = least < squared ? least : squared;
    }
    return REAL(sqrt)(least);
}
