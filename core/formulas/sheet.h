/* The values that an expression job has worked out so far: some rows of its picture, or some of its scores. A step is
 * one row or one score, and is either there or not, so sheets of one job join in any order. */
#pragma once

#include "core/base/file.h"
#include "core/film/spans.h"

typedef struct {
    uint64_t step_count;
    uint64_t step_bytes; /* 0 until the first values come. */
    char model[128];     /* Of the device that gave them. */
} sheet_label;

/* Start from {0} with a count of steps, or with none to take that of the first file. */
typedef struct {
    sheet_label label;
    bool *has;       /* For each step. NULL while it has none, as is the next. */
    uint8_t *values; /* With room for every step, and 0 for those that it lacks. */
} sheet;

/* Marks the steps as there, and returns their place for the caller to fill. */
void *sheet_claim(sheet *self, step_span steps, size_t step_bytes, kiln_error *error);
uint64_t sheet_count_steps(const sheet *self);
/* Appends the steps that it has. */
bool sheet_list_steps(const sheet *self, span_list *out, kiln_error *error);
void sheet_free(sheet *self);

/* Writes these of its steps. */
bool sheet_write(const sheet *self, const span_list *steps, const char *path, bool durable, kiln_error *error);
/* Adds a file's steps, and with `with_values` its values. One that is damaged or of another job is ERROR_NOT_FOUND.
 * Damage to its values shows only when they are added. */
bool sheet_add_file(sheet *self, const char *path, bool with_values, kiln_error *error);
