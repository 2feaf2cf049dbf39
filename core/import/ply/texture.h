/* The texture that a PLY file names. */
#pragma once

#include "core/import/model.h"
#include "core/import/ply/layout.h"

/* Gives it to the model's one part, or adds a warning. */
bool ply_add_texture(const ply_layout *layout, const model_source *source, model_data *model, kiln_error *error);
