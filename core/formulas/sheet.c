/* A file is sealed, and is a header, its spans, and the values of each span in turn. */
#include "core/formulas/sheet.h"

#include "core/base/seal.h"

#include <stdlib.h>
#include <string.h>

#define SHEET_FORMAT (UINT64_C(2) << 32 | 0x48534b52) /* "RKSH" */

typedef struct {
    uint64_t format;
    sheet_label label;
    uint64_t span_count;
} sheet_header;

static bool mark(sheet *self, step_span steps, kiln_error *error) {
    self->has = self->has ? self->has : calloc(self->label.step_count, sizeof *self->has);
    if (!self->has) {
        return error_no_memory(error);
    }
    memset(self->has + steps.begin, true, steps.end - steps.begin);
    return true;
}

void *sheet_claim(sheet *self, step_span steps, size_t step_bytes, kiln_error *error) {
    if (!step_bytes || (self->label.step_bytes && self->label.step_bytes != step_bytes)) {
        error_set(error, ERROR_INVALID, "the job's stored rows are of another shape; submit it again");
        return NULL;
    }
    self->label.step_bytes = step_bytes;
    self->values = self->values ? self->values : calloc(self->label.step_count, step_bytes);
    if (!self->values) {
        error_no_memory(error);
        return NULL;
    }
    return mark(self, steps, error) ? self->values + steps.begin * step_bytes : NULL;
}

uint64_t sheet_count_steps(const sheet *self) {
    uint64_t count = 0;
    for (uint64_t step = 0; self->has && step < self->label.step_count; step++) {
        count += self->has[step];
    }
    return count;
}

bool sheet_list_steps(const sheet *self, span_list *out, kiln_error *error) {
    for (uint64_t step = 0; self->has && step < self->label.step_count; step++) {
        if (self->has[step] && !span_list_add(out, (step_span){step, step + 1}, error)) {
            return false;
        }
    }
    return true;
}

void sheet_free(sheet *self) {
    free(self->has);
    free(self->values);
    self->has = NULL;
    self->values = NULL;
}

bool sheet_write(const sheet *self, const span_list *steps, const char *path, bool durable, kiln_error *error) {
    const sheet_header header = {SHEET_FORMAT, self->label, steps->count};
    size_t step_bytes = self->label.step_bytes;
    file_draft draft = {.fd = -1};
    sealer out = {.draft = &draft};
    bool ok = file_draft_open(&draft, path, error) && seal_write(&out, &header, sizeof header, error) &&
              seal_write(&out, steps->items, steps->count * sizeof *steps->items, error);
    for (const step_span *span = steps->items; ok && span < steps->items + steps->count; span++) {
        ok = seal_write(&out, self->values + span->begin * step_bytes, (span->end - span->begin) * step_bytes, error);
    }
    ok = ok && seal_finish(&out, error) && file_draft_commit(&draft, path, durable, error);
    file_draft_discard(&draft);
    return ok;
}

static bool belongs(const sheet *self, byte_span file) {
    const sheet_header *header = (const sheet_header *)file.data;
    if (file.size < sizeof *header || header->format != SHEET_FORMAT ||
        (self->label.step_count && header->label.step_count != self->label.step_count) || !header->label.step_count ||
        header->label.step_bytes > file.size ||
        (self->label.step_bytes && header->label.step_bytes != self->label.step_bytes) ||
        header->span_count > (file.size - sizeof *header) / sizeof(step_span)) {
        return false;
    }
    const step_span *spans = (const step_span *)(header + 1);
    uint64_t size = sizeof *header;
    for (size_t i = 0; i < header->span_count && size <= file.size; i++) {
        if (spans[i].begin >= spans[i].end || spans[i].end > header->label.step_count) {
            return false;
        }
        size += sizeof *spans + (spans[i].end - spans[i].begin) * header->label.step_bytes;
    }
    return size + SEAL_BYTES == file.size;
}

static bool add_spans(sheet *self, const sheet_header *header, bool with_values, kiln_error *error) {
    const step_span *spans = (const step_span *)(header + 1);
    const uint8_t *values = (const uint8_t *)(spans + header->span_count);
    self->label = header->label;
    self->label.model[sizeof self->label.model - 1] = '\0';
    for (size_t i = 0; i < header->span_count; i++) {
        size_t size = (spans[i].end - spans[i].begin) * self->label.step_bytes;
        void *place = with_values ? sheet_claim(self, spans[i], self->label.step_bytes, error) : NULL;
        if (with_values ? !place : !mark(self, spans[i], error)) {
            return false;
        }
        if (place) {
            memcpy(place, values, size);
        }
        values += size;
    }
    return true;
}

bool sheet_add_file(sheet *self, const char *path, bool with_values, kiln_error *error) {
    byte_span file = {0};
    bool ok = file_map(path, &file, error) && (!with_values || seal_check(file, error)) &&
              (belongs(self, file) ? add_spans(self, (const sheet_header *)file.data, with_values, error)
                                   : error_set(error, ERROR_NOT_FOUND, "a stored part of the job is damaged"));
    file_unmap(&file);
    return ok;
}
