#include "core/base/colormap.h"
#include "core/flatten/draft.h"

bool mesh_color_by_attribute(mesh_data *mesh, const attribute_colors *colors, arena *memory, kiln_error *error) {
    static const float NOT_A_NUMBER[4] = {0.2F, 0.2F, 0.2F, 1};
    float(*painted)[4] = arena_alloc(memory, mesh->vertex_count, sizeof *painted);
    if (!painted) {
        return error_no_memory(error);
    }
    double low = colors->range[0];
    double high = colors->range[1];
    if (low == high) {
        low = INFINITY;
        high = -INFINITY;
        for (size_t i = 0; i < mesh->vertex_count; i++) {
            double value = mesh->values[i];
            low = isfinite(value) && value < low ? value : low;
            high = isfinite(value) && value > high ? value : high;
        }
    }
    float table[COLORMAP_STEPS][4];
    colormap_fill(colors->colormap, table);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        double share = low == high ? 0.5 : (mesh->values[i] - low) / (high - low);
        int step = (int)lround(fmin(fmax(share, 0), 1) * (COLORMAP_STEPS - 1));
        memcpy(painted[i], isnan(mesh->values[i]) ? NOT_A_NUMBER : table[step], sizeof *painted);
    }
    mesh->colors = *painted;
    return true;
}
