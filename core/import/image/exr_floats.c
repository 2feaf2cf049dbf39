/* The first part of an OpenEXR file, at its finest level, through OpenEXRCore. */
#include "core/import/image/formats.h"

#if __has_include(<openexr.h>)
#include "core/base/parallel.h"

#include <openexr.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPARE_PLANE = 4
};

typedef struct {
    exr_context_t context;
    exr_attr_box2i_t window;
    bool is_tiled;
    int32_t chunk_width, chunk_height;
    size_t chunks_across;
    int channels[4]; /* The file's for red to alpha, or -1. A grey image has only the first. */
    size_t width, height;
    float *pixels;
    atomic_int failure;
} exr_reader;

static int64_t read_bytes(exr_const_context_t context, void *user, void *out, uint64_t size, uint64_t offset,
                          exr_stream_error_func_ptr_t report) {
    (void)context;
    (void)report;
    const byte_span *file = user;
    if (offset >= file->size) {
        return 0;
    }
    size = size < file->size - offset ? size : file->size - offset;
    memcpy(out, file->data + offset, size);
    return (int64_t)size;
}

static int64_t file_size(exr_const_context_t context, void *user) {
    (void)context;
    return (int64_t)((const byte_span *)user)->size;
}

static void keep_quiet(exr_const_context_t context, exr_result_t code, const char *message) {
    (void)context;
    (void)code;
    (void)message;
}

/* Prefers a plain name, and then the first layer with one, as in "ViewLayer.Combined.R". */
static int find_channel(const exr_attr_chlist_t *list, const char *wanted) {
    int found = -1;
    for (int i = list->num_channels; i-- > 0;) {
        const char *dot = strrchr(list->entries[i].name.str, '.');
        if (strcmp(dot ? dot + 1 : list->entries[i].name.str, wanted) == 0) {
            found = i;
            if (!dot || strstr(list->entries[i].name.str, ".Combined.")) {
                break;
            }
        }
    }
    return found;
}

/* Returns whether this library can read the file. */
static bool read_layout(exr_reader *reader) {
    const exr_attr_chlist_t *list = NULL;
    exr_compression_t compression = EXR_COMPRESSION_NONE;
    exr_storage_t storage = EXR_STORAGE_SCANLINE;
    if (exr_get_channels(reader->context, 0, &list) || exr_get_compression(reader->context, 0, &compression) ||
        exr_get_storage(reader->context, 0, &storage) || exr_get_data_window(reader->context, 0, &reader->window) ||
        storage > EXR_STORAGE_TILED || (compression >= EXR_COMPRESSION_B44 && compression <= EXR_COMPRESSION_DWAB)) {
        return false;
    }
    for (int i = 0; i < list->num_channels; i++) {
        if (list->entries[i].x_sampling != 1 || list->entries[i].y_sampling != 1) {
            return false;
        }
    }
    for (int i = 0; i < 4; i++) {
        reader->channels[i] = find_channel(list, (const char *[]){"R", "G", "B", "A"}[i]);
    }
    if (reader->channels[0] < 0 && reader->channels[1] < 0 && reader->channels[2] < 0) {
        reader->channels[0] = list->num_channels == 1 ? 0 : find_channel(list, "Y");
    }
    reader->width = (size_t)((int64_t)reader->window.max.x - reader->window.min.x + 1);
    reader->height = (size_t)((int64_t)reader->window.max.y - reader->window.min.y + 1);
    reader->is_tiled = storage == EXR_STORAGE_TILED;
    reader->chunk_width = (int32_t)reader->width;
    exr_result_t result =
        reader->is_tiled ? exr_get_tile_sizes(reader->context, 0, 0, 0, &reader->chunk_width, &reader->chunk_height)
                         : exr_get_scanlines_per_chunk(reader->context, 0, &reader->chunk_height);
    return !result && reader->channels[0] >= 0 && reader->chunk_width > 0 && reader->chunk_height > 0;
}

static void interleave(const exr_reader *reader, const float *planes, size_t width, size_t height, float *corner) {
    bool is_grey = reader->channels[1] < 0 && reader->channels[2] < 0;
    for (size_t y = 0; y < height; y++) {
        for (size_t x = 0; x < width; x++) {
            float *pixel = &corner[4 * (y * reader->width + x)];
            for (size_t i = 0; i < 4; i++) {
                pixel[i] = planes[((is_grey && i < 3 ? 0 : i) * height + y) * width + x];
            }
            pixel[3] = reader->channels[3] < 0 ? 1 : pixel[3];
        }
    }
}

