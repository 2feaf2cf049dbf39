/* The texture statements of an MTL file, such as `map_Kd -s 2 2 wood.png`. */
#pragma once

#include "core/import/obj/mtl.h"

/* Reads what follows the keyword, and adds the image to the model unless it is there. MTL does not say which channel
 * holds alpha, nor whether a bump map holds normals or heights, so those images are looked at. For heights, `out` is
 * left unused. */
bool mtl_map_read(byte_span statement, map_slot slot, const char *library_path, const model_source *source,
                  model_data *model, texture_map *out, kiln_error *error);
