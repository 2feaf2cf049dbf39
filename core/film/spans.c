#include "core/film/spans.h"

#include "core/kernel/noise.h"

#include <stdlib.h>

enum {
    ROUNDS_TO_DOUBLE = 2
};

bool span_list_add(span_list *list, step_span span, kiln_error *error) {
    if (list->count && list->items[list->count - 1].end == span.begin) {
        list->items[list->count - 1].end = span.end;
        return true;
    }
    if (list->count == list->capacity) {
        step_span *items = reallocarray(list->items, 2 * list->capacity + 1, sizeof *items);
        if (!items) {
            return error_no_memory(error);
        }
        list->items = items;
        list->capacity = 2 * list->capacity + 1;
    }
    list->items[list->count++] = span;
    return true;
}

bool span_list_add_all(span_list *list, const span_list *others, kiln_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < others->count; i++) {
        ok = span_list_add(list, others->items[i], error);
    }
    return ok;
}

static int compare_spans(const void *a, const void *b) {
    uint64_t first = ((const step_span *)a)->begin;
    uint64_t second = ((const step_span *)b)->begin;
    return (first > second) - (first < second);
}

bool span_list_tidy(span_list *list) {
    if (!list->count) {
        return true;
    }
    qsort(list->items, list->count, sizeof *list->items, compare_spans);
    step_span *last = list->items;
    for (const step_span *span = last + 1; span < list->items + list->count; span++) {
        if (span->begin < last->end) {
            return false;
        }
        if (span->begin == last->end) {
            last->end = span->end;
        } else {
            *++last = *span;
        }
    }
    list->count = (size_t)(last - list->items) + 1;
    return true;
}

bool span_list_has(const span_list *list, uint64_t step) {
    for (size_t i = 0; i < list->count; i++) {
        if (step >= list->items[i].begin && step < list->items[i].end) {
            return true;
        }
    }
    return false;
}

uint64_t span_list_steps(const span_list *list) {
    uint64_t steps = 0;
    for (size_t i = 0; i < list->count; i++) {
        steps += list->items[i].end - list->items[i].begin;
    }
    return steps;
}

uint64_t span_list_first_gap(const span_list *list) {
    return list->count && list->items[0].begin == 0 ? list->items[0].end : 0;
}

bool span_list_add_gaps(span_list *gaps, const span_list *list, uint64_t end, kiln_error *error) {
    for (size_t i = 0; i <= list->count; i++) {
        step_span gap = {i ? list->items[i - 1].end : 0, i < list->count ? list->items[i].begin : end};
        if (gap.begin < gap.end && !span_list_add(gaps, gap, error)) {
            return false;
        }
    }
    return true;
}

void span_list_free(span_list *list) {
    free(list->items);
    *list = (span_list){0};
}

tile_work step_span_take(step_span *span, uint32_t height) {
    uint64_t steps = span->end - span->begin;
    tile_work work = {{(uint32_t)(span->begin % height), height}, (uint32_t)(span->begin / height), 1};
    if (work.tile.first_row == 0 && steps >= height) {
        work.sample_count = (uint32_t)(steps / height);
    } else {
        uint32_t rows_below = height - work.tile.first_row;
        work.tile.row_count = steps < rows_below ? (uint32_t)steps : rows_below;
    }
    span->begin += (uint64_t)work.tile.row_count * work.sample_count;
    return work;
}

/* A round is a power of two of samples and starts at a multiple of that, so its Sobol points are stratified. */
uint32_t round_end(uint32_t sample) {
    uint32_t size = NOISE_FIRST_ROUND;
    while (size <= sample / (2 * ROUNDS_TO_DOUBLE)) {
        size *= 2;
    }
    return (sample / size + 1) * size;
}
