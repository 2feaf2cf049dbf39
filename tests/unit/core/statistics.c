#include "tests/unit/core/statistics.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    SIDE = 32, /* Of the grid of cells. */
    CELLS = SIDE * SIDE,
    STEPS = 24,         /* Of the quadrature, along a cell's side. */
    LEAST_EXPECTED = 20 /* Cells that expect less are pooled with those that follow. */
};

float random_fraction(void) {
    static unsigned short state[3] = {1, 2, 3};
    return (float)(nrand48(state) >> 7) * 0x1p-24f;
}

float random_between(float low, float high) {
    return mix(low, high, random_fraction());
}

vec2 random_in_square(void) {
    float x = random_fraction();
    return v2(x, random_fraction());
}

vec3 random_in_cube(void) {
    vec2 xy = random_in_square();
    return v3(2 * xy.x - 1, 2 * xy.y - 1, random_between(-1, 1));
}

vec3 random_direction(void) {
    for (;;) {
        vec3 point = random_in_cube();
        if (v3_length(point) > 0.1f && v3_length(point) < 1) {
            return v3_unit(point);
        }
    }
}

void assert_near(const char *name, double found, double expected, double tolerance) {
    if (!(fabs(found - expected) <= tolerance)) {
        fail_msg("%s: expected %.8g within %g, found %.8g", name, expected, tolerance, found);
    }
}

void assert_color(const char *name, rgb found, rgb expected, double tolerance) {
    assert_near(name, found.x, expected.x, tolerance * expected.x);
    assert_near(name, found.y, expected.y, tolerance * expected.y);
    assert_near(name, found.z, expected.z, tolerance * expected.z);
}

void assert_counts(const char *name, const double *observed, const double *expected, size_t count) {
    double chi_square = 0, pools = 0, pool_observed = 0, pool_expected = 0;
    for (size_t i = 0; i < count; i++) {
        pool_observed += observed[i];
        pool_expected += expected[i];
        if (pool_expected >= LEAST_EXPECTED || i == count - 1) {
            chi_square += pow(pool_observed - pool_expected, 2) / fmax(pool_expected, LEAST_EXPECTED);
            pools++;
            pool_observed = pool_expected = 0;
        }
    }
    /* Wilson and Hilferty 1931: the cube root is close to normal. */
    double freedom = fmax(pools - 1, 1);
    double variance = 2 / (9 * freedom);
    if (!(cbrt(chi_square / freedom) < 1 - variance + 5 * sqrt(variance))) {
        fail_msg("%s: chi-square is %g with %g degrees of freedom", name, chi_square, freedom);
    }
}

double even_density(void *context, vec2 point) {
    (void)context;
    (void)point;
    return 1;
}

static double lattice_mean(square_distribution of, int column, int row, int points) {
    double sum = 0;
    for (int i = 0; i < points; i++) {
        /* On a Fibonacci lattice, so that no edge of the density lines up with many points. */
        double x = column + (i + 0.5) / points;
        double y = row + fmod((i + 0.5) * 0.6180339887498949, 1);
        sum += of.density(of.context, v2((float)(x / SIDE), (float)(y / SIDE)));
    }
    return sum / points;
}

/* A cell with a thin peak, such as a light seen edge on, needs more points. */
static double cell_mean(square_distribution of, int column, int row) {
    double coarse = lattice_mean(of, column, row, STEPS * STEPS / 8);
    double fine = lattice_mean(of, column, row, STEPS * STEPS);
    bool is_unsure = fabs(coarse - fine) > 0.05 * fine && fine * DISTRIBUTION_DRAWS / CELLS > LEAST_EXPECTED;
    return is_unsure ? lattice_mean(of, column, row, 16 * STEPS * STEPS) : fine;
}

void assert_square_distribution(const char *name, square_distribution of) {
    double observed[CELLS + 1] = {0};
    double expected[CELLS + 1];
    for (int i = 0; i < DISTRIBUTION_DRAWS; i++) {
        vec2 point = {0, 0};
        bool drawn = of.draw(of.context, &point);
        if (!(point.x >= 0 && point.x <= 1 && point.y >= 0 && point.y <= 1)) {
            fail_msg("%s: [%g, %g] is outside the domain", name, point.x, point.y);
        }
        int cell = (int)(min_f(point.y, BELOW_ONE) * SIDE) * SIDE + (int)(min_f(point.x, BELOW_ONE) * SIDE);
        observed[drawn ? cell : CELLS]++;
    }
    double integral = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        double chance = cell_mean(of, cell % SIDE, cell / SIDE) / CELLS;
        expected[cell] = chance * DISTRIBUTION_DRAWS;
        integral += chance;
    }
    assert_true(integral > 0.1);
    assert_near(name, integral, 1 - observed[CELLS] / DISTRIBUTION_DRAWS, 0.006);
    assert_counts(name, observed, expected, CELLS);
}

/* These two lay directions out with their angle around the axis as x, and their angle from it as y. */
static bool draw_angles(void *context, vec2 *out) {
    const direction_distribution *of = context;
    vec3 direction;
    if (!of->draw(of->context, &direction)) {
        return false;
    }
    assert_near("a direction's length", v3_length(direction), 1, 1e-4);
    basis axes = basis_around(of->axis);
    vec3 d = basis_to_local(&axes, direction);
    *out = v2(atan2f(d.y, d.x) / (2 * PI_F) + 0.5f, atan2f(hypotf(d.x, d.y), d.z) / of->radius);
    return true;
}

static double angles_density(void *context, vec2 point) {
    const direction_distribution *of = context;
    float around = 2 * PI_F * (point.x - 0.5f);
    float sine = sinf(point.y * of->radius);
    basis axes = basis_around(of->axis);
    vec3 direction = basis_to_world(&axes, v3(sine * cosf(around), sine * sinf(around), cosf(point.y * of->radius)));
    return of->pdf_solid_angle(of->context, direction) * sine * 2 * M_PI * of->radius;
}

void assert_direction_distribution(const char *name, direction_distribution of) {
    assert_square_distribution(name, (square_distribution){draw_angles, angles_density, &of});
}
