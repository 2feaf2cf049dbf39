/* The picture is cut into strips of rows that fit a core's cache. Threads fill, filter and deflate strips apart;
 * each ends on a byte boundary and refers to nothing before it, so together they are one deflate stream. Whichever
 * thread finds the next strip ready writes it, so the file grows while the rest are being packed. The strips depend on
 * the picture's size alone. Even so the same pixels do not always give the same file: about one strip in some thousands
 * is packed otherwise, as ISA-L mixes the address of its state into its first hash. */
#include "core/film/png.h"

#include "core/base/parallel.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <png.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    STRIP_BYTES = 128 << 10,
    WORD_BYTES = 4,
    WINDOW_BITS = 2, /* One pixel back. In a render, matches further off are chance: they cost time and save nothing. */
    DEFLATE_SLACK = 1024, /* What a strip that does not compress can grow by, with room to spare. */
};

typedef struct {
    bool ready;
    uint8_t *chunk; /* A whole IDAT, or NULL if memory was short. */
    size_t chunk_size, plain_size;
    uint32_t adler;
} strip;

typedef struct {
    const png_source *source;
    size_t pixel_bytes;
    size_t row_bytes; /* Without the byte that names the filter. */
    size_t strip_rows, strip_count;
    atomic_size_t next_to_pack;
    atomic_bool failed;

    pthread_mutex_t lock; /* Guards the next three. */
    strip *strips;
    size_t next_to_write;
    bool writing; /* The thread that sets this owns everything below. */

    png_structp png;
    const byte_sink *out;
    uint32_t adler;
    kiln_error *error;
} png_writer;

/* One thread's memory. */
typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    uint8_t bytes[]; /* Two rows, then a strip, then the same packed. */
} workspace;

static void filter_row(uint8_t filter, const uint8_t *restrict row, const uint8_t *restrict above, size_t size,
                       size_t pixel_bytes, uint8_t *restrict out) {
    size_t skipped = filter == PNG_FILTER_VALUE_SUB ? pixel_bytes : 0;
    const uint8_t *guesses = skipped ? row : above;
    *out++ = filter;
    memcpy(out, row, skipped);
    for (size_t i = skipped; i < size; i++) {
        out[i] = (uint8_t)(row[i] - guesses[i - skipped]);
    }
}

static size_t fill_strip(const png_writer *writer, size_t index, uint8_t *two_rows, uint8_t *out) {
    const png_source *source = writer->source;
    size_t first = index * writer->strip_rows;
    size_t size = 0;
    for (size_t y = first; y < first + writer->strip_rows && y < source->height; y++) {
        uint8_t *row = &two_rows[y % 2 * writer->row_bytes];
        source->fill_row(source->context, y, row);
        filter_row(y == first ? PNG_FILTER_VALUE_SUB : PNG_FILTER_VALUE_UP, row,
                   &two_rows[(y + 1) % 2 * writer->row_bytes], writer->row_bytes, writer->pixel_bytes, &out[size]);
        size += 1 + writer->row_bytes;
    }
    return size;
}

/* libpng would sum and write each chunk on the one thread that writes. */
static uint8_t *make_chunk(bool is_first, const uint8_t *packed, size_t size, size_t *chunk_size) {
    static const uint8_t name_and_zlib_header[] = {'I', 'D', 'A', 'T', 0x78, 0x01};
    size_t before = is_first ? sizeof name_and_zlib_header : WORD_BYTES;
    *chunk_size = WORD_BYTES + before + size + WORD_BYTES;
    uint8_t *chunk = malloc(*chunk_size);
    if (chunk) {
        png_save_uint_32(chunk, (uint32_t)(before + size - WORD_BYTES));
        uint8_t *end = mempcpy(mempcpy(chunk + WORD_BYTES, name_and_zlib_header, before), packed, size);
        png_save_uint_32(end, crc32_gzip_refl(0, chunk + WORD_BYTES, before + size));
    }
    return chunk;
}

static strip pack_strip(const png_writer *writer, size_t index, workspace *space) {
    uint8_t *plain = &space->bytes[2 * writer->row_bytes];
    size_t size = fill_strip(writer, index, space->bytes, plain);
    struct isal_zstream *stream = &space->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->hist_bits = WINDOW_BITS;
    stream->level_buf = space->tables;
    stream->level_buf_size = sizeof space->tables;
    stream->flush = FULL_FLUSH;
    stream->end_of_stream = index + 1 == writer->strip_count;
    stream->next_in = plain;
    stream->avail_in = (uint32_t)size;
    stream->next_out = plain + size;
    stream->avail_out = (uint32_t)size + DEFLATE_SLACK;
    strip result = {.ready = true, .plain_size = size, .adler = isal_adler32(1, plain, size)};
    if (isal_deflate_stateless(stream) == COMP_OK) {
        result.chunk = make_chunk(index == 0, plain + size, stream->total_out, &result.chunk_size);
    }
    return result;
}

