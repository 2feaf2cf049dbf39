/* A film file is a header, the spans of its steps and of its rows, their pixels and the frame's noise, in the machine's
 * byte order. */
#include "core/film/film.h"

#include "core/base/integers.h"
#include "core/base/parallel.h"
#include "core/base/sections.h"

#include <stdlib.h>
#include <sys/mman.h>

#define FILM_FORMAT (UINT64_C(4) << 32 | 0x4d464b52) /* "RKFM" */

enum {
    PART_LABEL,
    PART_STEPS,
    PART_ROWS,
    PART_PIXELS,
    PART_NOISE,
    PART_COUNT,
};

enum {
    PIXELS_FOR_A_THREAD = 1 << 16,
    PIXELS_IN_A_RUN = 512,
    HUGE_PAGE_BYTES = 2 << 20,
};

struct held_film {
    held_film *next;
    byte_span file, parts[PART_COUNT];
};

static size_t pixel_count(const film *self) {
    return (size_t)self->label.width * self->label.height;
}

/* Zeros whose pages are found when they are first written. For a large film, small pages take longer than the sums. */
static void *allocate_pixels(size_t count, size_t size) {
    uint8_t *memory = calloc(count, size);
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (memory && count * size > skipped + HUGE_PAGE_BYTES) {
        (void)madvise(memory + skipped, count * size - skipped, MADV_HUGEPAGE);
    }
    return memory;
}

bool film_allocate(film *self, kiln_error *error) {
    size_t rows = self->rows.count ? span_list_steps(&self->rows) : self->label.height;
    self->pixels = allocate_pixels(rows * self->label.width, sizeof *self->pixels);
    return self->pixels || error_no_memory(error);
}

static void drop_held(film *self) {
    held_film *first = self->held;
    self->held = first->next;
    file_unmap(&first->file);
    free(first);
}

void film_free(film *self) {
    while (self->held) {
        drop_held(self);
    }
    span_list_free(&self->steps);
    span_list_free(&self->rows);
    free(self->pixels);
    free(self->noise);
    self->pixels = NULL;
    self->noise = NULL;
}

bool film_write(const film *self, const char *path, bool durable, kiln_error *error) {
    const span_list all = {&(step_span){0, self->label.height}, 1, 1};
    const span_list *rows = self->rows.count ? &self->rows : &all;
    const byte_span parts[PART_COUNT] = {SPAN_OF(&self->label, 1), SPAN_OF(self->steps.items, self->steps.count),
                                         SPAN_OF(rows->items, rows->count),
                                         SPAN_OF(self->pixels, span_list_steps(rows) * self->label.width),
                                         SPAN_OF(self->noise, self->noise ? pixel_count(self) : 0)};
    return sections_write(path, FILM_FORMAT, parts, PART_COUNT, durable, error);
}

static span_list rows_in(const byte_span parts[PART_COUNT]) {
    return (span_list){(step_span *)parts[PART_ROWS].data, parts[PART_ROWS].size / sizeof(step_span), 0};
}

static bool has_its_pixels(const film *self, const byte_span parts[PART_COUNT]) {
    span_list rows = rows_in(parts);
    for (size_t i = 0; i < rows.count; i++) {
        if (rows.items[i].begin > rows.items[i].end || rows.items[i].end > self->label.height) {
            return false;
        }
    }
    return parts[PART_PIXELS].size == span_list_steps(&rows) * self->label.width * sizeof(film_pixel);
}

static bool takes_pixels(const film *self) {
    return self->pixels || self->held || self->bytes_to_hold;
}

static bool belongs(const film *self, const byte_span parts[PART_COUNT]) {
    const film_label *label = (const film_label *)parts[PART_LABEL].data;
    return parts[PART_LABEL].size == sizeof *label && label->width == self->label.width &&
           label->height == self->label.height && (self->label.unit == 0 || label->unit == self->label.unit) &&
           has_its_pixels(self, parts) &&
           parts[PART_NOISE].size == (label->course.round_start ? pixel_count(self) * sizeof(noise_pixel) : 0);
}

static bool refuse(kiln_error *error) {
    return error_set(error, ERROR_NOT_FOUND, "a stored film is damaged or out of date");
}

static bool add_steps(span_list *steps, byte_span added, kiln_error *error) {
    span_list all = {0};
    bool ok = span_list_add_all(&all, steps, error);
    for (size_t i = 0; ok && i < added.size / sizeof(step_span); i++) {
        step_span span = ((const step_span *)added.data)[i];
        ok = span.begin < span.end ? span_list_add(&all, span, error) : refuse(error);
    }
    ok = ok && (span_list_tidy(&all) || refuse(error));
    span_list_free(ok ? steps : &all);
    if (ok) {
        *steps = all;
    }
    return ok;
}

static bool make_room_for_noise(film *self, byte_span added, kiln_error *error) {
    return !self->pixels || !added.size || self->noise || (self->noise = calloc(1, added.size)) ||
           error_no_memory(error);
}

