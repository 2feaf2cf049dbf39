/* The state of draft_expand, which its files share. Everything lives in the draft's arena. */
#pragma once

#include "core/flatten/draft.h"

/* One way to draw a part, which all objects that draw it so share. */
typedef struct part_form part_form;
struct part_form {
    part_form *next;
    const attribute_colors *colors_from; /* Or NULL. */
    bool has_own_colors;
    double radius; /* 0 for triangles. */
    mesh_data arrays;
    uint32_t geometry;
};

/* A file, imported once for each attribute that is asked of it. Its parts have no singular placements. */
struct loaded_model {
    loaded_model *next;
    uint32_t file;
    const char *attribute;
    bool as_points;
    digest contents; /* From a supplier: the name under which it has the model. */
    uint32_t first_material_id;
    model_data data;
    part_form **forms;     /* For each part. */
    uint32_t *materials;   /* For each of its materials, its index in the plain document, or NO_MATERIAL. */
    uint32_t *image_files; /* For each image, its index in the plain document's files, or NO_FILE. */
};

typedef struct {
    scene_draft *draft;
    job_document *plain;
    size_t object_capacity, material_capacity, light_capacity, file_capacity;
    loaded_model **models; /* For each of the document's own files. */
    uint32_t white;        /* The material that shows a mesh's own colours, or NO_MATERIAL. */
    size_t copies, suns;
    uint32_t camera_object; /* The number of the one whose camera the scene has. */
    kiln_error *error;
} expansion;

/* The array, or a larger copy, with room for one more item. The capacity of a borrowed array is 0. */
void *expansion_grow(expansion *self, void *items, size_t count, size_t *capacity, size_t size);

/* Gives the model of a mesh or points object, which is imported the first time. NULL on failure. */
loaded_model *expansion_load(expansion *self, const object_spec *object);
/* Fills in the data of an object's model, with no help from a supplier. */
bool draft_read_model(scene_draft *draft, const object_spec *object, loaded_model *model, kiln_error *error);
/* In the space of the part's own mesh. */
double part_default_radius(model_part *part);
/* Adds the model's lights, and its camera if it is the first. `to_scene` leaves out the object's instances. */
bool expansion_add_lights_and_camera(expansion *self, const object_spec *object, const model_data *model,
                                     const affine *to_scene);

/* Gives each part of the model its material in the plain document, as the object asks. The object is `scale`
 * times the model's size. */
bool expansion_choose_materials(expansion *self, const object_spec *object, loaded_model *model, double scale,
                                uint32_t *out);
