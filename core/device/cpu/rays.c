/* Each geometry's user data is its first primitive. Embree reports every candidate hit to `offer_hit`, so that ties
 * are settled by rank and not by the shape of its BVH. */
#include "core/device/cpu/rays.h"

#include "core/kernel/motion.h"

#include <stdlib.h>

enum {
    GEOMETRY_TRIANGLES,
    GEOMETRY_SPHERES,
    GEOMETRY_FIRST_INSTANCE,
};

#if RTC_VERSION_MAJOR >= 4
typedef struct RTCRayQueryContext query_context;
#define query_begin rtcInitRayQueryContext
#define QUERY_ARGUMENTS(type, state) (&(struct type){.feature_mask = RTC_FEATURE_FLAG_ALL, .context = (state)})
#define query_closest(world, state, query) rtcIntersect1(world, query, QUERY_ARGUMENTS(RTCIntersectArguments, state))
#define query_blocked(world, state, query) rtcOccluded1(world, query, QUERY_ARGUMENTS(RTCOccludedArguments, state))
#else
typedef struct RTCIntersectContext query_context;
#define query_begin rtcInitIntersectContext
#define query_closest rtcIntersect1
#define query_blocked rtcOccluded1
#endif

struct ray_scene {
    scene_view view;
    uint32_t first_instances[WORLD_COUNT];
    size_t count;
    RTCScene *prototypes; /* NULL for one that is empty. */
};

typedef struct {
    query_context embree;
    const ray_scene *scene;
    uint32_t moving;         /* The instance that this search is within, if Embree does not know it; else NO_INDEX. */
    uint32_t first_instance; /* Of the world that is searched. */
    ray_hit best;
} hit_search;

static bool offer_hit(query_context *context, const primitive *shape, float t, vec2 weights) {
    hit_search *search = (hit_search *)context;
    ray_hit *best = &search->best;
    uint32_t geometry = context->instID[0];
    uint32_t placed = geometry == RTC_INVALID_GEOMETRY_ID ? search->moving
                                                          : search->first_instance + geometry - GEOMETRY_FIRST_INSTANCE;
    bool wins = t > 0 && (t < best->t || (t == best->t && best->primitive != NO_INDEX &&
                                          hit_rank(placed, shape->index) < hit_rank(best->instance, best->primitive)));
    if (wins) {
        *best = (ray_hit){t, weights, shape->index, placed, best->time};
    }
    return wins;
}

static void filter_triangle(const struct RTCFilterFunctionNArguments *call) {
    const struct RTCHit *hit = (const struct RTCHit *)call->hit;
    const primitive *triangles = call->geometryUserPtr;
    float t = ((const struct RTCRay *)call->ray)->tfar;
    if (!offer_hit(call->context, &triangles[hit->primID], t, v2(hit->u, hit->v))) {
        call->valid[0] = 0;
    }
}

static void bound_primitive(const struct RTCBoundsFunctionArguments *call) {
    dbox box = primitive_bounds((const primitive *)call->geometryUserPtr + call->primID);
    vec3 low = vec3_below(box.min);
    vec3 high = vec3_above(box.max);
    *call->bounds_o = (struct RTCBounds){low.x, low.y, low.z, 0, high.x, high.y, high.z, 0};
}

/* Embree's behaviour is undefined past this size of number, and for NaN. */
static bool is_traceable(ray r) {
    return v3_dot(r.origin, r.origin) + v3_dot(r.direction, r.direction) < 1e36f;
}

static struct RTCRay embree_ray(ray r, float t_end) {
    return (struct RTCRay){.org_x = r.origin.x,
                           .org_y = r.origin.y,
                           .org_z = r.origin.z,
                           .dir_x = r.direction.x,
                           .dir_y = r.direction.y,
                           .dir_z = r.direction.z,
                           .tfar = t_end,
                           .mask = UINT32_MAX};
}

static ray ray_of(const struct RTCRay *along) {
    return (ray){v3(along->org_x, along->org_y, along->org_z), v3(along->dir_x, along->dir_y, along->dir_z)};
}

