/* Who is who in a flat scene: what the ID passes' numbers stand for. Only the host reads it. */
#pragma once

#include "core/base/affine.h"
#include "core/base/file.h"

#define ROSTER_NO_NAME UINT32_MAX

typedef struct {
    /* From the coordinates in its file or in the document, through `up`, `fit`, `transform` and `rest`. */
    affine to_world;
    uint32_t id;
    uint32_t name;        /* Where it starts in the names, or ROSTER_NO_NAME. */
    uint32_t instance_id; /* Of its first copy. Those of the others follow. */
    uint32_t first_instance, instance_count;
    uint32_t has_instances; /* If not, it is one copy. An empty list is none. */
} roster_object;

typedef struct {
    uint32_t id;
    uint32_t name;
} roster_material;

typedef enum {
    ROSTER_OBJECTS,   /* roster_object, in the document's order. */
    ROSTER_INSTANCES, /* affine, each applied after its object's `to_world`. */
    ROSTER_MATERIALS, /* roster_material, for those that have a name. */
    ROSTER_NAMES,     /* Strings, each with its final 0. */
    ROSTER_PART_COUNT,
} roster_part;

typedef struct {
    byte_span parts[ROSTER_PART_COUNT];
} scene_roster;
