/* Random numbers, and Pearson's chi-square test of what is drawn with them. */
#pragma once

#include "core/kernel/vector.h"

#include <stddef.h>

/* One sequence, the same in every run. */
float random_fraction(void);
float random_between(float low, float high);
vec2 random_in_square(void);
vec3 random_in_cube(void); /* From -1 to 1. */
vec3 random_direction(void);

void assert_near(const char *name, double found, double expected, double tolerance);
/* The tolerance is a share of each expected channel. */
void assert_color(const char *name, rgb found, rgb expected, double tolerance);

/* Counts that do follow the expected ones fail this once in three million seeds. */
void assert_counts(const char *name, const double *observed, const double *expected, size_t count);

/* A draw may give nothing, as often as the density falls short of integrating to 1. */
typedef struct {
    bool (*draw)(void *context, vec2 *out);
    double (*density)(void *context, vec2 point);
    void *context;
} square_distribution;

double even_density(void *context, vec2 point);

typedef struct {
    bool (*draw)(void *context, vec3 *out);
    double (*pdf_solid_angle)(void *context, vec3 direction);
    void *context;
    vec3 axis;    /* A unit. */
    float radius; /* Every direction is within this angle of the axis. */
} direction_distribution;

enum {
    DISTRIBUTION_DRAWS = 200000
};

void assert_square_distribution(const char *name, square_distribution of);
void assert_direction_distribution(const char *name, direction_distribution of);
