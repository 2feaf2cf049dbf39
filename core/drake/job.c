/* Drake sends its whole world for each image. Here that is cut into bodies, each a file with no pose, and the job is a
 * batch of one frame that poses them: a frame's transforms and its camera are outside the scene cache's key. */
#include "core/drake/drake.h"
#include "core/drake/excerpt.h"
#include "core/import/gltf/scene.h"
#include "core/json/build.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLOR_SAMPLES = 64,
    MOST_BODIES = 10000, /* Each is a file of the job. */
    MOST_PIECES = 1 << 22,
};

static const char *const POSE_KEYS[] = {"matrix", "translation", "rotation", "scale"};
static const affine Z_UP_TO_Y_UP = {{{1, 0, 0, 0}, {0, 0, 1, 0}, {0, -1, 0, 0}}};

/* What one node adds to one object of the job. An object is a body, or those of its primitives that share a label. */
typedef struct {
    size_t body; /* The topmost node with a pose, of this one and its ancestors. With none, the node itself. */
    uint32_t label;
    size_t node;
} piece;

typedef struct {
    gltf_reader *g;
    const drake_request *request;
    const file_sink *out;
    const gltf_node *posed; /* The reader's own nodes come to be relative to their bodies. */
    piece *pieces;
    size_t piece_count;
} splitter;

static bool has_pose(const cJSON *node) {
    bool found = false;
    for (size_t i = 0; i < sizeof POSE_KEYS / sizeof *POSE_KEYS; i++) {
        found = found || gltf_member(node, POSE_KEYS[i]);
    }
    return found;
}

/* Also takes the pose off each body's node. A node that is in no posed body gets GLTF_NONE. */
static size_t *find_bodies(gltf_reader *g) {
    size_t count = g->counts[GLTF_NODES];
    size_t *bodies = gltf_alloc(g, &g->scratch, count, sizeof *bodies);
    for (size_t i = 0; bodies && i < count; i++) {
        size_t node = g->node_order[i];
        size_t parent = g->nodes[node].parent;
        cJSON *json = (cJSON *)gltf_item(g, GLTF_NODES, node);
        bodies[node] = parent == GLTF_NONE ? GLTF_NONE : bodies[parent];
        if (bodies[node] == GLTF_NONE && has_pose(json)) {
            bodies[node] = node;
            for (size_t key = 0; key < sizeof POSE_KEYS / sizeof *POSE_KEYS; key++) {
                cJSON_DeleteItemFromObjectCaseSensitive(json, POSE_KEYS[key]);
            }
        }
    }
    return bodies;
}

/* Only counts them while there is no array. */
static void list_pieces(splitter *self, const size_t *bodies) {
    gltf_reader *g = self->g;
    drake_image kind = self->request->image_type;
    self->piece_count = 0;
    for (size_t node = 0; node < g->counts[GLTF_NODES] && !g->failed; node++) {
        const cJSON *json = gltf_item(g, GLTF_NODES, node);
        const cJSON *next =
            gltf_first(g, gltf_item(g, GLTF_MESHES, gltf_link(g, json, "mesh", GLTF_MESHES)), "primitives");
        bool has_more = self->posed[node].is_shown && !affine_is_singular(&self->posed[node].world) &&
                        (next || (kind == DRAKE_COLOR && gltf_extension(json, "KHR_lights_punctual")));
        for (; has_more; self->piece_count++) {
            if (self->pieces) {
                self->pieces[self->piece_count] =
                    (piece){bodies[node] == GLTF_NONE ? node : bodies[node],
                            kind == DRAKE_LABEL ? primitive_label(g, next) : ANY_LABEL, node};
            }
            next = kind == DRAKE_LABEL ? next->next : NULL;
            has_more = next != NULL;
        }
        gltf_finish(g, GLTF_NODES, node);
        gltf_check_count(g, self->piece_count, MOST_PIECES, "copies of meshes");
    }
}

static int compare_pieces(const void *first, const void *second) {
    const piece *a = first, *b = second;
    if (a->body != b->body) {
        return a->body < b->body ? -1 : 1;
    }
    if (a->label != b->label) {
        return a->label < b->label ? -1 : 1;
    }
    return (a->node > b->node) - (a->node < b->node);
}

static bool same_object(const piece *a, const piece *b) {
    return a->body == b->body && a->label == b->label;
}

static bool find_pieces(splitter *self) {
    gltf_reader *g = self->g;
    self->posed = g->nodes;
    const size_t *bodies = find_bodies(g);
    if (!bodies || !gltf_read_nodes(g)) {
        return false;
    }
    list_pieces(self, bodies);
    self->pieces = gltf_alloc(g, &g->scratch, self->piece_count, sizeof *self->pieces);
    if (!self->pieces) {
        return false;
    }
    list_pieces(self, bodies);
    qsort(self->pieces, self->piece_count, sizeof *self->pieces, compare_pieces);
    size_t objects = 0;
    for (size_t i = 0; i < self->piece_count; i++) {
        objects += i == 0 || !same_object(&self->pieces[i - 1], &self->pieces[i]);
    }
    return gltf_check_count(g, objects, MOST_BODIES, "bodies");
}

static void add_vector(cJSON *object, const char *key, dvec3 v) {
    json_add(object, key, cJSON_CreateDoubleArray((double[]){v.x, v.y, v.z}, 3));
}

static void add_pose(cJSON *object, const affine *world) {
    affine pose = affine_then(world, &Z_UP_TO_Y_UP);
    cJSON *rows = json_add(object, "transform", cJSON_CreateArray());
    for (size_t row = 0; row < 4; row++) {
        json_add(rows, NULL, cJSON_CreateDoubleArray(row < 3 ? pose.m[row] : (double[]){0, 0, 0, 1}, 4));
    }
}

