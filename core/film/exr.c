/* One part of scan lines, in blocks of 16 under ZIP compression. The file is laid out here so that ISA-L can deflate
 * the blocks: OpenEXR 3.1's own writer uses zlib, and takes ten times the processor time for a file 2% smaller. */
#include "core/film/exr.h"

#include "core/base/parallel.h"

#include <isa-l/igzip_lib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAGIC = 20000630,
    VERSION = 2,
    TYPE_UINT = 0,
    TYPE_FLOAT = 2,
    COMPRESSION_ZIP = 3,
    BLOCK_ROWS = 16,
    SAMPLE_BYTES = 4,
};

/* As the file has it. */
typedef struct {
    uint32_t first_row, size;
    uint8_t bytes[];
} block;

typedef struct {
    const exr_channel *channels;
    size_t channel_count;
    uint32_t width, height;
    size_t block_count;
    block **blocks; /* NULL where memory was short. */
} exr_writer;

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    uint8_t differences[];
} workspace;

static void copy_row(const exr_channel *channel, size_t row, uint8_t *out) {
    const picture *image = channel->image;
    for (size_t x = 0; x < image->width; x++) {
        size_t index = (row * image->width + x) * image->channels + channel->index;
        float value = (float)picture_value(image, index);
        memcpy(out + x * SAMPLE_BYTES,
               image->type == PIXEL_INT32 ? (const void *)((const int32_t *)image->pixels + index) : &value,
               SAMPLE_BYTES);
    }
}

static void copy_rows(const exr_writer *writer, size_t first_row, size_t row_count, uint8_t *out) {
    for (size_t i = 0; i < row_count * writer->channel_count; i++) {
        copy_row(&writer->channels[i % writer->channel_count], first_row + i / writer->channel_count,
                 out + i * writer->width * SAMPLE_BYTES);
    }
}

/* The even bytes and then the odd ones, each less the one before it and plus 128. */
static void take_differences(const uint8_t *restrict plain, size_t size, uint8_t *restrict out) {
    size_t half = size / 2;
    out[0] = plain[0];
    out[half] = (uint8_t)(plain[1] - plain[size - 2] + 128);
    for (size_t i = 1; i < half; i++) {
        out[i] = (uint8_t)(plain[2 * i] - plain[2 * i - 2] + 128);
        out[half + i] = (uint8_t)(plain[2 * i + 1] - plain[2 * i - 1] + 128);
    }
}

/* False unless that makes it smaller, which is how a reader knows that it was done. */
static bool deflate_block(block *part, workspace *space) {
    take_differences(part->bytes, part->size, space->differences);
    struct isal_zstream *stream = &space->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = space->tables;
    stream->level_buf_size = sizeof space->tables;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = space->differences;
    stream->avail_in = part->size;
    stream->next_out = part->bytes;
    stream->avail_out = part->size - 1;
    if (isal_deflate_stateless(stream) != COMP_OK) {
        return false;
    }
    part->size = stream->total_out;
    return true;
}

static void pack_block(void *context, size_t index) {
    const exr_writer *writer = context;
    size_t first_row = index * BLOCK_ROWS;
    size_t row_count = writer->height - first_row < BLOCK_ROWS ? writer->height - first_row : BLOCK_ROWS;
    size_t size = row_count * writer->channel_count * writer->width * SAMPLE_BYTES;
    block *part = calloc(1, sizeof *part + size);
    workspace *space = calloc(1, sizeof *space + size);
    if (part && space) {
        *part = (block){(uint32_t)first_row, (uint32_t)size};
        copy_rows(writer, first_row, row_count, part->bytes);
        if (!deflate_block(part, space)) {
            copy_rows(writer, first_row, row_count, part->bytes);
        }
        block *smaller = realloc(part, sizeof *part + part->size);
        writer->blocks[index] = smaller ? smaller : part;
    } else {
        free(part);
    }
    free(space);
}

static void put(FILE *head, const void *data, size_t size) {
    (void)fwrite(data, 1, size, head);
}

