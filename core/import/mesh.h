/* Triangle meshes as files and documents give them. Arrays live in the arena that each function is given, and a
 * function replaces an array rather than writing to it, so a mesh_data can be copied and its copies changed apart. */
#pragma once

#include "core/base/affine.h"
#include "core/base/arena.h"
#include "core/base/file.h"
#include "core/base/limits.h"

/* False for NaN too. */
static inline bool point_is_usable(dvec3 p) {
    return fabs(p.x) <= LIMIT_COORDINATE && fabs(p.y) <= LIMIT_COORDINATE && fabs(p.z) <= LIMIT_COORDINATE;
}

typedef struct extent_tree extent_tree;

typedef struct {
    const dvec3 *positions; /* Double, so that a survey far from the origin keeps its detail. */
    const float *normals;   /* Three for each vertex, or NULL. Any length, even 0 or NaN. */
    const float *uvs;       /* Two for each vertex, or NULL. */
    size_t vertex_count;
    const uint32_t *indices; /* Three for each triangle, counter-clockwise from the front; all below vertex_count. */
    size_t triangle_count;
    /* For each vertex, or NULL: */
    const float *second_uvs;    /* Two. */
    const float *colors;        /* Four: linear, from 0 to 1, with alpha last. */
    const float *tangents;      /* Four: towards +u, and the sign that turns normal x tangent towards +v. */
    const float *values;        /* One: the attribute that was asked for. */
    const extent_tree *extents; /* Unless NULL, mesh_bounds uses it. No importer makes one. */
} mesh_data;

static inline dvec3 mesh_normal_at(const mesh_data *mesh, size_t vertex) {
    const float *normal = &mesh->normals[3 * vertex];
    return (dvec3){normal[0], normal[1], normal[2]};
}

/* How many triangles mesh_clean left out, by reason. */
typedef struct {
    size_t not_finite; /* A vertex is NaN, infinite or past LIMIT_COORDINATE. */
    size_t no_area;
    size_t repeated; /* The same corners in the same cyclic order as an earlier triangle, which would hide it. */
} mesh_skipped;

/* Drops the triangles that cannot be seen, and keeps the order of the rest. */
bool mesh_clean(mesh_data *mesh, arena *memory, mesh_skipped *skipped, kiln_error *error);

/* Gives a clean mesh angle-weighted vertex normals. */
bool mesh_add_smooth_normals(mesh_data *mesh, arena *memory, kiln_error *error);
/* The same for any mesh, where each vertex shares the normal of the one that `owners` names. */
bool mesh_add_shared_normals(mesh_data *mesh, const uint32_t *owners, arena *memory, kiln_error *error);

/* Gives a mesh with normals and texture coordinates its tangents, which are of any length, and 0 where no face has one.
 * It gains vertices where a texture is mirrored. */
bool mesh_add_tangents(mesh_data *mesh, arena *memory, kiln_error *error);
