/* A transform, as a matrix or as its parts. */
#include "core/scene/read/parts.h"

#include <string.h>

/* Leaves room for the rounding in a matrix that was inverted or multiplied in single precision. */
#define LAST_ROW_TOLERANCE 1e-6

typedef struct {
    dvec3 scale, rotate, translate;
} transform_parts;

/* Unstated, because a million instances would triple in size. */
#define PART(member)                                                                                                   \
    .key = #member, .offset = offsetof(transform_parts, member), .range = RANGE_COORDINATE, .unstated = true
static const field PART_FIELDS[] = {
    {PART(scale), .read = read_number_or_vector, .fallback = JSON_NUMBER(1),
     .help = "Applied first: one factor, or one for each axis."},
    {PART(rotate), .read = read_vector, .fallback = JSON_VECTOR(0, 0, 0), .aliases = {"rotation"},
     .help = "Degrees about X, Y and Z, in that order."},
    {PART(translate), .read = read_vector, .fallback = JSON_VECTOR(0, 0, 0),
     .aliases = {"position", "translation", "location"}, .help = "Applied last."},
    {0},
};

const family TRANSFORM_FAMILY = {
    .noun = "a transform",
    .forms = (const form[]){{.noun = "a transform", .fields = PART_FIELDS}, {0}},
};

static bool read_row(reader *r, const field *f, cJSON *json, void *out) {
    return json_is_list_of(json, 4) ? read_items(r, f, json, read_number, out, sizeof(double))
                                    : reader_expected(r, "a row of four numbers", json, NULL);
}

static bool read_matrix(reader *r, cJSON *json, affine *out) {
    static const field ENTRY = {.range = RANGE_COORDINATE};
    double rows[4][4] = {0};
    if (!read_items(r, &ENTRY, json, read_row, rows, sizeof *rows)) {
        return false;
    }
    const double *last = rows[3];
    if (fabs(last[0]) + fabs(last[1]) + fabs(last[2]) + fabs(last[3] - 1) > LAST_ROW_TOLERANCE) {
        return reader_fail_at(r, "3",
                              "expected the last row to be [0, 0, 0, 1], found [%g, %g, %g, %g]; the translation goes "
                              "in the last column, so the matrix may need transposing",
                              last[0], last[1], last[2], last[3]);
    }
    memcpy(out->m, rows, sizeof out->m);
    return true;
}

bool read_transform(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    affine *transform = out;
    if (cJSON_IsObject(json)) {
        transform_parts parts = {0};
        if (!read_family(r, &TRANSFORM_FAMILY, json, &parts)) {
            return false;
        }
        *transform = affine_from_parts(parts.scale, parts.rotate, parts.translate);
    } else if (!json_is_list_of(json, 4)) {
        return reader_expected(r, "a transform: four rows of four numbers, or scale, rotate and translate in { }", json,
                               NULL);
    } else if (!read_matrix(r, json, transform)) {
        return false;
    }
    return !affine_is_singular(transform) ||
           reader_fail(r, "the transform is singular: it flattens the object; no scale may be 0, and the three axes "
                          "must not lie in one plane");
}
