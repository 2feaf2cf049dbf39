#include "core/drake/drake.h"
#include "core/film/png.h"

#include <string.h>

typedef struct {
    const picture *pass;
    byte_span labels; /* Red, green and blue for each object. */
    const drake_request *request;
} answer;

/* 0 if it is too near, and infinite if it is too far. */
static float sensed_depth(const answer *self, size_t pixel) {
    float metres = ((const float *)self->pass->pixels)[pixel];
    if (metres < (float)self->request->min_depth) {
        return 0;
    }
    return metres <= (float)self->request->max_depth ? metres : INFINITY;
}

static void fill_millimetres(const void *context, size_t row, uint8_t *out) {
    const answer *self = context;
    for (size_t x = 0; x < self->pass->width; x++) {
        float millimetres = 1000 * sensed_depth(self, row * self->pass->width + x);
        png_put_16(out, x, millimetres < UINT16_MAX ? (uint16_t)lrintf(millimetres) : UINT16_MAX);
    }
}

static void fill_labels(const void *context, size_t row, uint8_t *out) {
    static const uint8_t WHITE[3] = {255, 255, 255};
    const answer *self = context;
    const int32_t *ids = (const int32_t *)self->pass->pixels + row * self->pass->width;
    for (size_t x = 0; x < self->pass->width; x++) {
        size_t object = (size_t)ids[x] - 1;
        memcpy(out + 3 * x, object < self->labels.size / 3 ? self->labels.data + 3 * object : WHITE, 3);
    }
}

/* A header and the plain floats, in this machine's byte order. */
static bool write_tiff(const answer *self, const byte_sink *out, kiln_error *error) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the header says so");
    enum {
        SHORT = 3,
        LONG = 4,
        TAG_COUNT = 9,
        HEADER_BYTES = 124,
    };
    const picture *pass = self->pass;
    const struct __attribute__((packed)) {
        char mark[4];
        uint32_t directory;
        uint16_t count;
        struct {
            uint16_t tag, type;
            uint32_t count, value;
        } tags[TAG_COUNT];
        uint32_t next_directory;
        uint16_t padding;
    } header = {"II*", 8, TAG_COUNT,
                .tags = {
                    {256, LONG, 1, pass->width},
                    {257, LONG, 1, pass->height},
                    {258, SHORT, 1, 32},                           /* Bits for each sample. */
                    {259, SHORT, 1, 1},                            /* Not compressed. */
                    {262, SHORT, 1, 1},                            /* Grey. */
                    {273, LONG, 1, HEADER_BYTES},                  /* Where the one strip starts, */
                    {278, LONG, 1, pass->height},                  /* its rows */
                    {279, LONG, 1, (uint32_t)picture_bytes(pass)}, /* and its bytes. */
                    {339, SHORT, 1, 3},                            /* Floating point. */
                }};
    _Static_assert(sizeof header == HEADER_BYTES, "the strip follows the header");
    sink_stream stream;
    if (!sink_stream_open(&stream, out, error)) {
        return false;
    }
    (void)fwrite(&header, sizeof header, 1, stream.file);
    for (size_t pixel = 0; pixel < (size_t)pass->width * pass->height; pixel++) {
        (void)fwrite_unlocked(&(float){sensed_depth(self, pixel)}, sizeof(float), 1, stream.file);
    }
    return sink_stream_close(&stream);
}

bool drake_answer(const picture *pass, byte_span labels, const drake_request *request, const byte_sink *out,
                  kiln_error *error) {
    const answer self = {pass, labels, request};
    if (drake_needs_tiff(request)) {
        return write_tiff(&self, out, error);
    }
    bool is_depth = request->image_type == DRAKE_DEPTH;
    const png_source source = {.width = pass->width,
                               .height = pass->height,
                               .channels = is_depth ? 1 : 3,
                               .bits = is_depth ? 16 : 8,
                               .fill_row = is_depth ? fill_millimetres : fill_labels,
                               .context = &self};
    return png_encode(&source, 0, out, error);
}
