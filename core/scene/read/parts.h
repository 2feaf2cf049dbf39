/* The parts of a job document. Each file holds one part's tables and the checks that span several of its keys. */
#pragma once

#include "core/scene/read/values.h"

extern const family JOB_FAMILY;         /* job_document */
extern const family RENDER_FAMILY;      /* render_settings */
extern const family FORMATS_FAMILY;     /* The `formats` of render_settings. */
extern const family CAMERA_FAMILY;      /* camera_spec */
extern const family ENVIRONMENT_FAMILY; /* environment_spec */
extern const family LIGHT_FAMILY;       /* light_spec */
extern const family MATERIAL_FAMILY;    /* material_spec */
extern const family OBJECT_FAMILY;      /* object_spec */
extern const family TRANSFORM_FAMILY;   /* For read_transform. */

extern const family CHANGE_FAMILY;  /* For frame_read_change. */
extern const family TEXTURE_FAMILY; /* For read_mapped. */

value_reader read_mapped;          /* material_spec: the value or the texture for the field's key. */
value_reader read_passes;          /* uint32_t, a set of passes. */
value_reader read_transform;       /* affine */
value_reader read_object_material; /* uint32_t, an index into the document's materials. */

value_reader read_material_changes; /* mesh_spec */

/* These write to the whole job_document. Materials must be read before objects. */
value_reader read_named_materials;
value_reader read_objects;
value_reader read_lights;

extern const char *const TONEMAP_NAMES[];
bool check_pixel_count(reader *r, const render_settings *render);

/* The form of a job_document that has formulas in place of a scene. */
extern const field FORMULA_JOB_FIELDS[];
bool finish_formula_job(reader *r, cJSON *json, void *out);

/* Checks "passes" against the other keys of "render", and gives it its default. */
bool finish_passes(reader *r, cJSON *json, render_settings *render);

/* `number` is its place in "objects". */
bool read_numbered_object(reader *r, cJSON *json, uint32_t number, object_spec *out);
/* Gives a mesh of arrays its `contents`, unless it has them. */
bool object_name_arrays(reader *r, object_spec *object);
digest mesh_arrays_digest(const mesh_data *mesh);
/* What document_bind_files does for a data: URI. */
void document_bind_embedded(document_file *file);

/* That file is no part of a flat scene. */
static inline bool document_is_frames_file(const job_document *document, size_t index) {
    return document->frames.kind == FRAMES_FILE && document->frames.file == index;
}

#define NO_ENVIRONMENT ((environment_spec){.file = NO_FILE, .strength = 1})
/* What a material is before its keys are read. */
extern const material_spec BLANK_MATERIAL;

/* Appends it to the document's materials. */
bool add_material(reader *r, const material_spec *material, uint32_t *index);

/* Gives the studio light to a valid document that has no light of its own. */
bool add_studio_light(reader *r, cJSON *root);
