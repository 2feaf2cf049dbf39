/* The job document, through to its flat scene or its stock. A second file has the lines of "frames". */
#include "core/base/sections.h"
#include "core/batch/stock.h"
#include "core/formulas/tapes.h"
#include "core/json/json.h"
#include "core/scene/frames.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scenes.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FRAMES = 8
};

static const char MODEL[] = "ply\nformat ascii 1.0\ncomment TextureFile image\nelement vertex 3\nproperty float x\n"
                            "property float y\nproperty float z\nproperty float heat\nelement face 1\n"
                            "property list uchar int vertex_indices\nend_header\n0 0 0 1\n1 0 0 2\n0 1 1 3\n3 0 1 2\n";
static const sent_file FILES[] = {
    {"model", {"model"}}, {"a/image", {"image"}}, {"image", {"image"}}, {"lines", {"lines"}}};

static bool bind(job_document *document) {
    error_list errors = {0};
    return fuzz_outcomes(document_bind_files(document, FILES, sizeof FILES / sizeof *FILES, &errors), &errors);
}

static bool read_lines(job_document *document, byte_span lines) {
    error_list errors = {0};
    FILE *stream = fmemopen((void *)lines.data, lines.size, "r");
    REQUIRE(stream);
    return fuzz_outcomes(document_read_frames(document, stream, &errors), &errors) && bind(document);
}

/* What was accepted is accepted again with its defaults written out, and has no more of them. Its keys may move. */
static void check_round_trip(byte_span text) {
    error_list errors = {0};
    char *once = document_with_defaults(text, NULL, 0, &errors);
    REQUIRE(once);
    char *twice = document_with_defaults(SPAN_OF(once, strlen(once)), NULL, 0, &errors);
    REQUIRE(twice && strlen(once) == strlen(twice));
    free(once);
    free(twice);
}

static void check_formulas(const job_document *document, byte_span text, arena *memory) {
    tape_set set = {0};
    error_list errors = {0};
    byte_span kept;
    if (fuzz_outcomes(tape_set_compile(document, &set, &errors), &errors) &&
        json_keep_item(text, "expressions", set.count - 1, memory, &kept)) {
        check_round_trip(text);
        job_document *last = document_parse(kept, NULL, 0, &errors);
        REQUIRE(last && strcmp(last->formulas.texts[0], document->formulas.texts[set.count - 1]) == 0);
        document_free(last);
    }
    tape_set_free(&set);
}

/* A batch that was accepted has no frame that is not. */
static void check_frames(job_document *batch) {
    kiln_error error = {0};
    for (uint32_t i = 0; i < batch->frames.count && i < MOST_FRAMES; i++) {
        REQUIRE(document_frame(batch, batch->frames.count - 1 - i, &error) || error.code == ERROR_NO_MEMORY);
    }
    if (batch->frames.changes_scene) {
        error_list warnings = {0};
        fuzz_empty_folder("stock");
        fuzz_outcome(stock_import(batch, ".", "stock", false, &warnings, &error), &error);
        fuzz_outcomes(true, &warnings);
    }
}

static void check_scene(job_document *document, bool with_bvh) {
    static bool has_files;
    if (!has_files) {
        fuzz_write("model", SPAN_OF(MODEL, strlen(MODEL)));
        fuzz_write("image", FUZZ_IMAGE);
        fuzz_write("lines", SPAN_OF("{}", 2));
        has_files = true;
    }
    error_list warnings = {0};
    document_add_doubts(document, &warnings);
    fuzz_outcomes(true, &warnings);
    (void)document_scene_digest(document);
    if (document->frames.kind != FRAMES_NONE) {
        check_frames(document);
    }
    if (!document->frames.changes_scene) {
        fuzz_flatten(document, with_bvh);
    }
}

void fuzz_one(byte_span input, arena *memory) {
    byte_span text = fuzz_next_file(&input, memory);
    error_list errors = {0};
    job_document *document = document_parse(text, NULL, 0, &errors);
    if (!fuzz_outcomes(document, &errors)) {
        return;
    }
    if (!document->formulas.texts) {
        check_round_trip(text);
    }
    if (bind(document) &&
        (document->frames.kind != FRAMES_FILE || read_lines(document, fuzz_next_file(&input, memory)))) {
        if (document->formulas.texts) {
            check_formulas(document, text, memory);
        } else {
            check_scene(document, text.size % 16 == 0);
        }
    }
    document_free(document);
}