/* Or -1 if it is not decoded. Version 3.1 writes all of up to four channels, wanted or not, so those get a spare. */
static int plane_of(const exr_reader *reader, int channel, int channel_count) {
    for (int i = 0; i < 4; i++) {
        if (reader->channels[i] == channel) {
            return i;
        }
    }
    return channel_count <= 4 ? SPARE_PLANE : -1;
}

/* Each channel goes to a plane of its own, since version 3.1 writes interleaved ones in the wrong order. */
static exr_result_t run_decoder(const exr_reader *reader, size_t x, size_t y, exr_decode_pipeline_t *decoder) {
    size_t width = (size_t)decoder->chunk.width;
    size_t height = (size_t)decoder->chunk.height;
    if (width > reader->width - x || height > reader->height - y) {
        return EXR_ERR_CORRUPT_CHUNK;
    }
    float *planes = calloc(width * height, (SPARE_PLANE + 1) * sizeof *planes);
    if (!planes) {
        return EXR_ERR_OUT_OF_MEMORY;
    }
    for (int i = 0; i < decoder->channel_count; i++) {
        int plane = plane_of(reader, i, decoder->channel_count);
        if (plane >= 0) {
            exr_coding_channel_info_t *channel = &decoder->channels[i];
            channel->decode_to_ptr = (uint8_t *)&planes[(size_t)plane * width * height];
            channel->user_data_type = EXR_PIXEL_FLOAT;
            channel->user_bytes_per_element = sizeof(float);
            channel->user_pixel_stride = sizeof(float);
            channel->user_line_stride = (int32_t)(width * sizeof(float));
        }
    }
    exr_result_t result = exr_decoding_choose_default_routines(reader->context, 0, decoder);
    result = result ? result : exr_decoding_run(reader->context, 0, decoder);
    if (!result) {
        interleave(reader, planes, width, height, &reader->pixels[4 * (y * reader->width + x)]);
    }
    free(planes);
    return result;
}

static void read_chunk(void *context, size_t index) {
    exr_reader *reader = context;
    int column = (int)(index % reader->chunks_across);
    int row = (int)(index / reader->chunks_across);
    int y = row * reader->chunk_height;
    if (atomic_load(&reader->failure)) {
        return;
    }
    exr_chunk_info_t chunk;
    exr_decode_pipeline_t decoder = {0};
    exr_result_t result = reader->is_tiled
                              ? exr_read_tile_chunk_info(reader->context, 0, column, row, 0, 0, &chunk)
                              : exr_read_scanline_chunk_info(reader->context, 0, reader->window.min.y + y, &chunk);
    result = result ? result : exr_decoding_initialize(reader->context, 0, &chunk, &decoder);
    result = result ? result : run_decoder(reader, (size_t)column * (size_t)reader->chunk_width, (size_t)y, &decoder);
    exr_decoding_destroy(reader->context, &decoder);
    if (result) {
        atomic_store(&reader->failure, result);
    }
}

static bool read_pixels(exr_reader *reader, arena *memory, image_data *out, kiln_error *error) {
    if (!image_check_size(reader->width, reader->height, error)) {
        return false;
    }
    reader->pixels = image_allocate((uint32_t)reader->width, (uint32_t)reader->height, true, memory, out, error);
    if (!reader->pixels) {
        return false;
    }
    reader->chunks_across = (reader->width - 1) / (size_t)reader->chunk_width + 1;
    parallel_for(reader->chunks_across * ((reader->height - 1) / (size_t)reader->chunk_height + 1), 0, read_chunk,
                 reader);
    if (reader->failure == EXR_ERR_OUT_OF_MEMORY) {
        return error_no_memory(error);
    }
    return !reader->failure || image_refuse_damaged("OpenEXR", "it is damaged or cut off", error);
}

bool image_read_exr_floats(byte_span file, arena *memory, image_data *out, float **pixels, kiln_error *error) {
    exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
    settings.user_data = &file;
    settings.read_fn = read_bytes;
    settings.size_fn = file_size;
    settings.error_handler_fn = keep_quiet;
    exr_reader reader = {0};
    if (exr_start_read(&reader.context, "image", &settings)) {
        return image_refuse_damaged("OpenEXR", "its header is damaged or cut off", error);
    }
    bool ok = !read_layout(&reader) || read_pixels(&reader, memory, out, error);
    exr_finish(&reader.context);
    *pixels = reader.pixels;
    return ok;
}

#else

bool image_read_exr_floats(byte_span file, arena *memory, image_data *out, float **pixels, kiln_error *error) {
    (void)file;
    (void)memory;
    (void)out;
    (void)error;
    *pixels = NULL;
    return true;
}

#endif
