/* Puts each copy of each shape into the scene: written out in the world, which is quicker to trace, or as an instance
 * of a prototype, which takes less memory and can move. That choice, and every number written, depend on nothing but
 * the document, so a frame of a batch is placed just as it would be alone. */
#include "core/flatten/draft.h"
#include "core/flatten/model_bounds.h"

#include <stdlib.h>

enum {
    SPARE_TRIANGLES = 1 << 22,       /* For the second and later copies of all shapes that are written out. */
    SPARE_LOOSE_TRIANGLES = 1 << 10, /* The same for the loose world, which a batch writes for each frame. */
    LARGE_WORLD_PRIMITIVES = 1 << 20,
    MOST_VERTICES_FOR_BOUNDS = 1 << 25, /* That are transformed, for one shape, to fit its instances' boxes. */
};

typedef struct {
    uint32_t shape_index;
    source_kind kind;
    uint32_t material_index;
    uint32_t tags;
    rgb emission;
    affine placement;
    bool is_instance;
    size_t object, number;
} object_copy;

/* Whether a sphere stays a sphere, with its texture, if it has one, still upright. */
static bool stays_plain_sphere(const affine *placement, bool textured) {
    double radius = dvec3_length(affine_column(placement, 0));
    bool plain = true;
    for (int i = 0; i < 3; i++) {
        dvec3 axis = dvec3_scale(affine_column(placement, i), 1 / radius);
        dvec3 next = dvec3_scale(affine_column(placement, (i + 1) % 3), 1 / radius);
        plain = plain && fabs(dvec3_length(axis) - 1) < 1e-6 && fabs(dvec3_dot(axis, next)) < 1e-6 &&
                (!textured || placement->m[i][i] > radius * (1 - 1e-12));
    }
    return plain;
}

bool draft_is_textured(const scene_draft *draft, uint32_t material_index) {
    const material *of = &draft->materials[material_index];
    return of->color_texture.kind != TEXTURE_NONE || draft->document->materials[material_index].maps;
}

static object_copy copy_of(const scene_draft *draft, size_t object, size_t copy) {
    uint32_t material_index = draft->document->objects[object].material;
    source_kind kind = kind_of_shape(draft->object_shapes[object]);
    bool textured = draft_is_textured(draft, material_index) || (draft->suits_any_material && kind != SHAPE_SPHERE);
    object_copy result = {.shape_index = draft->object_shapes[object],
                          .kind = kind,
                          .material_index = material_index,
                          .tags = material_index | (textured ? TAG_UVS : 0),
                          .emission = draft_sampled_emission(draft, object),
                          .object = object,
                          .number = copy,
                          .placement = draft_placement(draft, object, copy)};
    const source_shape *source = &draft->shapes[result.shape_index];
    result.is_instance = kind == SHAPE_SPHERE ? !stays_plain_sphere(&result.placement, textured)
                                              : source->is_shared || (source->point_count &&
                                                                      !stays_plain_sphere(&result.placement, false));
    result.is_instance = result.is_instance || draft->document->objects[object].motion;
    return result;
}

static void choose_shared_shapes(scene_draft *draft) {
    size_t spare[WORLD_COUNT] = {SPARE_TRIANGLES, SPARE_LOOSE_TRIANGLES};
    for (size_t i = 0; i < draft->shape_count; i++) {
        source_shape *source = &draft->shapes[i];
        size_t triangles = source->mesh.triangle_count + source->point_count;
        /* Two triangles take less room than an instance. */
        size_t extra = source->copies > 1 && triangles > 2 ? (source->copies - 1) * triangles : 0;
        source->is_shared =
            extra > spare[source->world] || (source->world == WORLD_LOOSE && kind_of_shape(i) == SHAPE_MESH);
        spare[source->world] -= source->is_shared ? 0 : extra;
    }
}

/* A prototype is centred and has about the size of its first instance, which keeps its numbers in a float's range. A
 * loose one, whose `placement` is NULL, has about the size 1. */
