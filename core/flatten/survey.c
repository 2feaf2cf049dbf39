/* Chooses the flat scene's origin. Single precision is finest around it, so it belongs among the typical objects,
 * however far those are from the document's origin or from the middle of a huge floor. */
#include "core/flatten/draft.h"

#include <stdlib.h>

enum {
    MOST_SURVEYED = 1024,
    FLOOR_RATIO = 64,
    FARTHEST_SIZES = 256, /* From the origin, in their own size, at which objects still have fine detail. */
};

typedef struct {
    double x[MOST_SURVEYED], y[MOST_SURVEYED], z[MOST_SURVEYED], sizes[MOST_SURVEYED];
    size_t count;
} survey;

static int compare_doubles(const void *a, const void *b) {
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[(count - 1) / 2];
}

/* Leaves out the objects that are far larger than the typical one, such as a floor, whose middle says nothing about
 * where the detail is. Returns the typical size. */
static double keep_typical(survey *seen) {
    double sorted[MOST_SURVEYED];
    memcpy(sorted, seen->sizes, seen->count * sizeof *sorted);
    double typical_size = median(sorted, seen->count);
    size_t kept = 0;
    for (size_t i = 0; i < seen->count; i++) {
        if (seen->sizes[i] <= FLOOR_RATIO * typical_size) {
            seen->x[kept] = seen->x[i];
            seen->y[kept] = seen->y[i];
            seen->z[kept++] = seen->z[i];
        }
    }
    seen->count = kept;
    return typical_size;
}

/* A grid coarser than the objects lets a scene near the document's origin keep it, and its round numbers. */
static dvec3 on_grid(dvec3 point, double least_step) {
    double grid = exp2(ceil(log2(fmax(least_step, 1e-30))));
    return (dvec3){grid * round(point.x / grid), grid * round(point.y / grid), grid * round(point.z / grid)};
}

static void survey_add(survey *seen, dbox box) {
    dvec3 center = dbox_center(box);
    seen->x[seen->count] = center.x;
    seen->y[seen->count] = center.y;
    seen->z[seen->count] = center.z;
    seen->sizes[seen->count++] = dvec3_largest(dbox_size(box));
}

static bool refuse_too_far(const object_spec *spec, size_t copy, kiln_error *error) {
    error_set(error, ERROR_INVALID, "the object reaches past %g from the origin; move it closer or scale it down",
              LIMIT_COORDINATE);
    return spec->instances ? error_locate(error, "/objects/%u/instances/%zu", spec->number, copy % spec->instance_count)
                           : error_locate(error, "/objects/%u", spec->number);
}

/* Whether it and its inverse stay finite in single precision, anywhere within LIMIT_COORDINATE. */
static bool has_usable_scale(const affine *placement) {
    bool usable = true;
    for (int axis = 0; axis < 3; axis++) {
        double square = dvec3_dot(affine_column(placement, axis), affine_column(placement, axis));
        usable = usable && square >= 1e-50 && square <= 1e60;
    }
    return usable;
}

static bool refuse_scale(const object_spec *spec, kiln_error *error) {
    error_set(error, ERROR_INVALID, "the object's size or scale is below 1e-25 or above 1e30; use other units");
    return error_locate(error, "/objects/%u", spec->number);
}

static bool survey_world(scene_draft *draft, world_kind world, kiln_error *error) {
    size_t total = 0;
    for (size_t i = 0; i < draft->shape_count; i++) {
        total += draft->shapes[i].world == world ? draft->shapes[i].copies : 0;
    }
    size_t stride = total / MOST_SURVEYED + 1;
    size_t passed = 0;
    survey seen = {0};
    dbox bounds = DBOX_EMPTY;
    for (size_t object = 0; object < draft->document->object_count; object++) {
        size_t copies = world_of(&draft->document->objects[object]) == world ? draft_copy_count(draft, object) : 0;
        for (size_t copy = 0; copy < copies; copy++) {
            affine placement = draft_placement(draft, object, copy);
            dbox box = draft_shape_bounds(draft, draft->object_shapes[object], &placement);
            if (!(dbox_reach(box) <= LIMIT_COORDINATE)) {
                return refuse_too_far(&draft->document->objects[object], copy, error);
            }
            if (!has_usable_scale(&placement)) {
                return refuse_scale(&draft->document->objects[object], error);
            }
            /* A shadow catcher is not part of the picture that is framed. */
            bool is_unseen = draft->materials[draft->document->objects[object].material].bsdf == BSDF_SHADOW_CATCHER;
            bounds = is_unseen ? bounds : dbox_join(bounds, box);
            if (passed++ % stride == 0) {
                survey_add(&seen, box);
            }
        }
    }
    world_survey found = {
        .has_copies = total > 0, .has_bounds = !dbox_is_empty(bounds), .bounds = bounds, .typical_size = 1};
    if (found.has_bounds) {
        found.typical_size = keep_typical(&seen);
        dvec3 middle = {median(seen.x, seen.count), median(seen.y, seen.count), median(seen.z, seen.count)};
        found.origin = on_grid(middle, 4 * found.typical_size);
    }
    draft->surveys[world] = found;
    return true;
}

bool draft_survey(scene_draft *draft, kiln_error *error) {
    return (draft->skips[WORLD_FIXED] || survey_world(draft, WORLD_FIXED, error)) &&
           (draft->skips[WORLD_LOOSE] || survey_world(draft, WORLD_LOOSE, error));
}

/* The fixed world is written out about the origin, so loose objects move the origin only if they must. */
static dvec3 origin_for(const world_survey *fixed, const world_survey *loose) {
    if (!fixed->has_copies) {
        return loose->origin;
    }
    double reach = FARTHEST_SIZES * loose->typical_size;
    bool is_floor = !fixed->has_bounds || fixed->typical_size > FLOOR_RATIO * loose->typical_size;
    bool is_far = loose->has_bounds && dvec3_length(dvec3_sub(loose->origin, fixed->origin)) > reach;
    return is_floor && is_far ? on_grid(loose->origin, reach / 2) : fixed->origin;
}

void draft_choose_origin(scene_draft *draft) {
    dbox bounds = DBOX_EMPTY;
    double typical_size = INFINITY;
    for (const world_survey *each = draft->surveys; each < draft->surveys + WORLD_COUNT; each++) {
        bounds = each->has_bounds ? dbox_join(bounds, each->bounds) : bounds;
        typical_size = each->has_bounds ? fmin(typical_size, each->typical_size) : typical_size;
    }
    dvec3 origin = origin_for(&draft->surveys[WORLD_FIXED], &draft->surveys[WORLD_LOOSE]);
    draft->summary.origin = origin;
    draft->summary.constants.origin = vec3_from(origin);
    draft->typical_size = dbox_is_empty(bounds) ? 1 : typical_size;
    draft->summary.bounds =
        dbox_is_empty(bounds) ? UNIT_BOUNDS : (dbox){dvec3_sub(bounds.min, origin), dvec3_sub(bounds.max, origin)};
}
