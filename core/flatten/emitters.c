/* Turns glowing surfaces into emitters. */
#include "core/flatten/draft.h"

enum {
    MOST_SAMPLED_EMITTERS = 1 << 22, /* Of the surfaces of a world. */
    SIZE_CLASSES = 32,
};

static size_t emitters_in(const scene_draft *draft, uint32_t shape_index) {
    source_kind kind = kind_of_shape(shape_index);
    return kind == SHAPE_SPHERE || kind == SHAPE_QUAD ? 1 : draft->shapes[shape_index].mesh.triangle_count;
}

static uint32_t reserve(scene_draft *draft, uint32_t shape_index, rgb radiance) {
    size_t count = emitters_in(draft, shape_index);
    if (!(v3_largest(radiance) > 0) || !count ||
        count > draft->largest_sampled_shapes[draft->shapes[shape_index].world]) {
        return NO_INDEX;
    }
    draft->emitter_count += count;
    return (uint32_t)(draft->emitter_count - count);
}

/* `normal` is a unit, and the box holds the numbers that are rounded on the way to a hit. */
static float clearance_in(dbox box, dvec3 normal, bool instanced) {
    dvec3 sizes = dvec3_add(dvec3_abs(dbox_center(box)), dbox_size(box));
    return (float)(instanced ? 0x1p-18 * dvec3_largest(sizes) : 0x1p-20 * dvec3_dot(dvec3_abs(normal), sizes));
}

uint32_t draft_emit_from_mesh(scene_draft *draft, uint32_t shape_index, const affine *placement, rgb radiance) {
    const source_shape *source = &draft->shapes[shape_index];
    uint32_t first = reserve(draft, shape_index, radiance);
    if (first == NO_INDEX) {
        return first;
    }
    bool mirrored = affine_determinant(placement) < 0;
    bool is_quad = kind_of_shape(shape_index) == SHAPE_QUAD;
    dbox whole = draft_shape_bounds(draft, shape_index, placement);
    for (size_t i = 0; i < emitters_in(draft, shape_index); i++) {
        /* The quad's corners 1 and 3 lie along its edges. */
        uint32_t corners[3] = {0, mirrored ? 3 : 1, mirrored ? 1 : 3};
        if (!is_quad) {
            shape_front_corners(source, i, mirrored, corners);
        }
        dvec3 a = affine_point(placement, source->mesh.positions[corners[0]]);
        dvec3 b = affine_point(placement, source->mesh.positions[corners[1]]);
        dvec3 c = affine_point(placement, source->mesh.positions[corners[2]]);
        dbox own = is_quad || source->is_shared ? whole : dbox_include(dbox_include((dbox){a, a}, b), c);
        dvec3 normal = dvec3_unit(dvec3_cross(dvec3_sub(b, a), dvec3_sub(c, a)));
        draft->emitters[first + i] = (emitter){.origin = vec3_from(a),
                                               .shape = is_quad ? EMITTER_PARALLELOGRAM : EMITTER_TRIANGLE,
                                               .edge_u = v3_sub(vec3_from(b), vec3_from(a)),
                                               .edge_v = v3_sub(vec3_from(c), vec3_from(a)),
                                               .instance = NO_INDEX,
                                               .emission = radiance,
                                               .clearance = clearance_in(own, normal, source->is_shared)};
    }
    return first;
}

uint32_t draft_emit_from_sphere(scene_draft *draft, uint32_t shape_index, const affine *placement,
                                uint32_t instance_index, rgb radiance) {
    uint32_t index = reserve(draft, shape_index, radiance);
    if (index == NO_INDEX) {
        return index;
    }
    bool instanced = instance_index != NO_INDEX;
    dbox box = draft_shape_bounds(draft, shape_index, placement);
    draft->emitters[index] = (emitter){.origin = instanced ? v3_all(0) : vec3_from(affine_column(placement, 3)),
                                       .shape = EMITTER_SPHERE,
                                       .edge_u.x = instanced ? 1 : (float)dvec3_length(affine_column(placement, 0)),
                                       .instance = instance_index,
                                       .emission = radiance,
                                       .clearance = clearance_in(box, dvec3_unit((dvec3){1, 1, 1}), instanced)};
    return index;
}

/* Whole shapes are left out, the ones with the most triangles first, so that a dense mesh never costs a lamp its place.
 */
size_t draft_count_emitters(scene_draft *draft, world_kind world) {
    size_t by_size[SIZE_CLASSES] = {0}; /* Class n has the shapes with fewer than 2^n emitters. */
    size_t first_objects[SIZE_CLASSES] = {0};
    for (size_t object = draft->document->object_count; object--;) {
        size_t count = emitters_in(draft, draft->object_shapes[object]);
        if (world_of(&draft->document->objects[object]) == world && count &&
            v3_largest(draft_sampled_emission(draft, object)) > 0) {
            int size_class = ilogb((double)count) + 1;
            by_size[size_class] += count * draft_copy_count(draft, object);
            first_objects[size_class] = draft->document->objects[object].number;
        }
    }
    size_t total = 0;
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
        if (total + by_size[size_class] > MOST_SAMPLED_EMITTERS) {
            kiln_error *warning = error_list_add(draft->warnings);
            error_set(
                warning, ERROR_INVALID,
                "over %d triangles glow, so this mesh and any larger ones are not sampled as lights, which is right "
                "but noisy; simplify them",
                MOST_SAMPLED_EMITTERS);
            error_locate(warning, "/objects/%zu", first_objects[size_class]);
            break;
        }
        total += by_size[size_class];
        draft->largest_sampled_shapes[world] = ((size_t)1 << size_class) - 1;
    }
    return total;
}