static void start_prototype(scene_draft *draft, uint32_t shape_index, const affine *placement) {
    source_shape *source = &draft->shapes[shape_index];
    bool is_sphere = kind_of_shape(shape_index) == SHAPE_SPHERE;
    double exponent = placement ? log2(fabs(affine_determinant(placement))) / 3
                                : -log2(fmax(dvec3_largest(dbox_size(source->bounds)), 1e-30));
    double scale = is_sphere ? 1 : exp2(round(exponent));
    source->to_prototype =
        affine_from_parts((dvec3){scale, scale, scale}, (dvec3){0}, dvec3_scale(dbox_center(source->bounds), -scale));
    source->prototype = (uint32_t)draft->prototype_count++;
    draft->prototypes[source->prototype] = (prototype){.triangle_count = (uint32_t)source->mesh.triangle_count,
                                                       .sphere_count = is_sphere ? 1 : (uint32_t)source->point_count};
}

/* `world` has the copy counted in. */
static uint32_t features_of_copy(const source_shape *source, const object_copy *copy, const prototype *world) {
    return (source->point_count || copy->kind == SHAPE_SPHERE ? FEATURE_SPHERES : 0) |
           (copy->is_instance ? FEATURE_INSTANCES : 0) | (source->mesh.triangle_count ? HINT_TRIANGLES : 0) |
           (prototype_size(world) > LARGE_WORLD_PRIMITIVES ? HINT_LARGE : 0);
}

/* Fills in the sizes of the prototypes. */
static void count_primitives(scene_draft *draft, draft_room *room) {
    for (size_t object = 0; object < draft->document->object_count; object++) {
        for (size_t i = 0; i < draft_copy_count(draft, object); i++) {
            object_copy copy = copy_of(draft, object, i);
            const source_shape *source = &draft->shapes[copy.shape_index];
            if (copy.is_instance && !source->prototype) {
                start_prototype(draft, copy.shape_index, source->world == WORLD_LOOSE ? NULL : &copy.placement);
            }
            prototype *world = &draft->prototypes[source->world];
            uint32_t spheres = (uint32_t)source->point_count + (copy.kind == SHAPE_SPHERE);
            world->instance_count += copy.is_instance;
            world->sphere_count += copy.is_instance ? 0 : spheres;
            world->triangle_count += copy.is_instance ? 0 : source->mesh.triangle_count;
            room->instances += copy.is_instance;
            room->run_labels += !copy.is_instance;
            draft->summary.constants.features |= features_of_copy(source, &copy, world);
        }
    }
}

static bool allocate_primitives(scene_draft *draft, kiln_error *error) {
    for (prototype *run = draft->prototypes; run < draft->prototypes + draft->prototype_count; run++) {
        run->first = (uint32_t)draft->primitive_count;
        draft->primitive_count += prototype_size(run);
    }
    arena *memory = &draft->memory;
    bool has_extras = draft->detail_count || draft->suits_any_material;
    draft->primitives = arena_alloc(memory, draft->primitive_count, sizeof *draft->primitives);
    draft->attributes = arena_alloc(memory, draft->primitive_count, sizeof *draft->attributes);
    draft->extras = arena_alloc(memory, has_extras ? draft->primitive_count : 0, sizeof *draft->extras);
    return (draft->primitives && draft->attributes && draft->extras) || error_no_memory(error);
}

static void write_prototype(scene_draft *draft, const source_shape *source) {
    const prototype *run = &draft->prototypes[source->prototype];
    draft_write_triangles(draft, source, &source->to_prototype, TAG_UVS, run->first);
    for (uint32_t i = 0; i < run->triangle_count; i++) {
        draft->primitives[run->first + i].link = i;
    }
    if (source->point_count) {
        draft_write_points(draft, source, &source->to_prototype, 0, run->first);
    } else if (run->sphere_count) {
        draft->primitives[run->first] = (primitive){.index = run->first, .b.x = 1, .tags = TAG_SPHERE | TAG_UVS};
    }
}

static void write_mesh(scene_draft *draft, const object_copy *copy, uint32_t first) {
    const source_shape *source = &draft->shapes[copy->shape_index];
    draft_write_triangles(draft, source, &copy->placement, copy->tags, first);
    uint32_t light = draft_emit_from_mesh(draft, copy->shape_index, &copy->placement, copy->emission);
    for (uint32_t i = 0; light != NO_INDEX && i < source->mesh.triangle_count; i++) {
        draft->primitives[first + i].link = copy->kind == SHAPE_QUAD ? light : light + i;
    }
}

