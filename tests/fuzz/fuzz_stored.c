/* Films, sheets, shelves, tapes, and the files of the scene cache. Each is written by its own writer, so no seed goes
 * out of date, and the input says how to damage it: a byte for the kind of file, and then edits of four bytes each.
 *
 * Damage must be noticed. Where the seal is made good again, what is read must still lie within the file. */
#include "core/accel/bvh_file.h"
#include "core/device/device.h"
#include "core/flatten/flatten.h"
#include "core/flatten/scene_file.h"
#include "core/formulas/sheet.h"
#include "core/formulas/tapes.h"
#include "daemon/store/shelf.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
    WIDTH = 2,
    HEIGHT = 3,
    FRAMES = 3,
    MOST_GROWTH = 256,
    RESEALS = 0x80, /* In the first byte. */
};

static kiln_error error;
static const job_id JOB = {"job"};

static job_document *parse(const char *text) {
    error_list errors = {0};
    job_document *document = document_parse(SPAN_OF(text, strlen(text)), NULL, 0, &errors);
    REQUIRE(document && document_bind_files(document, NULL, 0, &errors));
    return document;
}

static void write_film(void) {
    film made = {.label = {WIDTH, HEIGHT, .unit = 1, .course.round_start = 4}};
    made.noise = calloc((size_t)WIDTH * HEIGHT, sizeof *made.noise);
    REQUIRE(span_list_add(&made.steps, (step_span){0, 1}, &error) &&
            span_list_add(&made.steps, (step_span){3, 5}, &error) && film_allocate(&made, &error) &&
            film_write(&made, "film", false, &error));
    film_free(&made);
}

static void write_band(void) {
    film made = {.label = {WIDTH, HEIGHT, .unit = 1}};
    REQUIRE(span_list_add(&made.steps, (step_span){7, 8}, &error) &&
            span_list_add(&made.rows, (step_span){0, 1}, &error) &&
            span_list_add(&made.rows, (step_span){2, 3}, &error) && film_allocate(&made, &error) &&
            film_write(&made, "band", false, &error));
    film_free(&made);
}

static bool read_films(void) {
    film steps = {.label = {.width = WIDTH, .height = HEIGHT}};
    film total = {.label = {.width = WIDTH, .height = HEIGHT}, .bytes_to_hold = 1 << 20};
    fuzz_outcome(film_add_file(&steps, "band", &error) && film_add_file(&steps, "film", &error), &error);
    bool ok = fuzz_outcome(film_add_file(&total, "band", &error), &error);
    free(ok ? film_resolve(&total, 4, &error) : NULL);
    ok = ok && fuzz_outcome(film_add_file(&total, "film", &error), &error);
    free(ok ? film_resolve(&total, 3, &error) : NULL);
    film_free(&steps);
    film_free(&total);
    return ok;
}

static void write_sheet(void) {
    sheet made = {.label.step_count = 9};
    span_list steps = {0};
    REQUIRE(sheet_claim(&made, (step_span){1, 3}, 8, &error) && sheet_claim(&made, (step_span){6, 9}, 8, &error) &&
            sheet_list_steps(&made, &steps, &error) && sheet_write(&made, &steps, "sheet", false, &error));
    span_list_free(&steps);
    sheet_free(&made);
}

static bool read_sheet(void) {
    sheet any = {0}, known = {.label.step_count = 9};
    fuzz_outcome(sheet_add_file(&any, "sheet", false, &error), &error);
    bool ok = fuzz_outcome(sheet_add_file(&known, "sheet", true, &error), &error);
    REQUIRE(sheet_count_steps(&known) <= 9);
    fuzz_touch(known.values, known.values ? 9 * known.label.step_bytes : 0);
    sheet_free(&any);
    sheet_free(&known);
    return ok;
}

static void write_tapes(void) {
    job_document *job = parse("{\"expressions\": [\"x\", \"sin(x * y)\"]}");
    tape_set set;
    file_draft draft;
    REQUIRE(tape_set_compile(job, &set, &(error_list){0}) && file_draft_open(&draft, "tapes", &error) &&
            tape_set_write(&set, &draft, &error) && file_draft_commit(&draft, "tapes", false, &error));
    tape_set_free(&set);
    document_free(job);
}

static void require_within(byte_span file, const void *data, size_t size) {
    size_t offset = (uintptr_t)data - (uintptr_t)file.data;
    REQUIRE(offset <= file.size && size <= file.size - offset);
}

static bool read_tapes(void) {
    tape_set set;
    bool ok = fuzz_outcome(tape_set_map("tapes", &set, &error), &error);
    for (size_t i = 0; ok && i < set.count; i++) {
        require_within(set.file, set.tapes[i].words, set.tapes[i].word_count * sizeof(expr_word));
    }
    tape_set_free(&set);
    return ok;
}

static void write_geometry(void) {
    job_document *job = parse("{\"objects\": [{\"type\": \"sphere\", \"material\": {\"emission\": 1}}]}");
    REQUIRE(flatten_scene(job, ".", "scene", &(error_list){0}, &error) && bvh_file_build("scene", "bvh", &error));
    document_free(job);
}

