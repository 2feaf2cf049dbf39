/* "render" and "camera". */
#include "core/scene/read/parts.h"

/* Below this sine, the angle between `up` and the view is lost in single precision. */
#define PARALLEL_SINE 1e-6

static const char *const FILTERS[] = {[FILTER_GAUSSIAN] = "gaussian", [FILTER_BOX] = "box", NULL};
const char *const TONEMAP_NAMES[] = {
    [TONEMAP_NEUTRAL] = "neutral", [TONEMAP_AGX] = "agx", [TONEMAP_NONE] = "none", NULL};

#define RENDER(member) .key = #member, .offset = offsetof(render_settings, member)
static const field RENDER_FIELDS[] = {
    {RENDER(width), .read = read_whole, .fallback = JSON_NUMBER(1280), .range = {.min = 1, .max = LIMIT_IMAGE_SIDE},
     .help = "The picture's width in pixels."},
    {RENDER(height), .read = read_whole, .fallback = JSON_NUMBER(720), .range = {.min = 1, .max = LIMIT_IMAGE_SIDE},
     .help = "The picture's height in pixels."},
    {RENDER(samples), .read = read_whole, .fallback = JSON_NUMBER(256), .range = {.min = 1, .max = LIMIT_SAMPLES},
     .aliases = {"spp"}, .help = "Paths for each pixel."},
    {RENDER(bounces), .read = read_whole, .fallback = JSON_NUMBER(16), .range = {.max = LIMIT_BOUNCES},
     .aliases = {"max_depth", "depth", "max_bounces"},
     .help = "The most times that a path scatters. With 0 only emitters show, and 1 gives direct light."},
    {RENDER(seed), .read = read_whole, .fallback = JSON_NUMBER(0), .range = {.max = UINT32_MAX},
     .help = "Selects the noise."},
    {RENDER(filter), .read = read_choice, .fallback = JSON_STRING("gaussian"), .choices = FILTERS,
     .help = "How a pixel weighs its samples."},
    {RENDER(exposure), .read = read_number, .fallback = JSON_NUMBER(0), .range = {.min = -64, .max = 64},
     .help = "Stops of brightness, for PNG only."},
    {RENDER(tonemap), .read = read_choice, .fallback = JSON_STRING("neutral"), .choices = TONEMAP_NAMES,
     .help = "How bright light is brought into a PNG's range."},
    {RENDER(transparent), .read = read_boolean, .fallback = JSON_FALSE, .aliases = {"alpha"},
     .help = "Hides the environment, which still gives light, and records coverage in alpha."},
    {RENDER(denoise), .read = read_boolean, .fallback = JSON_FALSE,
     .help = "Takes the noise out of the finished picture."},
    {RENDER(background), .read = read_color, .range = RANGE_UNIT,
     .help = "A colour that goes behind the objects after tone mapping, for PNG only."},
    {RENDER(noise), .read = read_number, .range = {.min = 1e-6, .max = 1},
     .aliases = {"noise_threshold", "adaptive_threshold"},
     .help = "A pixel stops once its relative error is below this, such as 0.02. `samples` is then the most."},
    {RENDER(seconds), .read = read_number, .range = RANGE_POSITIVE, .aliases = {"time_limit"},
     .help = "A frame stops after this much of a device's time. `samples` is then the most."},
    {RENDER(passes), .read = read_passes, .choices = PASS_NAMES, .aliases = {"aovs"},
     .shape = EITHER(LIST_OF(A_CHOICE, 1, PASS_COUNT), TEXT_LIKE("^[a-z_,]+$")),
     .help = "The images to make. By default they are those in `formats`, or else `color`."},
    {RENDER(formats), .read = read_nested, .family = &FORMATS_FAMILY,
     .help = "The only file to store of a pass. A pass that is left out can be had in any format."},
    {0},
};

bool check_pixel_count(reader *r, const render_settings *render) {
    return (uint64_t)render->width * render->height <= LIMIT_IMAGE_PIXELS ||
           reader_fail(r, "expected at most %d pixels, found %u x %u; lower the width or the height",
                       LIMIT_IMAGE_PIXELS, render->width, render->height);
}