static void write_sphere(scene_draft *draft, const object_copy *copy, uint32_t index) {
    draft->primitives[index] = (primitive){
        .a = vec3_from(affine_column(&copy->placement, 3)),
        .index = index,
        .b.x = (float)dvec3_length(affine_column(&copy->placement, 0)),
        .tags = copy->tags | TAG_SPHERE,
        .link = draft_emit_from_sphere(draft, copy->shape_index, &copy->placement, NO_INDEX, copy->emission)};
}

/* With room for the rounding of its transforms. */
static dbox instance_bounds(const scene_draft *draft, const object_copy *copy) {
    const source_shape *source = &draft->shapes[copy->shape_index];
    dbox box = draft_shape_bounds(draft, copy->shape_index, &copy->placement);
    size_t visits = source->world == WORLD_LOOSE ? source->cover_count : source->mesh.vertex_count;
    if (copy->kind == SHAPE_MESH && !source->point_count && source->copies * visits <= MOST_VERTICES_FOR_BOUNDS) {
        dbox tight = source->world == WORLD_LOOSE ? shape_cover_bounds(source, &copy->placement)
                                                  : mesh_bounds(&source->mesh, &copy->placement, true);
        box = (dbox){dvec3_max(box.min, tight.min), dvec3_min(box.max, tight.max)};
    }
    double margin = 0x1p-20 * dbox_reach(box);
    return dbox_around(dbox_center(box), dvec3_add(dvec3_scale(dbox_size(box), 0.5), (dvec3){margin, margin, margin}));
}

static void write_instance(scene_draft *draft, const object_copy *copy, uint32_t index) {
    uint32_t number = (uint32_t)draft->instance_count++;
    const source_shape *source = &draft->shapes[copy->shape_index];
    affine from_prototype = affine_inverse(&source->to_prototype);
    affine to_world = affine_then(&from_prototype, &copy->placement);
    affine to_object = affine_inverse(&to_world);
    draft->instances[number] = (instance){
        .to_object = transform_from(&to_object),
        .to_world = transform_from(&to_world),
        .prototype = source->prototype,
        .material = copy->material_index,
        .motion = NO_INDEX,
        .first_light = copy->kind == SHAPE_SPHERE
                           ? draft_emit_from_sphere(draft, copy->shape_index, &copy->placement, number, copy->emission)
                           : draft_emit_from_mesh(draft, copy->shape_index, &copy->placement, copy->emission)};
    dbox box = instance_bounds(draft, copy);
    if (draft->document->objects[copy->object].motion) {
        instance_motion *path = &draft->motions[draft->motion_count];
        *path = draft_motion_of(draft, copy->object, copy->number, &to_world);
        box = dbox_join(box, motion_bounds(path, dbox_transform(&source->to_prototype, source->bounds)));
        draft->instances[number].motion = (uint32_t)draft->motion_count++;
        draft->summary.constants.features |= FEATURE_MOTION;
    }
    draft->primitives[index] = (primitive){
        .a = vec3_below(box.min), .index = index, .b = vec3_above(box.max), .tags = TAG_INSTANCE, .link = number};
}

static copy_label label_of(const scene_draft *draft, const object_copy *copy, uint32_t first) {
    const object_spec *spec = &draft->document->objects[copy->object];
    return (copy_label){first, spec->id, spec->instance_id + (uint32_t)(copy->number % object_copy_count(spec))};
}

/* `next` has the index of the world's next primitive of each kind, in place of their counts. */
static void write_copy(scene_draft *draft, const object_copy *copy, prototype *next) {
    const source_shape *source = &draft->shapes[copy->shape_index];
    if (copy->is_instance) {
        draft->instance_labels[draft->instance_count] = label_of(draft, copy, 0);
        write_instance(draft, copy, next->instance_count++);
        return;
    }
    uint32_t first = source->mesh.triangle_count ? next->triangle_count : next->sphere_count;
    draft->run_labels[draft->summary.constants.run_label_count++] = label_of(draft, copy, first);
    if (copy->kind == SHAPE_SPHERE) {
        write_sphere(draft, copy, next->sphere_count++);
    } else if (source->point_count) {
        draft_write_points(draft, source, &copy->placement, copy->material_index, first);
        next->sphere_count += source->point_count;
    } else {
        write_mesh(draft, copy, first);
        next->triangle_count += source->mesh.triangle_count;
    }
}

