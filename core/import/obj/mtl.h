/* One material of an MTL file, as the nearest that we can draw. */
#pragma once

#include "core/import/model.h"

enum {
    MTL_MOST_IMAGES = 1 << 14
};

typedef struct {
    byte_span name;
    byte_span statements; /* Those after its `newmtl`. */
    byte_span library;    /* The whole file, */
    const char *path;     /* and where it is. */
} mtl_definition;

/* Adds the images that it needs to the model, which has room for MTL_MOST_IMAGES. Sets `is_partial` if it has a map
 * that cannot be drawn. */
bool mtl_read(const mtl_definition *definition, const model_source *source, model_data *model, material_spec *out,
              bool *is_partial, kiln_error *error);