/* A failure is noted and not thrown, since libpng's jump cannot cross threads. */
static void write_bytes(png_structp png, png_bytep data, size_t size) {
    png_writer *writer = png_get_io_ptr(png);
    if (!writer->failed && !sink_write(writer->out, data, size, writer->error)) {
        writer->failed = true;
    }
}

static void write_strip(png_writer *writer, size_t index) {
    const strip *part = &writer->strips[index];
    if (!part->chunk) {
        error_no_memory(writer->error);
        writer->failed = true;
        return;
    }
    writer->adler = (uint32_t)adler32_combine(writer->adler, part->adler, (z_off_t)part->plain_size);
    write_bytes(writer->png, part->chunk, part->chunk_size);
    free(part->chunk);
}

static void hand_in(png_writer *writer, size_t index, strip part) {
    pthread_mutex_lock(&writer->lock);
    writer->strips[index] = part;
    while (!writer->writing && writer->next_to_write < writer->strip_count &&
           writer->strips[writer->next_to_write].ready) {
        size_t next = writer->next_to_write++;
        writer->writing = true;
        pthread_mutex_unlock(&writer->lock);
        write_strip(writer, next);
        pthread_mutex_lock(&writer->lock);
        writer->writing = false;
    }
    pthread_mutex_unlock(&writer->lock);
}

static void pack_strips(void *context, size_t thread) {
    (void)thread;
    png_writer *writer = context;
    workspace *space =
        calloc(1, sizeof *space + 2 * (writer->strip_rows + 1) * (writer->row_bytes + 1) + DEFLATE_SLACK);
    for (size_t index = 0; !writer->failed && (index = writer->next_to_pack++) < writer->strip_count;) {
        hand_in(writer, index, space ? pack_strip(writer, index, space) : (strip){.ready = true});
    }
    free(space);
}

/* With a sound header, libpng can fail only for want of memory. */
static void on_error(png_structp png, png_const_charp reason) {
    (void)reason;
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp reason) {
    (void)png;
    (void)reason;
}

static bool write_chunks(png_writer *writer, png_infop info, size_t threads) {
    static const int color_types[] = {[1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, [4] = PNG_COLOR_TYPE_RGBA};
    const png_source *source = writer->source;
    if (setjmp(png_jmpbuf(writer->png))) {
        return error_no_memory(writer->error);
    }
    png_set_write_fn(writer->png, writer, write_bytes, NULL);
    png_set_IHDR(writer->png, info, source->width, source->height, (int)source->bits, color_types[source->channels],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (source->is_srgb) {
        png_set_sRGB_gAMA_and_cHRM(writer->png, info, PNG_sRGB_INTENT_PERCEPTUAL);
    }
    png_write_info(writer->png, info);
    parallel_for(threads < writer->strip_count ? threads : writer->strip_count, 0, pack_strips, writer);
    uint8_t zlib_trailer[WORD_BYTES];
    png_save_uint_32(zlib_trailer, writer->adler);
    png_write_chunk(writer->png, (png_const_bytep) "IDAT", zlib_trailer, sizeof zlib_trailer);
    png_write_chunk(writer->png, (png_const_bytep) "IEND", NULL, 0);
    return !writer->failed;
}

bool png_encode(const png_source *source, unsigned threads, const byte_sink *out, kiln_error *error) {
    png_writer writer = {.source = source, .lock = PTHREAD_MUTEX_INITIALIZER, .out = out, .adler = 1, .error = error};
    writer.pixel_bytes = source->channels * source->bits / 8;
    writer.row_bytes = source->width * writer.pixel_bytes;
    writer.strip_rows = STRIP_BYTES / (writer.row_bytes + 1) + 1;
    writer.strip_count = (source->height + writer.strip_rows - 1) / writer.strip_rows;
    writer.strips = calloc(writer.strip_count, sizeof *writer.strips);
    writer.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    png_infop info = png_create_info_struct(writer.png);
    bool ok = writer.strips && info ? write_chunks(&writer, info, threads ? threads : parallel_core_count())
                                    : error_no_memory(error);
    png_destroy_write_struct(&writer.png, &info);
    free(writer.strips);
    return ok;
}