/* Returns `best`, or a hit in the prototype that comes before it. */
static ray_hit search_prototype(const ray_scene *scene, uint32_t index, uint32_t moving, ray r, ray_hit best) {
    if (!scene->prototypes[index]) {
        return best;
    }
    hit_search search = {.scene = scene,
                         .moving = moving,
                         .first_instance = index < WORLD_COUNT ? scene->first_instances[index] : 0,
                         .best = best};
    query_begin(&search.embree);
    struct RTCRayHit query = {.ray = embree_ray(r, best.t), .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    if (is_traceable(r)) {
        query_closest(scene->prototypes[index], &search.embree, &query);
    }
    return search.best;
}

static void hit_moving_instance(const struct RTCIntersectFunctionNArguments *call) {
    hit_search *search = (hit_search *)call->context;
    struct RTCRay *along = &((struct RTCRayHit *)call->rayhit)->ray;
    uint32_t index = ((const primitive *)call->geometryUserPtr)->link;
    instance placed = instance_at(&search->scene->view, FEATURE_MOTION, index, search->best.time);
    search->best = search_prototype(search->scene, placed.prototype, index,
                                    ray_transform(&placed.to_object, ray_of(along)), search->best);
    along->tfar = search->best.t;
}

static float sphere_distance(const struct RTCRay *along, const primitive *sphere) {
    return intersect_sphere(ray_of(along), sphere->a, sphere->b.x);
}

static void hit_sphere(const struct RTCIntersectFunctionNArguments *call) {
    struct RTCRay *along = &((struct RTCRayHit *)call->rayhit)->ray;
    const primitive *sphere = (const primitive *)call->geometryUserPtr + call->primID;
    float t = sphere_distance(along, sphere);
    if (offer_hit(call->context, sphere, t, v2(0, 0))) {
        along->tfar = t;
    }
}

static void block_by_sphere(const struct RTCOccludedFunctionNArguments *call) {
    struct RTCRay *along = (struct RTCRay *)call->ray;
    float t = sphere_distance(along, (const primitive *)call->geometryUserPtr + call->primID);
    if (t > 0 && t < along->tfar) {
        along->tfar = -INFINITY;
    }
}

static void attach(RTCScene scene, RTCGeometry geometry, uint32_t id) {
    rtcCommitGeometry(geometry);
    rtcAttachGeometryByID(scene, geometry, id);
    rtcReleaseGeometry(geometry);
}

static void add_triangles(RTCDevice embree, RTCScene scene, const primitive *triangles, size_t count) {
    RTCGeometry geometry = rtcNewGeometry(embree, RTC_GEOMETRY_TYPE_TRIANGLE);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, triangles, 0,
                               sizeof *triangles / 3, 3 * count);
    uint32_t *indices =
        rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 3 * sizeof *indices, count);
    for (uint32_t i = 0; indices && i < 3 * count; i++) {
        indices[i] = i;
    }
    rtcSetGeometryUserData(geometry, (void *)triangles);
    rtcSetGeometryIntersectFilterFunction(geometry, filter_triangle);
    attach(scene, geometry, GEOMETRY_TRIANGLES);
}

static RTCGeometry own_geometry(RTCDevice embree, const primitive *first, uint32_t count, RTCIntersectFunctionN hit) {
    RTCGeometry geometry = rtcNewGeometry(embree, RTC_GEOMETRY_TYPE_USER);
    rtcSetGeometryUserPrimitiveCount(geometry, count);
    rtcSetGeometryUserData(geometry, (void *)first);
    rtcSetGeometryBoundsFunction(geometry, bound_primitive, NULL);
    rtcSetGeometryIntersectFunction(geometry, hit);
    return geometry;
}

static void add_spheres(RTCDevice embree, RTCScene scene, const primitive *spheres, uint32_t count) {
    RTCGeometry geometry = own_geometry(embree, spheres, count, hit_sphere);
    rtcSetGeometryOccludedFunction(geometry, block_by_sphere);
    attach(scene, geometry, GEOMETRY_SPHERES);
}

