/* A NumPy array of N x 3 positions, or of N x 6 with colours. */
#include "core/base/limits.h"
#include "core/import/model_formats.h"
#include "core/import/npy_array.h"
#include "core/import/vertex_colors.h"

static bool check_shape(const npy_array *array, kiln_error *error) {
    if (array->rank != 2 || array->shape[0] == 0 || (array->shape[1] != 3 && array->shape[1] != 6)) {
        return error_set(error, ERROR_INVALID, "the array's shape is %s; points are N x 3, or N x 6 with colours",
                         array->shape_text);
    }
    return model_check_count(array->shape[0], 3 * (uint64_t)LIMIT_TRIANGLES, "points", error);
}

bool npy_import(byte_span file, const model_source *source, model_data *out, kiln_error *error) {
    npy_array array = {0};
    if (!npy_open(file, &array, error) || !check_shape(&array, error) || !npy_check_whole(&array, error)) {
        return false;
    }
    size_t rows = array.shape[0];
    dvec3 *positions = arena_alloc(source->memory, rows, sizeof *positions);
    bool ok = true;
    float *colors = model_allocate_floats(source->memory, array.shape[1] == 6, rows, 4, &ok);
    if (!ok || !positions) {
        return error_no_memory(error);
    }
    for (size_t row = 0; row < rows; row++) {
        positions[row] =
            (dvec3){npy_value(&array, row, 0, 0), npy_value(&array, row, 1, 0), npy_value(&array, row, 2, 0)};
        for (size_t i = 0; colors && i < 3; i++) {
            colors[4 * row + i] = (float)npy_value(&array, row, 3 + i, 0);
        }
    }
    if (colors) {
        vertex_colors_decode(colors, rows, array.type < PLY_FLOAT32, false);
    }
    mesh_data mesh = {.positions = positions, .colors = colors, .vertex_count = rows};
    return model_set_mesh(out, mesh, source->memory, error);
}
