/* A model file as a whole: its meshes and points, where they stand, and how they look. All of it lives in the arena
 * that the importer is given, or in the files' own bytes. */
#pragma once

#include "core/base/look.h"
#include "core/import/mesh.h"

#define NO_MATERIAL UINT32_MAX

/* Geometry with one material. With no triangles, its vertices are points. It has not been through mesh_clean. */
typedef struct {
    mesh_data mesh;
    uint32_t material;        /* An index into `materials`, or NO_MATERIAL. */
    const affine *placements; /* One for each copy. They may mirror, and may be singular. */
    size_t placement_count;
    double default_radius; /* Of its points; 0 until it is needed. */
} model_part;

typedef struct {
    const char *name; /* Never NULL. Valid UTF-8, as are all names here. */
    material_spec spec;
} model_material;

/* Still encoded. Only those that a material uses. */
typedef struct {
    const char *name; /* For messages. */
    byte_span bytes;
    const char *absence; /* Unless NULL, it was not sent, and this is the error of a job that would draw it. */
} model_image;

/* Start from {0}. */
typedef struct {
    model_part *parts;
    size_t part_count;
    model_material *materials;
    size_t material_count;
    model_image *images;
    size_t image_count;
    light_spec *lights;
    size_t light_count;
    const camera_spec *camera; /* NULL if it has none. */
    const char **attributes;   /* The names of a PLY's numeric properties. */
    size_t attribute_count;
} model_data;

typedef struct {
    /* Finds a file that the model names, by a path relative to the model, with any URI escapes undone. It forgives
     * backslashes, letter case and wrong folders where only one file can be meant. The bytes last as long as the arena.
     * A file that is not there is ERROR_NOT_FOUND, with a message that names it. */
    bool (*open)(void *context, const char *path, byte_span *out, kiln_error *error);
    void *context;
    const char *attribute; /* Unless NULL, the PLY property to give as each mesh's `values`. It must exist. */
    arena *memory;
    error_list *warnings; /* For what cannot be drawn. */
} model_source;

/* Reads any model file, whose format is told by its contents. The message does not name the file itself. */
bool model_import(byte_span file, const model_source *source, model_data *out, kiln_error *error);
