/* Measures a model as it will be drawn. */
#pragma once

#include "core/base/box.h"
#include "core/import/model.h"

/* Of the usable vertices that its triangles have, or of all usable ones if it has no triangles or `as_points`. */
dbox mesh_bounds(const mesh_data *mesh, const affine *placement, bool as_points);
/* The same for all parts, under their placements and then `outer`. */
dbox model_bounds(const model_data *model, const affine *outer, bool as_points);