/* A model that Drake has merged in may have one of the same name, but that comes later. */
static bool add_camera(const splitter *self, cJSON *camera) {
    gltf_reader *g = self->g;
    const drake_request *request = self->request;
    size_t node = 0;
    while (node < g->counts[GLTF_NODES] &&
           strcmp(gltf_text(g, gltf_item(g, GLTF_NODES, node), "name", ""), "Camera Node") != 0) {
        node++;
    }
    if (node == g->counts[GLTF_NODES] || affine_is_singular(&self->posed[node].world)) {
        return gltf_fail(g, "it has no node named \"Camera Node\", or that one's transform is singular");
    }
    affine pose = affine_then(&self->posed[node].world, &Z_UP_TO_Y_UP);
    add_vector(camera, "from", affine_column(&pose, 3));
    add_vector(camera, "at", dvec3_sub(affine_column(&pose, 3), dvec3_unit(affine_column(&pose, 2))));
    add_vector(camera, "up", affine_column(&pose, 1));
    const double intrinsics[] = {request->focal_x, request->focal_y, request->center_x - 0.5, request->center_y - 0.5};
    json_add(camera, "intrinsics", cJSON_CreateDoubleArray(intrinsics, 4));
    json_add(camera, "near", cJSON_CreateNumber(request->near));
    json_add(camera, "far", cJSON_CreateNumber(request->far));
    return true;
}

static void add_render(const drake_request *request, cJSON *render) {
    const char *pass = PASS_NAMES[drake_pass(request)];
    bool is_color = request->image_type == DRAKE_COLOR;
    json_add(render, "width", cJSON_CreateNumber(request->width));
    json_add(render, "height", cJSON_CreateNumber(request->height));
    json_add(render, "samples", cJSON_CreateNumber(is_color ? COLOR_SAMPLES : 1));
    json_add(render, "passes", cJSON_CreateStringArray(&pass, 1));
    json_add(json_add(render, "formats", cJSON_CreateObject()), pass,
             cJSON_CreateString(FORMAT_NAMES[is_color ? FORMAT_PNG : FORMAT_NPY]));
}

static void add_object(const splitter *self, const char *name, size_t body, cJSON *objects, cJSON *poses) {
    cJSON *object = json_add(objects, NULL, cJSON_CreateObject());
    json_add(object, "type", cJSON_CreateString("mesh"));
    json_add(object, "name", cJSON_CreateString(name));
    json_add(object, "file", cJSON_CreateString(name));
    if (self->request->image_type != DRAKE_COLOR) {
        json_add(object, "material", cJSON_CreateObject()); /* Unlike glTF's default, ours has two sides. */
    }
    add_pose(json_add(poses, name, cJSON_CreateObject()), &self->posed[body].world);
}

static bool write_objects(const splitter *self, cJSON *objects, cJSON *poses) {
    gltf_reader *g = self->g;
    const file_sink *out = self->out;
    excerpts *files = excerpts_open(g, self->request->image_type == DRAKE_COLOR, out);
    size_t *nodes = gltf_alloc(g, &g->scratch, self->piece_count, sizeof *nodes);
    uint8_t(*labels)[3] = gltf_alloc(g, &g->scratch, self->piece_count, sizeof *labels);
    size_t object_count = 0;
    const piece *end = self->pieces + self->piece_count;
    for (const piece *at = self->pieces; at < end && !g->failed; object_count++) {
        const piece first = *at;
        size_t count = 0;
        for (; at < end && same_object(at, &first); at++) {
            if (count == 0 || nodes[count - 1] != at->node) {
                nodes[count++] = at->node;
            }
        }
        char name[32];
        (void)snprintf(name, sizeof name, "body-%zu", object_count);
        excerpt_write(files, name, nodes, count, first.label);
        add_object(self, name, first.body, objects, poses);
        memcpy(labels[object_count], (uint8_t[]){first.label >> 16, first.label >> 8, first.label}, sizeof *labels);
    }
    return !g->failed && excerpts_finish(files) && out->begin_file(out->context, DRAKE_LABELS_FILE, g->error) &&
           out->write(out->context, labels, object_count * sizeof *labels, g->error);
}

static bool write_job(const splitter *self) {
    cJSON *job = cJSON_CreateObject();
    json_add(job, "name", cJSON_CreateString("Drake"));
    add_render(self->request, json_add(job, "render", cJSON_CreateObject()));
    cJSON *frame = json_add(json_add(job, "frames", cJSON_CreateArray()), NULL, cJSON_CreateObject());
    if (!add_camera(self, json_add(job, "camera", cJSON_CreateObject())) ||
        !write_objects(self, json_add(job, "objects", cJSON_CreateArray()),
                       json_add(frame, "objects", cJSON_CreateObject()))) {
        cJSON_Delete(job);
        return false;
    }
    return send_json(self->g, self->out, DRAKE_JOB_FILE, job) > 0;
}

static bool open_nothing(void *context, const char *path, byte_span *out, kiln_error *error) {
    (void)context;
    (void)out;
    return error_set(error, ERROR_INVALID, "it names the file \"%.200s\", but must hold its data as data: URIs", path);
}

bool drake_write_job(byte_span gltf, const drake_request *request, const file_sink *out, kiln_error *error) {
    arena memory = {0};
    error_list warnings = {0};
    gltf_reader g = {.source = &(model_source){.open = open_nothing, .memory = &memory, .warnings = &warnings},
                     .error = error};
    splitter self = {.g = &g, .request = request, .out = out};
    bool ok = gltf_open(gltf, &g) && find_pieces(&self) && write_job(&self);
    gltf_close(&g);
    arena_free(&memory);
    return ok;
}
