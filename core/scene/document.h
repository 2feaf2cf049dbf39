/* The job document, checked and with its defaults filled in. Everything that it points to lives in its arena.
 * Any thread may parse; a document belongs to one thread at a time. Colours are linear Rec. 709, as x, y, z. */
#pragma once

#include "core/base/arena.h"
#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/look.h"
#include "core/import/mesh.h"
#include "core/scene/view.h"

/* A file that the document names. Each distinct name appears once. */
typedef struct {
    const char *name;    /* As written; shortened for a data: URI. */
    const char *pointer; /* Where it is first named. */
    uint64_t line;       /* The same, in a file of frames; else 0. */
    byte_span embedded;  /* A data: URI's bytes; `data` is NULL for any other file. */
    digest sha256;       /* Of its contents; set by document_bind_files, as is the next. */
    const char *path;    /* Under which it was sent, in canonical_path's spelling. Empty for a data: URI. */
    bool is_model;
    /* Set when a document is expanded, for an image of a model: the model's contents, and its number there. */
    const digest *holder;
    uint32_t image;
} document_file;

/* A file that came with the job. */
typedef struct {
    const char *name; /* As the sender gave it: any bytes, never used as a path. */
    digest sha256;
} sent_file;

typedef enum {
    OBJECT_SPHERE,
    OBJECT_QUAD,
    OBJECT_BOX,
    OBJECT_MESH,
    OBJECT_POINTS, /* Described by `mesh` too. */
} object_type;

typedef enum {
    SMOOTH_IF_NORMALS,
    SMOOTH_ALWAYS,
    SMOOTH_NEVER,
} smooth_mode;

typedef enum {
    UP_Y,
    UP_Z,
} up_axis;

/* A change to the materials of a model that have this name. */
typedef struct {
    const char *name;
    uint32_t material; /* An index into the document's `materials`, which has the new values. */
    uint32_t keys;     /* Which of them count, as material_change_apply reads it. */
} material_change;

typedef struct {
    mesh_data arrays; /* With every index in range. */
    uint32_t file;    /* An index into `files`, or NO_FILE for arrays in the document. */
    smooth_mode smooth;
    double radius; /* Of points, after `fit`; 0 to take it from their spacing. */
    double fit;    /* Unless 0, the length of its longest side. */
    double rest;
    up_axis up;
    bool rests;        /* With its lowest point at `rest`. */
    bool has_material; /* The object's own, which replaces those of the file. */
    const material_change *changes;
    size_t change_count;
    const digest *contents; /* Of `arrays`, in a frame. In one that is expanded, of the model that they are from. */

    /* Set when a document is expanded, after which all meshes are arrays: */
    uint32_t geometry;        /* Unless 0, objects with the same number have the same arrays. */
    uint32_t part;            /* Of its model. */
    const affine *placements; /* Each invertible and applied before `transform`. NULL for one copy, as it is. */
    size_t placement_count;
    const attribute_colors *colors_from; /* Unless NULL, its colours are still to be made from its values. */
} mesh_spec;

typedef struct {
    object_type type;
    uint32_t number;         /* Its place in "objects", which the parts of a model share. */
    const char *name;        /* Or NULL. */
    uint32_t id;             /* In the object_id pass. */
    bool has_id;             /* If not, that comes of its place. */
    uint32_t instance_id;    /* Of its first copy. Those of its other instances follow. */
    uint32_t material;       /* An index into `materials`. */
    affine transform;        /* Invertible. */
    const affine *instances; /* Each invertible and applied after `transform`. NULL if the key is absent. */
    size_t instance_count;
    const affine *motion; /* What `transform` is when the shutter closes. NULL if it does not move. */
    union {
        struct {
            dvec3 center;
            double radius;
        } sphere;
        struct {
            dvec3 corner, u, v;
        } quad;
        struct {
            dvec3 min, max;
        } box;
        mesh_spec mesh;
    };
} object_spec;

static inline size_t object_copy_count(const object_spec *object) {
    return object->instances ? object->instance_count : 1;
}

static inline bool object_has_mesh(const object_spec *object) {
    return object->type == OBJECT_MESH || object->type == OBJECT_POINTS;
}