static int compare_labels(const void *a, const void *b) {
    uint32_t first = ((const copy_label *)a)->first;
    uint32_t second = ((const copy_label *)b)->first;
    return (first > second) - (first < second);
}

static void write_world(scene_draft *draft, world_kind world) {
    const prototype *run = &draft->prototypes[world];
    prototype next = {.triangle_count = run->first,
                      .sphere_count = run->first + run->triangle_count,
                      .instance_count = run->first + run->triangle_count + run->sphere_count};
    uint32_t first_label = draft->summary.constants.run_label_count;
    for (size_t object = 0; object < draft->document->object_count; object++) {
        const object_spec *spec = &draft->document->objects[object];
        size_t copies = world_of(spec) == world ? draft_copy_count(draft, object) : 0;
        size_t first_emitter = draft->emitter_count;
        for (size_t i = 0; i < copies; i++) {
            object_copy copy = copy_of(draft, object, i);
            write_copy(draft, &copy, &next);
        }
        for (size_t i = first_emitter; i < draft->emitter_count; i++) {
            draft->emitters[i].trail = spec->material;
        }
    }
    if (run->triangle_count && run->sphere_count) {
        qsort(&draft->run_labels[first_label], draft->summary.constants.run_label_count - first_label,
              sizeof(copy_label), compare_labels);
    }
}

bool draft_plan_worlds(scene_draft *draft, draft_room *room, kiln_error *error) {
    draft->prototypes = arena_alloc(&draft->memory, WORLD_COUNT + draft->shape_count, sizeof *draft->prototypes);
    if (!draft->prototypes) {
        return error_no_memory(error);
    }
    draft->prototype_count = WORLD_COUNT;
    *room = (draft_room){.emitters = draft->document->light_count};
    choose_shared_shapes(draft);
    count_primitives(draft, room);
    for (world_kind world = 0; world < WORLD_COUNT; world++) {
        room->emitters += draft->skips[world] ? 0 : draft_count_emitters(draft, world);
    }
    return allocate_primitives(draft, error);
}

void draft_write_worlds(scene_draft *draft) {
    for (const source_shape *source = draft->shapes; source < draft->shapes + draft->shape_count; source++) {
        if (source->prototype && !(draft->supplier && source->world == WORLD_LOOSE)) {
            write_prototype(draft, source);
        }
    }
    write_world(draft, WORLD_FIXED);
    write_world(draft, WORLD_LOOSE);
}

bool draft_place(scene_draft *draft, kiln_error *error) {
    draft_room room = {0};
    if (!draft_plan_worlds(draft, &room, error)) {
        return false;
    }
    arena *memory = &draft->memory;
    draft->emitters = arena_alloc(memory, room.emitters, sizeof *draft->emitters);
    draft->instances = arena_alloc(memory, room.instances, sizeof *draft->instances);
    draft->motions = arena_alloc(memory, draft->detail_count ? room.instances : 0, sizeof *draft->motions);
    draft->instance_labels = arena_alloc(memory, room.instances, sizeof *draft->instance_labels);
    draft->run_labels = arena_alloc(memory, room.run_labels, sizeof *draft->run_labels);
    if (!draft->emitters || !draft->instances || !draft->motions || !draft->instance_labels || !draft->run_labels) {
        return error_no_memory(error);
    }
    draft_write_worlds(draft);
    return true;
}

bool draft_place_alone(scene_draft *draft, uint32_t shape_index, kiln_error *error) {
    draft->prototypes = arena_alloc(&draft->memory, 1, sizeof *draft->prototypes);
    if (!draft->prototypes) {
        return error_no_memory(error);
    }
    start_prototype(draft, shape_index, NULL);
    if (!allocate_primitives(draft, error)) {
        return false;
    }
    write_prototype(draft, &draft->shapes[shape_index]);
    return true;
}
