/* Makes glTF files for tests, one at a time. JSON is written with ' for ". */
#pragma once

#include "tests/unit/core/model_checks.h"

/* Views and accessors are numbered in the order in which they are added, and go into the next GLB. */
size_t add_view(const void *bytes, size_t size, const char *more_keys);
void add_accessor(const char *keys);
/* A view that holds meshopt's output. */
void add_meshopt_view(const void *bytes, size_t size, const char *keys);

/* A view and its accessor. */
void add_array(const void *bytes, size_t size, int number_type, const char *type, size_t count, bool normalized);
#define ADD_ARRAY(c_type, number_type, type, width, normalized, ...)                                                   \
    add_array((c_type[]){__VA_ARGS__}, sizeof(c_type[]){__VA_ARGS__}, number_type, type,                               \
              sizeof(c_type[]){__VA_ARGS__} / sizeof(c_type) / (width), normalized)
#define ADD_VECTORS(width, ...) ADD_ARRAY(float, 5126, "VEC" #width, width, false, __VA_ARGS__)
#define ADD_INDICES(...) ADD_ARRAY(uint8_t, 5121, "SCALAR", 1, false, __VA_ARGS__)
#define ADD_TRIANGLE() ADD_VECTORS(3, 0, 0, 0, 1, 0, 0, 0, 1, 0)

#define MESH_OF(primitives) "'meshes':[{'primitives':[" primitives "]}]"
#define DRAWN(primitives) "'nodes':[{'mesh':0}]," MESH_OF(primitives)
#define PLAIN_PRIMITIVE "{'attributes':{'POSITION':0}}"

/* Both take top-level keys, and return bytes that last until the next call. An "asset" among the keys replaces the
 * usual one. */
byte_span make_glb(const char *keys);
byte_span make_gltf(const char *keys);

void assert_point(dvec3 actual, double x, double y, double z);
void assert_close(double actual, double expected);
