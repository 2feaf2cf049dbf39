/* Packs rows of samples as a PNG. */
#pragma once

#include "core/film/sink.h"

typedef struct {
    uint32_t width, height;
    uint32_t channels; /* 1, 3 or 4. */
    uint32_t bits;     /* 8, or 16 with the high byte first. */
    bool is_srgb;      /* Otherwise its samples are plain numbers. */
    /* Writes one row's samples. Several threads call it at once. */
    void (*fill_row)(const void *context, size_t row, uint8_t *out);
    const void *context;
} png_source;

/* `threads` is as parallel_for takes it, and does not change the file. */
bool png_encode(const png_source *source, unsigned threads, const byte_sink *out, kiln_error *error);

static inline void png_put_16(uint8_t *out, size_t index, uint16_t sample) {
    out[2 * index] = (uint8_t)(sample >> 8);
    out[2 * index + 1] = (uint8_t)sample;
}