/* A plain colour is a gradient with equal ends, and no environment is a black one. */
typedef struct {
    dvec3 bottom, top;
    uint32_t file; /* The image, which replaces the gradient, or NO_FILE. */
    double rotate; /* Degrees about +Y. */
    double strength;
} environment_spec;

/* The rest of an expression job, whose view counts its formulas. Parsing does not compile them. */
typedef struct {
    const char **texts;
    const char **input_names;
    uint32_t *input_files; /* Indices into `files`, as is the next. */
    uint32_t target_file;  /* If the view says that it is scored. */
    uint32_t input_count;
    uint64_t grey_inputs;       /* As an expr_scope has them. Set by whoever has read the images. */
    bool has_width, has_height; /* The document or the query gives them. */
} formula_spec;

typedef enum {
    FRAMES_NONE,
    FRAMES_ORBIT,
    FRAMES_LIST,
    FRAMES_FILE,
} frames_kind;

typedef struct frame_source frame_source;

/* What makes a job a batch. See frames.h. For FRAMES_FILE, all but the first two await document_read_frames. */
typedef struct {
    frames_kind kind;
    uint32_t file; /* Of FRAMES_FILE; an index into `files`. */
    uint32_t count;
    /* If not, frames differ only in their views, and share the document's own flat scene. This alone is also set in a
     * frame, if its scene is not the base's. */
    bool changes_scene;
    render_settings largest; /* Of the frame with the most pixels. */
    uint64_t pixels;         /* Of all frames, */
    double paths;            /* as are these. */
    digest stocked;          /* Of the changes, less their views, lights and ordinary poses. */
    frame_source *source;
} frames_spec;

typedef enum {
    DOUBT_ID,       /* One object is given the ID that another has by default. */
    DOUBT_MATERIAL, /* A frame changes a material that is not there. */
    DOUBT_REMOVAL,  /* A frame removes an object that is never there. */
    DOUBT_KIND_COUNT,
} doubt_kind;

typedef struct {
    const char *name;     /* NULL if absent. */
    const char *metadata; /* JSON text; NULL if absent. */
    job_view view;
    formula_spec formulas;
    frames_spec frames;
    environment_spec environment; /* With `lights`, holds the studio light if the document has no light of its own. */
    material_spec *materials;     /* Named ones, those written in place, and the default if an object needs it. */
    size_t material_count;
    uint32_t last_material_id; /* Those of its models' materials come after. */
    object_spec *objects;
    size_t object_count;
    light_spec *lights;
    size_t light_count;
    document_file *files;
    size_t file_count;
    /* Set by document_bind_files if there is a model: the sent files that it may name, in the order of their paths. */
    sent_file *companions;
    size_t companion_count;
    kiln_error *doubts; /* One of each kind, with no code where there is none. */
    arena memory;
} job_document;

/* A key of `render` and its value as a query string has it, such as "samples" and "64". */
typedef struct {
    const char *key, *value;
} render_override;

/* Returns NULL with at least one entry in `errors` if the text is not a valid job. */
job_document *document_parse(byte_span text, const render_override *overrides, size_t override_count,
                             error_list *errors);
void document_free(job_document *document);

/* Finds each file that the document names among those sent: by relative path, else by a unique base name. */
bool document_bind_files(job_document *document, const sent_file *sent, size_t sent_count, error_list *errors);

/* Puts the file's name and pointer on an error about its contents, and returns false. */
bool document_file_blame(const document_file *file, kiln_error *error);

/* Finds a file that the model `files[model]` names. See model_source for what it forgives. */
bool document_find_companion(const job_document *document, uint32_t model, const char *name, digest *out,
                             kiln_error *error);

/* Appends what is valid in the document but may well be a slip. */
void document_add_doubts(const job_document *document, error_list *warnings);

/* Equal for two bound documents whose flat scenes are the same: it covers everything but the view, the name and the
 * metadata. Of a batch that changes its scene it names the stock. Of an expression job it covers the images and their
 * precision, and not the formulas. It covers the doubts too, since an import's warnings are kept with it. */
digest document_scene_digest(const job_document *document);

/* Checks the text as document_parse does, and returns it as JSON with its defaults filled in, for the caller to free.
 */
char *document_with_defaults(byte_span text, const render_override *overrides, size_t override_count,
                             error_list *errors);
