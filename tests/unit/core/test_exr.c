#include "core/import/image.h"
#include "tests/unit/core/model_checks.h"

#include <ImfCRgbaFile.h>
#include <string.h>

enum {
    WIDTH = 10,
    HEIGHT = 36, /* More than one chunk of most compressions. */
    LEFT = -4,
    TOP = 6,
};

static bool read_image(byte_span file, kiln_error *error) {
    arena scratch = {0};
    bool ok = image_import(file, &scratch, &(image_data){0}, error);
    arena_free(&scratch);
    return ok;
}

static float straight_value(int x, int y, int channel) {
    return channel == 3 ? 0.5f : 32 + (float)(x + y) / 4 + 8 * (float)channel;
}

static byte_span write_exr(int compression, int channels, bool tiled) {
    static ImfRgba canvas[TOP + HEIGHT][WIDTH];
    ImfRgba(*pixels)[WIDTH] = &canvas[TOP];
    float alpha = channels & IMF_WRITE_A ? 0.5f : 1;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            ImfFloatToHalf(straight_value(x, y, 0) * alpha, &pixels[y][x].r);
            ImfFloatToHalf(straight_value(x, y, 1) * alpha, &pixels[y][x].g);
            ImfFloatToHalf(straight_value(x, y, 2) * alpha, &pixels[y][x].b);
            ImfFloatToHalf(alpha, &pixels[y][x].a);
        }
    }
    const ImfRgba *origin = &canvas[0][-LEFT];
    ImfHeader *header = ImfNewHeader();
    ImfHeaderSetDataWindow(header, LEFT, TOP, LEFT + WIDTH - 1, TOP + HEIGHT - 1);
    ImfHeaderSetCompression(header, compression);
    if (tiled) {
        ImfTiledOutputFile *out = ImfOpenTiledOutputFile("a.exr", header, channels, 8, 32, IMF_ONE_LEVEL, 0);
        assert_true(out && ImfTiledOutputSetFrameBuffer(out, origin, 1, WIDTH) &&
                    ImfTiledOutputWriteTiles(out, 0, 1, 0, 1, 0, 0) && ImfCloseTiledOutputFile(out));
    } else {
        ImfOutputFile *out = ImfOpenOutputFile("a.exr", header, channels);
        assert_true(out && ImfOutputSetFrameBuffer(out, origin, 1, WIDTH) && ImfOutputWritePixels(out, HEIGHT) &&
                    ImfCloseOutputFile(out));
    }
    ImfDeleteHeader(header);
    byte_span file = {0};
    assert_true(file_map("a.exr", &file, &(kiln_error){0}));
    return file;
}

static void check_exr(int compression, int channels, bool tiled) {
    byte_span file = write_exr(compression, channels, tiled);
    arena memory = {0};
    image_data image;
    kiln_error error;
    if (!image_import(file, &memory, &image, &error)) {
        fail_msg("compression %d: %s", compression, error.message);
    }
    assert_int_equal(image.width, WIDTH);
    assert_int_equal(image.height, HEIGHT);
    float tolerance = compression >= IMF_B44_COMPRESSION || channels == IMF_WRITE_YC ? 0.03f : 0;
    for (int i = 0; i < 4 * WIDTH * HEIGHT; i++) {
        float expected =
            i % 4 == 3 && !(channels & IMF_WRITE_A) ? 1 : straight_value(i / 4 % WIDTH, i / 4 / WIDTH, i % 4);
        if (!(fabsf(image.linear[i] - expected) <= tolerance * expected)) {
            fail_msg("compression %d, channels %x: value %d is %g, not %g", compression, channels, i, image.linear[i],
                     expected);
        }
    }
    for (size_t size = file.size - 1; size > 0; size /= 2) {
        assert_false(read_image((byte_span){file.data, size}, &error));
    }
    arena_free(&memory);
    file_unmap(&file);
}

static void every_compression_is_read_in_rows_and_tiles(void **state) {
    (void)state;
    for (int compression = IMF_NO_COMPRESSION; compression <= IMF_DWAB_COMPRESSION; compression++) {
        for (int tiled = 0; tiled < 2; tiled++) {
            check_exr(compression, IMF_WRITE_RGB, tiled);
            check_exr(compression, IMF_WRITE_RGBA, tiled);
        }
    }
    check_exr(IMF_PIZ_COMPRESSION, IMF_WRITE_YC, false);
}

/* Such as RGB with a depth. Here the first channel, A, gets another name. */
static void a_channel_that_is_not_wanted_is_passed_over(void **state) {
    (void)state;
    byte_span file = write_exr(IMF_ZIP_COMPRESSION, IMF_WRITE_RGBA, false);
    arena memory = {0};
    uint8_t *changed = memcpy(arena_alloc(&memory, file.size, 1), file.data, file.size);
    uint8_t *name = (uint8_t *)memmem(changed, file.size, "chlist", sizeof "chlist") + sizeof "chlist" + 4;
    assert_int_equal(*name, 'A');
    *name = '@';
    image_data image;
    assert_true(image_import((byte_span){changed, file.size}, &memory, &image, &(kiln_error){0}));
    assert_floats(image.linear, 16, 20, 24, 1);
    arena_free(&memory);
    file_unmap(&file);
}

#define ONE "\0\0\x80\x3f"
#define WINDOW "Window\0box2i\0\x10\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0"

/* Three grey floats: 2^20, -1 and NaN. */
static void floats_keep_their_range(void **state) {
    (void)state;
    byte_span file =
        TEXT_SPAN("v/1\x01\x02\0\0\0channels\0chlist\0\x13\0\0\0Y\0\x02\0\0\0\0\0\0\0\x01\0\0\0\x01\0\0\0\0"
                  "compression\0compression\0\x01\0\0\0\0data" WINDOW "display" WINDOW
                  "lineOrder\0lineOrder\0\x01\0\0\0\0pixelAspectRatio\0float\0\x04\0\0\0" ONE
                  "screenWindowCenter\0v2f\0\x08\0\0\0\0\0\0\0\0\0\0\0screenWindowWidth\0float\0\x04\0\0\0" ONE
                  "\0\x1d\x01\0\0\0\0\0\0\0\0\0\0\x0c\0\0\0\0\0\x80\x49\0\0\x80\xbf\0\0\xc0\x7f");
    arena memory = {0};
    image_data image;
    assert_true(image_import(file, &memory, &image, &(kiln_error){0}));
#if __has_include(<openexr.h>)
    float sun = 0x1p20f;
#else
    float sun = 65504;
#endif
    assert_floats(image.linear, sun, sun, sun, 1, 0, 0, 0, 1, 0, 0, 0, 1);
    assert_every_cut_is_refused(read_image, file);
    arena_free(&memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_compression_is_read_in_rows_and_tiles),
        cmocka_unit_test(a_channel_that_is_not_wanted_is_passed_over),
        cmocka_unit_test(floats_keep_their_range),
    };
    return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
