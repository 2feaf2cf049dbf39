/* How OBJ and MTL files name other files. Nothing is opened or decoded. */
#pragma once

#include "core/import/model.h"

/* Takes the next name off what follows `mtllib`. Empty at the end. */
byte_span mtl_next_library(byte_span *statement);

/* Whether the keyword begins a texture statement. Its slot is MAP_COUNT if it cannot be drawn. */
bool mtl_is_map(byte_span keyword, bool is_blenders, map_slot *out);
/* Applies the options that follow such a keyword to the map, and returns the image's name. */
byte_span mtl_take_options(byte_span statement, texture_map *map);
/* Relative to the model, since a library names its images from its own folder. The name must not be empty. NULL if
 * memory is short. */
const char *mtl_image_path(const char *library_path, byte_span name, arena *memory);
