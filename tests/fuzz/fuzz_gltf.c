/* glTF and GLB, as a model and as Drake's scene. A second file is the buffer. */
#include "core/drake/drake.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scenes.h"

#include <string.h>

static bool begin_file(void *context, const char *name, kiln_error *error) {
    (void)error;
    *(bool *)context = strcmp(name, DRAKE_JOB_FILE) == 0;
    return true;
}

static bool take_bytes(void *context, const void *data, size_t size, kiln_error *error) {
    (void)error;
    fuzz_touch(data, size);
    if (*(const bool *)context) {
        error_list errors = {0};
        job_document *job = document_parse((byte_span){data, size}, NULL, 0, &errors);
        REQUIRE(fuzz_outcomes(job, &errors) || errors.items[0].code != ERROR_SYNTAX);
        document_free(job);
    }
    return true;
}

void fuzz_one(byte_span input, arena *memory) {
    byte_span file = fuzz_next_file(&input, memory);
    fuzz_model(file, fuzz_next_file(&input, memory), memory);
    if (memmem(file.data, file.size, "Camera Node", strlen("Camera Node"))) {
        const drake_request request = {(drake_image)(file.size % 3), 4, 3, 0.1, 10, 5, 5, 2, 1.5, 0.1, 10};
        bool is_job = false;
        kiln_error error = {0};
        fuzz_outcome(drake_write_job(file, &request, &(file_sink){begin_file, take_bytes, &is_job}, &error), &error);
    }
}
