#include "core/base/limits.h"
#include "core/import/image/formats.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

/* Its codes are numbered by the version that jpeglib.h defines. */
#include <jerror.h>

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr handlers;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    kiln_error *error;
} jpeg_reader;

static void on_error(j_common_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    if (jpeg->err->msg_code == JWRN_JPEG_EOF) {
        image_refuse_cut_off(reader->error);
    } else if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) {
        error_no_memory(reader->error);
    } else {
        char reason[JMSG_LENGTH_MAX];
        jpeg->err->format_message(jpeg, reason);
        image_refuse_damaged("JPEG", reason, reader->error);
    }
    longjmp(reader->escape, 1);
}

/* The library only warns of missing data, and paints it grey. Its other warnings are of quirks that cameras have. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
        code != JWRN_NOT_SEQUENTIAL) {
        on_error(jpeg);
    }
}

/* A scan of a few bytes can cost a pass over the whole image. */
static void limit_scans(j_common_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    if (reader->jpeg.input_scan_number > LIMIT_JPEG_SCANS) {
        error_set(reader->error, ERROR_TOO_LARGE, "the JPEG file has more than %d scans; save it as a baseline JPEG",
                  LIMIT_JPEG_SCANS);
        longjmp(reader->escape, 1);
    }
}

/* Adobe's files store the light that each ink leaves, and others the ink. */
static void inks_to_rgba(uint8_t *row, size_t width, bool adobe) {
    unsigned flip = adobe ? 0 : UINT8_MAX;
    for (uint8_t *pixel = row; pixel < row + 4 * width; pixel += 4) {
        for (int i = 0; i < 3; i++) {
            pixel[i] = (uint8_t)(((pixel[i] ^ flip) * (pixel[3] ^ flip) + UINT8_MAX / 2) / UINT8_MAX);
        }
        pixel[3] = UINT8_MAX;
    }
}

/* With Huffman codes, each block of 64 pixels takes at least a bit. */
static bool check_claim(const struct jpeg_decompress_struct *jpeg, byte_span file, kiln_error *error) {
    return image_check_size(jpeg->image_width, jpeg->image_height, error) &&
           (jpeg->arith_code || (uint64_t)jpeg->image_width * jpeg->image_height / 64 <= 8 * file.size ||
            image_refuse_cut_off(error));
}

static bool decode(jpeg_reader *reader, byte_span file, arena *memory, image_data *out) {
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, file.data, file.size);
    jpeg_read_header(jpeg, TRUE);
    if (!check_claim(jpeg, file, reader->error)) {
        return false;
    }
    uint8_t *pixels = image_allocate(jpeg->image_width, jpeg->image_height, false, memory, out, reader->error);
    if (!pixels) {
        return false;
    }
    out->is_grey = jpeg->jpeg_color_space == JCS_GRAYSCALE;
    bool inked = jpeg->out_color_space == JCS_CMYK;
    jpeg->out_color_space = inked ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *row = pixels + 4 * (size_t)jpeg->output_scanline * out->width;
        jpeg_read_scanlines(jpeg, &row, 1);
        if (inked) {
            inks_to_rgba(row, out->width, jpeg->saw_Adobe_marker);
        }
    }
    return jpeg_finish_decompress(jpeg);
}

static bool try_decode(jpeg_reader *reader, byte_span file, arena *memory, image_data *out) {
    if (setjmp(reader->escape)) {
        return false;
    }
    return decode(reader, file, memory, out);
}

bool image_read_jpeg(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    jpeg_reader reader = {.progress.progress_monitor = limit_scans, .error = error};
    reader.jpeg.client_data = &reader;
    reader.jpeg.err = jpeg_std_error(&reader.handlers);
    reader.handlers.error_exit = on_error;
    reader.handlers.emit_message = on_message;
    bool ok = try_decode(&reader, file, memory, out);
    jpeg_destroy_decompress(&reader.jpeg);
    return ok;
}
