/* The stages of an import. The nodes come first, and each of the others fills in its part of the reader's model. */
#pragma once

#include "core/import/gltf/reader.h"

/* Set the reader's `source` and `error` first. Reads the JSON and the nodes. Close it whether or not that works. */
bool gltf_open(byte_span file, gltf_reader *g);
void gltf_close(gltf_reader *g);

bool gltf_read_nodes(gltf_reader *g);
bool gltf_read_meshes(gltf_reader *g);
bool gltf_read_lights(gltf_reader *g);
bool gltf_read_camera(gltf_reader *g);

/* From 16 numbers, column by column. */
affine gltf_matrix(const double *numbers);
/* Scales, turns by a quaternion (x, y, z, w) of any length, and translates. */
affine gltf_pose(const double translation[3], const double rotation[4], const double scale[3]);
