/* Drake's render-server protocol: from its glTF to a job, and from that job's pass to the image that it expects.
 * These decode a user's file, so only converters call them. */
#pragma once

#include "core/film/picture.h"
#include "core/import/archive.h"

typedef enum {
    DRAKE_COLOR,
    DRAKE_DEPTH,
    DRAKE_LABEL,
} drake_image;

/* The fields of its form. Plain data. */
typedef struct {
    drake_image image_type;
    uint32_t width, height;
    double near, far;
    double focal_x, focal_y;
    double center_x, center_y; /* The top left pixel's centre is 0.5, 0.5. */
    double min_depth, max_depth;
} drake_request;

#define DRAKE_JOB_FILE "job"
#define DRAKE_LABELS_FILE "labels"

/* Gives `out` the job's document as DRAKE_JOB_FILE, the files that it needs, and DRAKE_LABELS_FILE for drake_answer.
 * Only the document depends on where the bodies and the camera are, so a scene that has only moved is in the cache. */
bool drake_write_job(byte_span gltf, const drake_request *request, const file_sink *out, kiln_error *error);

static inline pass_kind drake_pass(const drake_request *request) {
    static const pass_kind passes[] = {
        [DRAKE_COLOR] = PASS_COLOR, [DRAKE_DEPTH] = PASS_DEPTH, [DRAKE_LABEL] = PASS_OBJECT_ID};
    return passes[request->image_type];
}

/* Whether the sensor sees further than 16 bits of millimetres reach. */
static inline bool drake_needs_tiff(const drake_request *request) {
    return request->image_type == DRAKE_DEPTH && request->max_depth > (UINT16_MAX - 1) / 1000.0;
}

/* Writes a depth or label image from the job's drake_pass. */
bool drake_answer(const picture *pass, byte_span labels, const drake_request *request, const byte_sink *out,
                  kiln_error *error);
