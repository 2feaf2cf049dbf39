#include "core/import/model_formats.h"

#include <inttypes.h>
#include <string.h>

model_part model_part_in_place(mesh_data mesh, uint32_t material) {
    static const affine in_place = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    return (model_part){.mesh = mesh, .material = material, .placements = &in_place, .placement_count = 1};
}

bool model_set_mesh(model_data *model, mesh_data mesh, arena *memory, kiln_error *error) {
    model->parts = arena_alloc(memory, 1, sizeof *model->parts);
    if (!model->parts) {
        return error_no_memory(error);
    }
    model->parts[0] = model_part_in_place(mesh, NO_MATERIAL);
    model->part_count = 1;
    return true;
}

bool model_open_image(const model_source *source, const char *path, model_image *image, kiln_error *error) {
    kiln_error cause;
    if (source->open(source->context, path, &image->bytes, &cause)) {
        return true;
    }
    if (cause.code != ERROR_NOT_FOUND) {
        *error = cause;
        return false;
    }
    size_t size = strlen(cause.message) + 1;
    char *message = arena_alloc(source->memory, size, 1);
    if (!message) {
        return error_no_memory(error);
    }
    image->absence = memcpy(message, cause.message, size);
    return true;
}

bool model_check_count(uint64_t count, uint64_t limit, const char *things, kiln_error *error) {
    return count <= limit ||
           error_set(error, ERROR_TOO_LARGE, "the model has %" PRIu64 " %s, and the limit is %" PRIu64 "; simplify it",
                     count, things, limit);
}

void model_warn_of_lines(error_list *warnings) {
    error_set(error_list_add(warnings), ERROR_INVALID, "lines and curves are not drawn; export them as meshes");
}

float *model_allocate_floats(arena *memory, bool wanted, size_t count, size_t each, bool *ok) {
    float *floats = wanted ? arena_alloc(memory, count, each * sizeof *floats) : NULL;
    *ok = *ok && (floats || !wanted);
    return floats;
}
