/* stb_image decodes the pixels, but it never returns from a file that is cut off, and it takes only one spelling of the
 * header. So the header is read and the rows are measured here, and stb_image gets each whole row as a file of its own.
 * That also lets rows be decoded in parallel, with no second copy of the image. */
#include "core/base/parallel.h"
#include "core/import/image/formats.h"
#include "core/import/signature.h"

#include <stb_image.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 128,
    SHORTEST_PACKED_ROW = 8,
    LONGEST_PACKED_ROW = 0x7fff,
    RUN_FLAG = 128,
};

typedef struct {
    uint64_t width, height;
    bool bottom_up;
    byte_span *rows;
    float *pixels;
    atomic_bool short_of_memory;
} radiance_file;

static bool take(byte_span *rest, size_t size) {
    if (size > rest->size) {
        return false;
    }
    *rest = (byte_span){rest->data + size, rest->size - size};
    return true;
}

/* Keeps the start of a long line. Returns false at the end of the file. */
static bool take_line(byte_span *rest, char line[LINE_BYTES]) {
    const uint8_t *end = memchr(rest->data, '\n', rest->size);
    if (!end) {
        return false;
    }
    size_t length = (size_t)(end - rest->data);
    (void)snprintf(line, LINE_BYTES, "%.*s", (int)(length < LINE_BYTES ? length : LINE_BYTES - 1), rest->data);
    line[strcspn(line, "\r")] = '\0';
    return take(rest, length + 1);
}

static bool read_size(char *line, radiance_file *image, kiln_error *error) {
    image->bottom_up = strncmp(line, "+Y ", 3) == 0;
    if (image->bottom_up || strncmp(line, "-Y ", 3) == 0) {
        image->height = strtoull(line + 3, &line, 10);
        line += strspn(line, " ");
        if (strncmp(line, "+X ", 3) == 0) {
            image->width = strtoull(line + 3, NULL, 10);
            return image_check_size(image->width, image->height, error);
        }
    }
    return image_refuse_damaged("Radiance", "its size is not given as -Y height +X width", error);
}

static bool read_header(byte_span *rest, radiance_file *image, kiln_error *error) {
    char line[LINE_BYTES];
    while (take_line(rest, line) && line[0]) {
        if (strncmp(line, "FORMAT=", strlen("FORMAT=")) == 0 && !strstr(line, "32-bit_rle_rgbe")) {
            return image_refuse_damaged("Radiance", "its pixels are not RGBE", error);
        }
    }
    return take_line(rest, line) ? read_size(line, image, error) : image_refuse_cut_off(error);
}

static bool skip_packed_channel(byte_span *rest, size_t width, kiln_error *error) {
    while (width > 0) {
        size_t code = rest->size ? rest->data[0] : 0;
        size_t count = code > RUN_FLAG ? code - RUN_FLAG : code;
        if (!take(rest, code > RUN_FLAG ? 2 : 1 + count)) {
            return image_refuse_cut_off(error);
        }
        if (count == 0 || count > width) {
            return image_refuse_damaged("Radiance", "a run does not fit its row", error);
        }
        width -= count;
    }
    return true;
}

static bool skip_row(byte_span *rest, size_t width, kiln_error *error) {
    const uint8_t *start = rest->data;
    bool packed = width >= SHORTEST_PACKED_ROW && width <= LONGEST_PACKED_ROW && rest->size >= 4 && start[0] == 2 &&
                  start[1] == 2 && start[2] <= LONGEST_PACKED_ROW >> 8;
    if (!take(rest, packed ? 4 : 4 * width)) {
        return image_refuse_cut_off(error);
    }
    if (packed && (size_t)(start[2] << 8 | start[3]) != width) {
        return image_refuse_damaged("Radiance", "a row has the wrong length", error);
    }
    for (int channel = 0; packed && channel < 4; channel++) {
        if (!skip_packed_channel(rest, width, error)) {
            return false;
        }
    }
    return true;
}

static bool find_rows(byte_span rest, radiance_file *image, kiln_error *error) {
    for (size_t i = 0; i < image->height; i++) {
        const uint8_t *start = rest.data;
        if (!skip_row(&rest, image->width, error)) {
            return false;
        }
        image->rows[image->bottom_up ? image->height - 1 - i : i] = (byte_span){start, (size_t)(rest.data - start)};
    }
    return true;
}

static void decode_row(void *context, size_t y) {
    radiance_file *image = context;
    byte_span row = image->rows[y];
    float *decoded = NULL;
    char *file = malloc(LINE_BYTES + row.size);
    if (file) {
        int width = (int)image->width;
        int height = 1;
        int header = snprintf(file, LINE_BYTES, "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X %d\n", width);
        memcpy(file + header, row.data, row.size);
        decoded = stbi_loadf_from_memory((const uint8_t *)file, header + (int)row.size, &width, &height, NULL, 4);
    }
    if (decoded) {
        memcpy(&image->pixels[4 * y * image->width], decoded, 4 * image->width * sizeof *decoded);
    } else {
        image->short_of_memory = true;
    }
    stbi_image_free(decoded);
    free(file);
}

bool image_read_radiance(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    radiance_file image = {0};
    byte_span rest = signature_skip_mark(file);
    if (!read_header(&rest, &image, error)) {
        return false;
    }
    arena scratch = {0};
    image.rows = arena_alloc(&scratch, image.height, sizeof *image.rows);
    if (!image.rows) {
        return error_no_memory(error);
    }
    if (find_rows(rest, &image, error)) {
        image.pixels = image_allocate((uint32_t)image.width, (uint32_t)image.height, true, memory, out, error);
    }
    if (image.pixels) {
        parallel_for(image.height, 0, decode_row, &image);
    }
    arena_free(&scratch);
    return image.pixels && (!image.short_of_memory || error_no_memory(error));
}