static bool finish_render(reader *r, cJSON *json, void *out) {
    render_settings *render = out;
    render->has_background = json_member(json, "background") != NULL;
    return check_pixel_count(r, render) && finish_passes(r, json, render);
}

const family RENDER_FAMILY = {
    .noun = "the render settings",
    .forms = (const form[]){{.noun = "the render settings", .fields = RENDER_FIELDS, .finish = finish_render}, {0}},
};

static cJSON *const DEFAULT_UP = JSON_VECTOR(0, 1, 0);

static bool read_numbers(reader *r, const field *f, cJSON *json, double *out, int count, const char *expected) {
    return json_is_list_of(json, count) ? read_items(r, f, json, read_number, out, sizeof *out)
                                        : reader_expected(r, expected, json, NULL);
}

static bool read_intrinsics(reader *r, const field *f, cJSON *json, void *out) {
    double *k = out;
    return read_numbers(r, f, json, k, 4, "[fx, fy, cx, cy]") &&
           (fmin(k[0], k[1]) >= 1e-3 ||
            reader_fail(r, "expected fx and fy, the focal lengths in pixels, to be above 0"));
}

static bool read_orbit(reader *r, const field *f, cJSON *json, void *out) {
    return read_numbers(r, f, json, out, 2, "[azimuth, elevation]");
}

static const field CAMERA_MOTION_FIELDS[] = {
    {.key = "from",
     .offset = offsetof(camera_spec, end_from),
     .read = read_vector,
     .range = RANGE_COORDINATE,
     .help = "Where the camera stands as the shutter closes."},
    {.key = "at",
     .offset = offsetof(camera_spec, end_at),
     .read = read_vector,
     .range = RANGE_COORDINATE,
     .help = "What it looks at as the shutter closes."},
    {0},
};

static const family CAMERA_MOTION_FAMILY = {
    .noun = "a camera's motion",
    .forms = (const form[]){{.noun = "a camera's motion", .fields = CAMERA_MOTION_FIELDS}, {0}},
};

#define CAMERA(member) .key = #member, .offset = offsetof(camera_spec, member)
static const field CAMERA_FIELDS[] = {
    {CAMERA(from), .read = read_vector, .range = RANGE_COORDINATE, .aliases = {"position", "eye", "lookfrom"},
     .help = "Where the camera stands."},
    {CAMERA(at), .read = read_vector, .range = RANGE_COORDINATE, .aliases = {"target", "look_at", "lookat"},
     .help = "The point that it looks at."},
    {CAMERA(up), .read = read_direction, .fallback = DEFAULT_UP, .unstated = true, .range = RANGE_COORDINATE,
     .aliases = {"vup"}, .help = "Up in the picture."},
    {CAMERA(fov), .read = read_number, .fallback = JSON_NUMBER(40), .unstated = true,
     .range = {.max = 180, .above_min = true, .below_max = true}, .help = "The vertical field of view in degrees."},
    {CAMERA(aperture), .read = read_number, .fallback = JSON_NUMBER(0), .unstated = true,
     .range = {.max = LIMIT_COORDINATE}, .help = "The lens's diameter. 0 keeps everything sharp."},
    {CAMERA(focus), .read = read_number, .range = RANGE_POSITIVE,
     .help = "The distance to the plane that is sharp; by default, the distance to `at`."},
    {CAMERA(orthographic), .read = read_number, .range = RANGE_POSITIVE,
     .help = "In place of `fov`: the height of a parallel view, in metres."},
    {CAMERA(intrinsics), .read = read_intrinsics, .range = RANGE_COORDINATE, .shape = NUMBERS(4),
     .help = "In place of `fov`: OpenCV's [fx, fy, cx, cy] in pixels."},
    {CAMERA(orbit), .read = read_orbit,
     .fallback = &(cJSON){.type = cJSON_Array, .child = JSON_ITEM(30, JSON_ITEM(20, NULL))}, .unstated = true,
     .range = RANGE_COORDINATE, .shape = NUMBERS(2),
     .help = "In place of `from`: the azimuth and elevation of the automatic framing."},
    {CAMERA(zoom), .read = read_number, .fallback = JSON_NUMBER(1), .unstated = true,
     .range = {.min = 1e-6, .max = 1e6}, .help = "How much closer to stand than the automatic framing does."},
    {CAMERA(near), .read = read_number, .range = {.max = LIMIT_COORDINATE},
     .help = "What is nearer than this along the axis is not seen, though it still casts shadows."},
    {CAMERA(far), .read = read_number, .range = RANGE_POSITIVE,
     .help = "What is further than this along the axis is not seen, though it still casts shadows."},
    {.key = "motion",
     .read = read_nested,
     .family = &CAMERA_MOTION_FAMILY,
     .help = "The view as the shutter closes, for motion blur."},
    {0},
};