static bool read_geometry(void) {
    scene_file scene = {0};
    byte_span file = {0}, bvh[BVH_SECTION_COUNT];
    fuzz_outcome(device_measure_scene(DEVICE_CUDA, "scene", "bvh", &(uint64_t){0}, &error), &error);
    bool ok = fuzz_outcome(scene_file_open("scene", &scene, &error) && bvh_file_map("bvh", &file, bvh, &error), &error);
    for (size_t i = 0; ok && i < SECTION_COUNT; i++) {
        require_within(scene.mapping, scene.sections[i].data, scene.sections[i].size);
    }
    for (size_t i = 0; ok && i < BVH_SECTION_COUNT; i++) {
        require_within(file, bvh[i].data, bvh[i].size);
    }
    REQUIRE(!ok || scene.sections[SECTION_SUMMARY].size == sizeof *scene.summary);
    scene_file_close(&scene);
    file_unmap(&file);
    return ok;
}

static void write_shelf(void) {
    static const char model[128] = "CPU";
    struct {
        shelf_record head;
        char contents[8];
    } record = {{.count = 2, .files = {{{"image.png"}, 3}, {{"image.npy"}, 5}}}, "pngarray"};
    shelf_place places[FRAMES];
    shelf_writer writer;
    fuzz_empty_folder("jobs");
    fuzz_empty_folder("jobs/job");
    REQUIRE(shelf_writer_open(&writer, ".", &JOB, 0, model, false, &error));
    for (uint32_t i = 0; i < FRAMES; i++) {
        record.head.frame = i;
        places[i] = (shelf_place){i, i * sizeof record, sizeof record};
        REQUIRE(shelf_write(&writer, places[i].offset, SPAN_OF(&record, 1), &error));
    }
    REQUIRE(shelf_commit(&writer, places, FRAMES, &error));
    shelf_writer_close(&writer, FRAMES * sizeof record);
}

/* A shelf is not sealed as a whole, so it always counts as refused. */
static bool read_shelf(void) {
    shelf_survey survey = {0};
    REQUIRE(shelf_look(".", &JOB, HEIGHT, false, &survey, &error));
    span_list_free(&survey.frames);
    span_list_free(&survey.parts);
    for (uint32_t frame = 0; frame <= FRAMES; frame++) {
        result_file file;
        if (shelf_open(".", &JOB, (result_key){frame, .format = FORMAT_NPY}, &file, &error) == RESULT_OPENED) {
            uint64_t size = (uint64_t)lseek(file.fd, 0, SEEK_END);
            REQUIRE(frame < FRAMES && file.offset <= size && file.size <= size - file.offset);
            close(file.fd);
        }
    }
    return false;
}

static const struct {
    const char *path;
    void (*write)(void);
    bool (*read)(void);
} KINDS[] = {
    {"film", write_film, read_films},
    {"band", write_band, read_films},
    {"sheet", write_sheet, read_sheet},
    {"tapes", write_tapes, read_tapes},
    {"scene", write_geometry, read_geometry},
    {"bvh", write_geometry, read_geometry},
    {"jobs/job/index", write_shelf, read_shelf},
    {"jobs/job/0.pack", write_shelf, read_shelf},
};
#define KIND_COUNT (sizeof KINDS / sizeof *KINDS)

/* An edit is a place, a way and a value. */
static size_t apply_edits(byte_span edits, uint8_t *file, size_t size) {
    size_t room = size + MOST_GROWTH;
    for (const uint8_t *edit = edits.data; edit + 4 <= edits.data + edits.size; edit += 4) {
        size_t place = (size_t)(edit[0] | edit[1] << 8) % room;
        switch (edit[2] % 8) {
        case 0:
            size = place;
            break;
        case 1:
            memset(file + place, edit[3], room - place < 8 ? room - place : 8);
            break;
        case 2:
        case 3:
            file[place] += edit[3];
            break;
        default:
            file[place] = edit[3];
        }
    }
    return size;
}

void fuzz_one(byte_span input, arena *memory) {
    static byte_span originals[KIND_COUNT];
    for (size_t i = 0; i < KIND_COUNT && !originals[i].data; i++) {
        KINDS[i].write();
        REQUIRE(file_map(KINDS[i].path, &originals[i], &error));
    }
    if (input.size == 0) {
        return;
    }
    size_t kind = input.data[0] % KIND_COUNT;
    byte_span original = originals[kind];
    uint8_t *file = arena_alloc(memory, original.size + MOST_GROWTH, 1);
    REQUIRE(file);
    memcpy(file, original.data, original.size);
    size_t size = apply_edits((byte_span){input.data + 1, input.size - 1}, file, original.size);
    bool reseals = input.data[0] & RESEALS && size >= SEAL_BYTES;
    if (reseals) {
        uint32_t checksum = (uint32_t)crc32(0, file, size - SEAL_BYTES);
        memcpy(file + size - SEAL_BYTES, &checksum, SEAL_BYTES);
    }
    fuzz_write(KINDS[kind].path, (byte_span){file, size});
    REQUIRE(!KINDS[kind].read() || reseals || (size == original.size && memcmp(file, original.data, size) == 0));
    fuzz_write(KINDS[kind].path, original);
}