static void put_name(FILE *head, const char *name) {
    put(head, name, strlen(name) + 1);
}

/* With no value, the caller puts it. */
static void put_attribute(FILE *head, const char *name, const char *type, const void *value, uint32_t size) {
    put_name(head, name);
    put_name(head, type);
    put(head, &size, sizeof size);
    if (value) {
        put(head, value, size);
    }
}

static void put_channels(FILE *head, const exr_writer *writer) {
    uint32_t layout[4] = {0, 0, 1, 1}; /* The type, unused flags, and every column of every row. */
    size_t size = 1;
    for (size_t i = 0; i < writer->channel_count; i++) {
        size += strlen(writer->channels[i].name) + 1 + sizeof layout;
    }
    put_attribute(head, "channels", "chlist", NULL, (uint32_t)size);
    for (size_t i = 0; i < writer->channel_count; i++) {
        layout[0] = writer->channels[i].image->type == PIXEL_INT32 ? TYPE_UINT : TYPE_FLOAT;
        put_name(head, writer->channels[i].name);
        put(head, layout, sizeof layout);
    }
    put_name(head, "");
}

static void put_header(FILE *head, const exr_writer *writer) {
    const uint32_t opening[] = {MAGIC, VERSION};
    const uint32_t window[] = {0, 0, writer->width - 1, writer->height - 1};
    put(head, opening, sizeof opening);
    put_channels(head, writer);
    put_attribute(head, "compression", "compression", &(uint8_t){COMPRESSION_ZIP}, 1);
    put_attribute(head, "dataWindow", "box2i", window, sizeof window);
    put_attribute(head, "displayWindow", "box2i", window, sizeof window);
    put_attribute(head, "lineOrder", "lineOrder", &(uint8_t){0}, 1);
    put_attribute(head, "pixelAspectRatio", "float", &(float){1}, sizeof(float));
    put_attribute(head, "screenWindowCenter", "v2f", (float[2]){0}, sizeof(float[2]));
    put_attribute(head, "screenWindowWidth", "float", &(float){1}, sizeof(float));
    put_name(head, "");
}

static void put_offsets(FILE *head, const exr_writer *writer, size_t header_size) {
    uint64_t offset = header_size + writer->block_count * sizeof offset;
    for (size_t i = 0; i < writer->block_count; i++) {
        put(head, &offset, sizeof offset);
        offset += sizeof(block) + writer->blocks[i]->size;
    }
}

static bool write_file(const exr_writer *writer, const byte_sink *out, kiln_error *error) {
    sink_stream head;
    if (!sink_stream_open(&head, out, error)) {
        return false;
    }
    put_header(head.file, writer);
    (void)fflush(head.file);
    put_offsets(head.file, writer, head.size);
    bool ok = sink_stream_close(&head);
    for (size_t i = 0; ok && i < writer->block_count; i++) {
        ok = sink_write(out, writer->blocks[i], sizeof(block) + writer->blocks[i]->size, error);
    }
    return ok;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const exr_channel *)a)->name, ((const exr_channel *)b)->name);
}

bool exr_encode(exr_channel *channels, size_t count, unsigned threads, const byte_sink *out, kiln_error *error) {
    qsort(channels, count, sizeof *channels, compare_names);
    const picture *image = channels->image;
    exr_writer writer = {channels, count, image->width, image->height, (image->height - 1) / BLOCK_ROWS + 1, NULL};
    writer.blocks = calloc(writer.block_count, sizeof(block *));
    if (!writer.blocks) {
        return error_no_memory(error);
    }
    parallel_for(writer.block_count, threads, pack_block, &writer);
    bool packed = true;
    for (size_t i = 0; i < writer.block_count; i++) {
        packed = packed && writer.blocks[i];
    }
    bool ok = packed ? write_file(&writer, out, error) : error_no_memory(error);
    for (size_t i = 0; i < writer.block_count; i++) {
        free(writer.blocks[i]);
    }
    free(writer.blocks);
    return ok;
}
