/* The rows of a colour picture's PNG. */
#include "core/film/picture.h"
#include "core/film/png.h"
#include "core/film/row_gate.h"
#include "core/film/tonemap.h"

enum {
    RUN_PIXELS = 256
};

typedef struct {
    const picture *image;
    size_t sample_bytes;
    tonemapper mapper;
    row_gate *gate; /* These two are for a picture that is being filled in. */
    const byte_sink *out;
} color_rows;

static void map_pixels(const color_rows *rows, const float *pixels, size_t count, uint8_t *out) {
    (rows->sample_bytes == 1 ? tonemap_pixels : tonemap_pixels_16)(&rows->mapper, pixels, count, out);
}

static void fill_row(const void *context, size_t row, uint8_t *out) {
    const color_rows *rows = context;
    const picture *image = rows->image;
    map_pixels(rows, (const float *)image->pixels + row * image->width * image->channels, image->width, out);
}

/* For grey or doubles, which become the floats that the tone mapper takes. */
static void fill_converted_run(const color_rows *rows, size_t first, size_t count, uint8_t *out) {
    const picture *image = rows->image;
    bool is_grey = image->channels == 1;
    float pixels[4 * RUN_PIXELS];
    uint8_t colors[3 * sizeof(uint16_t) * RUN_PIXELS];
    for (size_t i = 0; i < count * rows->mapper.channels_in; i++) {
        pixels[i] = (float)picture_value(image, first * image->channels + (is_grey ? i / 3 : i));
    }
    map_pixels(rows, pixels, count, is_grey ? colors : out);
    for (size_t i = 0; is_grey && i < count; i++) {
        out[i * rows->sample_bytes] = colors[3 * i * rows->sample_bytes];
        out[(i + 1) * rows->sample_bytes - 1] = colors[(3 * i + 1) * rows->sample_bytes - 1];
    }
}

static uint32_t channels_in_file(const color_rows *rows) {
    return rows->image->channels == 1 ? 1 : rows->mapper.channels_out;
}

static void fill_converted_row(const void *context, size_t row, uint8_t *out) {
    const color_rows *rows = context;
    size_t width = rows->image->width;
    for (size_t done = 0; done < width; done += RUN_PIXELS) {
        fill_converted_run(rows, row * width + done, width - done < RUN_PIXELS ? width - done : RUN_PIXELS,
                           out + done * channels_in_file(rows) * rows->sample_bytes);
    }
}

bool picture_encode_png(const picture *image, const render_settings *render, uint32_t bits, unsigned threads,
                        const byte_sink *out, kiln_error *error) {
    color_rows rows = {.image = image, .sample_bytes = bits / 8};
    tonemap_init(&rows.mapper, render, image->channels == 1 ? 3 : image->channels);
    bool is_plain = image->type == PIXEL_FLOAT32 && image->channels > 1;
    png_source source = {image->width, image->height, channels_in_file(&rows),
                         bits,         true,          is_plain ? fill_row : fill_converted_row,
                         &rows};
    return png_encode(&source, threads, out, error);
}

static void fill_awaited_row(const void *context, size_t row, uint8_t *out) {
    const color_rows *rows = context;
    if (row_gate_await(rows->gate, (uint32_t)row + 1)) {
        fill_row(context, row, out);
    }
}

static bool write_unless_abandoned(void *context, const void *data, size_t size, kiln_error *error) {
    const color_rows *rows = context;
    return rows->gate->is_abandoned ? error_set(error, ERROR_CONFLICT, "the picture was abandoned")
                                    : sink_write(rows->out, data, size, error);
}

bool picture_follow_with_png(const picture *image, row_gate *gate, const render_settings *render, const byte_sink *out,
                             kiln_error *error) {
    color_rows rows = {.image = image, .sample_bytes = 1, .gate = gate, .out = out};
    tonemap_init(&rows.mapper, render, image->channels);
    png_source source = {image->width, image->height, channels_in_file(&rows), 8, true, fill_awaited_row, &rows};
    return png_encode(&source, 0, &(byte_sink){write_unless_abandoned, &rows}, error);
}