/* Films that have made the same decision hold the same noise, so that of the latest serves for all. */
static void add_label(film *self, const byte_span parts[PART_COUNT]) {
    film_label earlier = self->label;
    self->label = *(const film_label *)parts[PART_LABEL].data;
    self->label.is_ragged |= earlier.is_ragged;
    self->label.model[sizeof self->label.model - 1] = '\0';
    film_course *course = &self->label.course;
    course->seconds += earlier.course.seconds;
    course->skipped_paths += earlier.course.skipped_paths;
    course->end_sample = course->end_sample ? course->end_sample : earlier.course.end_sample;
    if (course->round_start <= earlier.course.round_start) {
        course->round_start = earlier.course.round_start;
    } else if (self->noise) {
        memcpy(self->noise, parts[PART_NOISE].data, parts[PART_NOISE].size);
    }
}

typedef struct {
    film_pixel *total;
    const film_pixel *added;
    size_t width;
} row_addition;

static void add_row(void *context, size_t row) {
    const row_addition *rows = context;
    for (size_t i = row * rows->width; i < (row + 1) * rows->width; i++) {
        film_pixel_add(&rows->total[i], rows->added[i]);
    }
}

static void add_pixels(film *self, const byte_span parts[PART_COUNT]) {
    row_addition next = {.added = (const film_pixel *)parts[PART_PIXELS].data, .width = self->label.width};
    span_list rows = rows_in(parts);
    for (const step_span *run = rows.items; run < rows.items + rows.count; run++) {
        size_t count = run->end - run->begin;
        next.total = self->pixels + run->begin * next.width;
        parallel_for(count, count * next.width <= PIXELS_FOR_A_THREAD ? 1 : 0, add_row, &next);
        next.added += count * next.width;
    }
}

static bool make_room_for_pixels(film *self, const held_film *added, kiln_error *error) {
    bool can_hold = added->file.size <= self->bytes_to_hold && !added->parts[PART_NOISE].size;
    if (self->pixels || !takes_pixels(self) || can_hold) {
        return true;
    }
    if (!film_allocate(self, error)) {
        return false;
    }
    while (self->held) {
        add_pixels(self, self->held->parts);
        drop_held(self);
    }
    return true;
}

bool film_add_file(film *self, const char *path, kiln_error *error) {
    held_film *added = calloc(1, sizeof *added);
    if (!added) {
        return error_no_memory(error);
    }
    const byte_span *parts = added->parts;
    bool ok = sections_peek(path, FILM_FORMAT, &added->file, added->parts, PART_COUNT, error) &&
              (!takes_pixels(self) || seal_check(added->file, error)) && (belongs(self, parts) || refuse(error)) &&
              make_room_for_pixels(self, added, error) && make_room_for_noise(self, parts[PART_NOISE], error) &&
              add_steps(&self->steps, parts[PART_STEPS], error);
    if (ok) {
        add_label(self, parts);
    }
    if (ok && self->pixels) {
        add_pixels(self, parts);
    }
    added->next = self->held;
    self->held = added;
    if (ok && !self->pixels && self->bytes_to_hold) {
        self->bytes_to_hold -= added->file.size;
    } else {
        drop_held(self);
    }
    return ok;
}

/* NULL if the file lacks it. */
static const film_pixel *held_row(const held_film *held, size_t row, size_t width) {
    const film_pixel *next = (const film_pixel *)held->parts[PART_PIXELS].data;
    span_list rows = rows_in(held->parts);
    for (const step_span *run = rows.items; run < rows.items + rows.count; run++) {
        if (row >= run->begin && row < run->end) {
            return next + (row - run->begin) * width;
        }
        next += (run->end - run->begin) * width;
    }
    return NULL;
}

static const film_pixel *sum_held(const film *self, size_t row, size_t first, size_t count, film_pixel *sums) {
    memset(sums, 0, count * sizeof *sums);
    for (const held_film *held = self->held; held; held = held->next) {
        const film_pixel *added = held_row(held, row, self->label.width);
        if (added) {
            add_row(&(row_addition){sums, added + first, count}, 0);
        }
    }
    return sums;
}

typedef struct {
    const film *source;
    uint32_t channels;
    float *out;
} resolution;

static void resolve_row(void *context, size_t row) {
    const resolution *job = context;
    const film *source = job->source;
    size_t width = source->label.width;
    film_pixel sums[PIXELS_IN_A_RUN];
    for (size_t first = 0; first < width; first += PIXELS_IN_A_RUN) {
        size_t count = lesser(width - first, PIXELS_IN_A_RUN), at = row * width + first;
        const film_pixel *run = source->pixels ? source->pixels + at : sum_held(source, row, first, count, sums);
        for (size_t i = 0; i < count; i++) {
            film_pixel_resolve(run[i], source->label.unit, job->channels, &job->out[(at + i) * job->channels]);
        }
    }
}

float *film_resolve(const film *self, uint32_t channels, kiln_error *error) {
    resolution job = {self, channels, allocate_pixels(pixel_count(self), channels * sizeof(float))};
    if (!job.out) {
        error_no_memory(error);
        return NULL;
    }
    parallel_for(self->label.height, pixel_count(self) <= PIXELS_FOR_A_THREAD ? 1 : 0, resolve_row, &job);
    return job.out;
}
