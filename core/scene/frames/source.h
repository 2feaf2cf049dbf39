/* The state from which a batch's frames are read, which frames.c and the files that read a change share.
 *
 * Reading a change takes time for what it touches, not for the base. So `frame` has lasting copies of the base's
 * materials and files, to which a change adds, and whose changed entries are put back before the next. Its objects are
 * only those that the change touches, until frame_complete.
 *
 * Every change is read once, in order, before any frame is asked for. That check gives new names their IDs. */
#pragma once

#include "core/base/lasting.h"
#include "core/json/lines.h"
#include "core/scene/read/parts.h"

enum {
    MOST_SUGGESTIONS = 4096 /* Of the base's names, for one that is misspelt. */
};

/* A name that an object has in the base or in any frame. */
typedef struct {
    const char *name;
    const cJSON *json; /* In the base; NULL if frames add it. */
    uint32_t number;   /* Its index in the base, or past those. */
    uint32_t most_copies, instance_id;
    uint32_t material_id; /* For a material that is written in it; 0 until it needs one. */
    bool is_ambiguous;    /* Several objects of the base have the name. */
    bool has_lacked_id;   /* In some frame. */
} object_slot;

/* The base's objects that have a named material. */
typedef struct {
    const cJSON *json;
    uint32_t users, users_without_file;
} material_slot;

typedef struct {
    uint32_t slot;
    bool is_removed;
    object_spec spec;
} touched_object;

struct frame_source {
    job_document *batch;
    cJSON *root;
    reader base;           /* As the base left it. Its file names go on to those of frames. */
    name_index overridden; /* The keys of `render` that the query sets. */
    const cJSON **changes; /* Of FRAMES_LIST. */
    json_lines *lines;     /* Of FRAMES_FILE. */
    bool is_checked;
    struct sha256_ctx stocked;
    const char *doubted_name; /* That of DOUBT_REMOVAL. */

    name_index object_names; /* Each gives an index in `objects`. */
    lasting_list objects;    /* object_slot. */
    size_t added_objects;
    material_slot *materials; /* For the named ones, which come first in the base. */
    size_t named_material_count, base_material_count, most_materials;
    name_index added_materials; /* Each gives an ID. */
    size_t added_material_count;
    uint32_t default_material_id; /* If the base has no such material; 0 until it is needed. */
    size_t base_copies, base_file_count;
    lasting_list working_materials, working_files;

    /* The change that was read last. What it adds lives in the arena of `frame`. */
    uint32_t number;
    cJSON *parsed;
    reader change;
    job_document frame;
    job_document shown; /* What was last made of it. */
    bool has_environment, changes_environment, changes_attribute;
    uint32_t *patched; /* Indices of the base's materials. */
    size_t patched_count, patched_capacity;
    touched_object *touched;
    size_t touched_count;
};

/* For the key "frames". It only notes the kind, and what the key itself says. */
value_reader read_frames;
extern const family FRAMES_FAMILY; /* frames_spec */
/* Once the base has been read without error: checks what can be checked. The document takes `root`, and `r`'s names. */
void frames_begin(reader *r, cJSON *root, const render_override *overrides, size_t override_count);
/* Takes NULL. */
void frame_source_free(frame_source *source);

/* Makes a change the one in hand, and reports its errors. */
bool frame_read_change(frame_source *source, uint32_t number, const cJSON *change, error_list *errors);
/* Frees the one in hand, and leaves `frame` as the base, with no objects. */
void frame_forget(frame_source *source);
/* The parts of frame_read_change. They write to the frame_source. */
value_reader read_changed_materials;
value_reader read_changed_objects;
bool check_material_users(reader *r, frame_source *source);

/* Finds the base's named objects and materials. */
bool frame_index_base(frame_source *source);
void frame_count_user(frame_source *source, const object_spec *object, int step);
/* Keeps what the change in hand adds for all frames, as it is checked, and settles the IDs when all have been. */
bool frame_remember(frame_source *source, const cJSON *change);
bool frame_settle(frame_source *source);

/* For the change in hand: the first puts its line or number before a message, and the second points to
 * /frames/NUMBER/`part`/`name` and then `rest`. */
void frame_name(const frame_source *source, kiln_error *error);
void frame_locate(const frame_source *source, const char *part, const char *name, const char *rest, kiln_error *error);

/* These note a document's doubts. A batch needs the first again once all its changes have been through the second. */
void doubt_base_ids(job_document *document);
bool doubt_change(frame_source *source, const cJSON *change);

/* These make `shown`: the whole frame, or what its change touches. */
bool frame_complete(frame_source *source);
bool frame_extract(frame_source *source);

static inline object_slot *frame_slot(const frame_source *source, size_t index) {
    return (object_slot *)source->objects.items + index;
}

/* An object names its own material, and then one for each change to its model's. */
static inline size_t object_material_count(const object_spec *object) {
    return 1 + (object_has_mesh(object) ? object->mesh.change_count : 0);
}

static inline uint32_t object_material_at(const object_spec *object, size_t index) {
    return index ? object->mesh.changes[index - 1].material : object->material;
}

/* Whether the base's material at this index was written in an object, and so belongs to it. */
static inline bool frame_is_own_material(const frame_source *source, uint32_t index) {
    return index >= source->named_material_count && index != source->base.default_material;
}