/* `built` holds the scenes of the prototypes that its instances use. */
static RTCScene build_prototype(RTCDevice embree, const scene_view *view, const prototype *run, const RTCScene *built) {
    RTCScene scene = rtcNewScene(embree);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    if (run->triangle_count) {
        add_triangles(embree, scene, &view->primitives[run->first], run->triangle_count);
    }
    if (run->sphere_count) {
        add_spheres(embree, scene, &view->primitives[run->first + run->triangle_count], run->sphere_count);
    }
    for (uint32_t i = 0; i < run->instance_count; i++) {
        const primitive *entry = &view->primitives[run->first + run->triangle_count + run->sphere_count + i];
        const instance *placed = &view->instances[entry->link];
        if (placed->motion != NO_INDEX) {
            attach(scene, own_geometry(embree, entry, 1, hit_moving_instance), GEOMETRY_FIRST_INSTANCE + i);
            continue;
        }
        RTCGeometry geometry = rtcNewGeometry(embree, RTC_GEOMETRY_TYPE_INSTANCE);
        rtcSetGeometryInstancedScene(geometry, built[placed->prototype]);
        rtcSetGeometryTransform(geometry, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, &placed->to_world);
        attach(scene, geometry, GEOMETRY_FIRST_INSTANCE + i);
    }
    rtcCommitScene(scene);
    return scene;
}

ray_scene *rays_open(kiln_error *error) {
    ray_scene *scene = calloc(1, sizeof *scene);
    if (!scene) {
        error_no_memory(error);
    }
    return scene;
}

bool rays_complete(ray_scene *scene, RTCDevice embree, const scene_file *file, const scene_view *view,
                   kiln_error *error) {
    if (file->prototype_count > scene->count) {
        RTCScene *more = reallocarray(scene->prototypes, file->prototype_count, sizeof(RTCScene));
        if (!more) {
            return error_no_memory(error);
        }
        scene->prototypes = more;
        while (scene->count < file->prototype_count) {
            more[scene->count++] = NULL;
        }
    }
    scene->view = *view;
    scene->first_instances[WORLD_LOOSE] = file->prototypes[WORLD_FIXED].instance_count;
    for (size_t i = file->prototype_count; i--;) {
        if (!scene->prototypes[i] && prototype_size(&file->prototypes[i])) {
            scene->prototypes[i] = build_prototype(embree, view, &file->prototypes[i], scene->prototypes);
            if (!embree_check(embree, error)) {
                rays_forget(scene, i, i + 1);
                return false;
            }
        }
    }
    return true;
}

void rays_forget(ray_scene *scene, size_t first, size_t end) {
    for (size_t i = first; i < end && i < scene->count; i++) {
        if (scene->prototypes[i]) {
            rtcReleaseScene(scene->prototypes[i]);
            scene->prototypes[i] = NULL;
        }
    }
}

ray_scene *rays_build(RTCDevice embree, const scene_file *file, kiln_error *error) {
    ray_scene *scene = rays_open(error);
    scene_view view = scene_file_view(file, file->sections);
    if (scene && !rays_complete(scene, embree, file, &view, error)) {
        rays_free(scene);
        return NULL;
    }
    return scene;
}

void rays_free(ray_scene *scene) {
    if (scene) {
        rays_forget(scene, 0, scene->count);
        free(scene->prototypes);
        free(scene);
    }
}

ray_hit rays_closest(const ray_scene *scene, ray r, float t_end, float time) {
    ray_hit best = {.t = t_end, .primitive = NO_INDEX, .instance = NO_INDEX, .time = time};
    best = search_prototype(scene, WORLD_FIXED, NO_INDEX, r, best);
    return scene->prototypes[WORLD_LOOSE] ? search_prototype(scene, WORLD_LOOSE, NO_INDEX, r, best) : best;
}

bool rays_blocked(const ray_scene *scene, ray r, float t_end) {
    query_context context;
    query_begin(&context);
    struct RTCRay query = embree_ray(r, t_end);
    for (world_kind world = 0; world < WORLD_COUNT; world++) {
        if (scene->prototypes[world] && query.tfar >= 0 && is_traceable(r)) {
            query_blocked(scene->prototypes[world], &context, &query);
        }
    }
    return query.tfar < 0;
}

void rays_trace(const ray_scene *scene, ray_query *queries, uint32_t count, bool any_hit) {
    for (ray_query *query = queries; query < queries + count; query++) {
        if (any_hit && !(scene->view.constants.features & FEATURE_MOTION)) {
            query->hit.primitive = rays_blocked(scene, query->ray, query->hit.t) ? 0 : NO_INDEX;
        } else {
            query->hit = rays_closest(scene, query->ray, query->hit.t, query->hit.time);
        }
    }
}