static bool check_exclusive_keys(reader *r, const cJSON *json) {
    static const char *const pairs[][2] = {{"fov", "intrinsics"},
                                           {"fov", "orthographic"},
                                           {"intrinsics", "orthographic"},
                                           {"from", "orbit"},
                                           {"from", "zoom"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (json_member(json, pairs[i][0]) && json_member(json, pairs[i][1])) {
            return reader_fail_at(r, pairs[i][1], "\"%s\" is in place of \"%s\"; remove one of them", pairs[i][1],
                                  pairs[i][0]);
        }
    }
    return true;
}

static bool finish_motion(reader *r, const cJSON *motion, camera_spec *camera) {
    camera->moves = true;
    camera->end_from = json_member(motion, "from") ? camera->end_from : camera->from;
    camera->end_at = json_member(motion, "at") ? camera->end_at : camera->at;
    return (camera->has_from && camera->has_at &&
            dvec3_length(dvec3_sub(camera->end_at, camera->end_from)) >= SHORTEST_LENGTH) ||
           reader_fail_at(
               r, "motion",
               "a camera that moves needs a \"from\" and a different \"at\", both at the start and at the end");
}

/* An empty camera leaves the choice to a model's own, so it stays empty. */
static bool write_camera_defaults(reader *r, cJSON *json, bool with_up) {
    bool has_projection =
        json_member(json, "fov") || json_member(json, "intrinsics") || json_member(json, "orthographic");
    return !r->writes_defaults || !json->child ||
           ((has_projection || reader_write_default(r, json, "fov", JSON_NUMBER(40))) &&
            (json_member(json, "aperture") || reader_write_default(r, json, "aperture", JSON_NUMBER(0))) &&
            (!with_up || reader_write_default(r, json, "up", DEFAULT_UP)));
}

static bool finish_camera(reader *r, cJSON *json, void *out) {
    camera_spec *camera = out;
    camera->has_from = json_member(json, "from") != NULL;
    camera->has_at = json_member(json, "at") != NULL;
    camera->is_given = json->child != NULL;
    camera->circles = json_member(json, "orbit") != NULL;
    if (!check_exclusive_keys(r, json) ||
        (json_member(json, "motion") && !finish_motion(r, json_member(json, "motion"), camera))) {
        return false;
    }
    if (camera->far > 0 && camera->far <= camera->near) {
        return reader_fail_at(r, "far", "expected \"far\" to be above \"near\", or nothing could be seen");
    }
    bool has_axis = camera->has_from && camera->has_at;
    dvec3 axis = dvec3_sub(camera->at, camera->from);
    if (has_axis && dvec3_length(axis) < SHORTEST_LENGTH) {
        return reader_fail_at(r, "at",
                              "\"at\" is the same point as \"from\", so the camera's axis has zero length; move one "
                              "of them");
    }
    bool parallel = has_axis && sine_between(axis, camera->up) < PARALLEL_SINE;
    if (parallel && json_member(json, "up")) {
        return reader_fail_at(
            r, "up",
            "\"up\" is parallel to the line from \"from\" to \"at\"; give a direction across the view, "
            "or leave it out");
    }
    /* Written out, a default that is parallel to the view would be refused. */
    return write_camera_defaults(r, json, !parallel && !json_member(json, "up"));
}

const family CAMERA_FAMILY = {
    .noun = "a camera",
    .forms = (const form[]){{.noun = "a camera", .fields = CAMERA_FIELDS, .finish = finish_camera}, {0}},
};
