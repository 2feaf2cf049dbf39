/* The work of a frame, numbered in the order in which it is best done: sample 0 of each row from the top, then sample 1
 * of each row, and so on. A step is one sample of one row. Raising a frame's samples only adds steps at the end. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

typedef struct {
    uint64_t begin, end;
} step_span;

/* Start from {0}. */
typedef struct {
    step_span *items;
    size_t count, capacity;
} span_list;

/* Appends it, or extends the last span if that ends where it begins. */
bool span_list_add(span_list *list, step_span span, kiln_error *error);
bool span_list_add_all(span_list *list, const span_list *others, kiln_error *error);
/* Sorts the spans and joins those that touch. False if any overlap. */
bool span_list_tidy(span_list *list);
bool span_list_has(const span_list *list, uint64_t step);
uint64_t span_list_steps(const span_list *list);
/* The first step that a tidy list lacks. */
uint64_t span_list_first_gap(const span_list *list);
/* Appends the steps below `end` that a tidy list lacks. */
bool span_list_add_gaps(span_list *gaps, const span_list *list, uint64_t end, kiln_error *error);
/* Leaves it empty and usable. */
void span_list_free(span_list *list);

/* A tile is a band of whole rows. */
typedef struct {
    uint32_t first_row, row_count;
} film_tile;

/* Some samples of every pixel of a tile. However a frame is cut into these, its film comes out the same. */
typedef struct {
    film_tile tile;
    uint32_t first_sample, sample_count;
} tile_work;

/* Takes the most that one tile_work can hold from the front of a span that is not empty. */
tile_work step_span_take(step_span *span, uint32_t height);

/* The end of the round of adaptive sampling that has this sample: 4, 8, 12, 16, 24, 32, 48, 64, and so on. */
uint32_t round_end(uint32_t sample);
