/* frame.json. It is printed as it goes, since a tree of a million instances would take gigabytes. */
#include "core/base/integers.h"
#include "core/base/limits.h"
#include "core/film/data_png.h"
#include "core/film/results.h"

#include <cJSON.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The pixels that show something, and the first and last columns and rows that have one. */
typedef struct {
    uint32_t pixels;
    uint32_t left, top, right, bottom;
} sighting;

typedef struct {
    const frame_results *results;
    sighting *sightings; /* By instance ID; NULL with no ID pass. */
    sink_stream out;
} facts_writer;

static sighting sighting_join(sighting a, sighting b) {
    if (!a.pixels || !b.pixels) {
        return a.pixels ? a : b;
    }
    return (sighting){a.pixels + b.pixels, lesser(a.left, b.left), lesser(a.top, b.top), greater(a.right, b.right),
                      greater(a.bottom, b.bottom)};
}

static const roster_object *objects_of(const scene_roster *roster, size_t *count) {
    *count = roster->parts[ROSTER_OBJECTS].size / sizeof(roster_object);
    return (const roster_object *)roster->parts[ROSTER_OBJECTS].data;
}

static uint32_t copies_of(const roster_object *object) {
    return object->has_instances ? object->instance_count : 1;
}

static sighting *find_sightings(const frame_results *results, const render_settings *render) {
    size_t count = 0;
    const roster_object *objects = objects_of(&results->roster, &count);
    uint32_t end = 1;
    for (size_t i = 0; i < count; i++) {
        end = greater(end, objects[i].instance_id + copies_of(&objects[i]));
    }
    sighting *sightings = calloc(end, sizeof *sightings);
    for (uint32_t row = 0; sightings && row < render->height; row++) {
        const int32_t *ids = results->instance_ids + (size_t)row * render->width;
        for (uint32_t first = 0, next = 1; first < render->width; first = next++) {
            while (next < render->width && ids[next] == ids[first]) {
                next++;
            }
            sighting *seen = &sightings[(uint32_t)ids[first] < end ? ids[first] : 0];
            *seen = sighting_join(*seen, (sighting){next - first, first, row, next - 1, row});
        }
    }
    return sightings;
}

__attribute__((format(printf, 2, 3))) static void print(facts_writer *writer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vfprintf(writer->out.file, format, values);
    va_end(values);
}

/* Most numbers of most matrices are 0 or 1, which printf is slow with. That also turns -0 into 0. */
static void print_four(facts_writer *writer, const double numbers[4]) {
    FILE *file = writer->out.file;
    for (int i = 0; i < 4; i++) {
        (void)fputs_unlocked(i ? ", " : "[", file);
        if (numbers[i] == 0 || numbers[i] == 1) {
            (void)fputc_unlocked(numbers[i] ? '1' : '0', file);
        } else {
            print(writer, "%.15g", numbers[i]);
        }
    }
    (void)fputc_unlocked(']', file);
}

static void print_matrix(facts_writer *writer, const char *key, const affine *matrix) {
    print(writer, ", \"%s\": [", key);
    for (int row = 0; row < 3; row++) {
        print_four(writer, matrix->m[row]);
        print(writer, ", ");
    }
    print(writer, "[0, 0, 0, 1]]");
}

static void print_id_and_name(facts_writer *writer, uint32_t id, uint32_t name) {
    char text[6 * LIMIT_NAME_BYTES + 8];
    memcpy(text, "null", sizeof "null");
    if (name != ROSTER_NO_NAME) {
        cJSON string = {.type = cJSON_String,
                        .valuestring = (char *)writer->results->roster.parts[ROSTER_NAMES].data + name};
        (void)cJSON_PrintPreallocated(&string, text, sizeof text, false);
    }
    print(writer, "{\"id\": %u, \"name\": %s", id, text);
}

static void print_sighting(facts_writer *writer, uint32_t first_id, uint32_t count) {
    if (!writer->sightings) {
        return;
    }
    sighting seen = {0};
    for (uint32_t i = 0; i < count; i++) {
        seen = sighting_join(seen, writer->sightings[first_id + i]);
    }
    if (seen.pixels) {
        print(writer, ", \"box\": [%u, %u, %u, %u]", seen.left, seen.top, seen.right, seen.bottom);
    } else {
        print(writer, ", \"box\": null");
    }
    print(writer, ", \"pixels\": %u", seen.pixels);
}

static void print_instances(facts_writer *writer, const roster_object *object) {
    const affine *instances = (const affine *)writer->results->roster.parts[ROSTER_INSTANCES].data;
    print(writer, ", \"instances\": [");
    for (uint32_t i = 0; i < copies_of(object); i++) {
        affine to_world = object->has_instances ? affine_then(&object->to_world, &instances[object->first_instance + i])
                                                : object->to_world;
        print(writer, "%s\n      {\"id\": %u", i ? "," : "", object->instance_id + i);
        print_matrix(writer, "object_to_world", &to_world);
        print_sighting(writer, object->instance_id + i, 1);
        print(writer, "}");
    }
    print(writer, "]");
}

static void print_objects(facts_writer *writer) {
    size_t count = 0;
    const roster_object *objects = objects_of(&writer->results->roster, &count);
    print(writer, ",\n  \"objects\": [");
    for (size_t i = 0; i < count; i++) {
        print(writer, "%s\n    ", i ? "," : "");
        print_id_and_name(writer, objects[i].id, objects[i].name);
        print_matrix(writer, "object_to_world", &objects[i].to_world);
        print_sighting(writer, objects[i].instance_id, copies_of(&objects[i]));
        if (writer->results->pictures[PASS_INSTANCE_ID].pixels) {
            print_instances(writer, &objects[i]);
        }
        print(writer, "}");
    }
    print(writer, "]");
}

static void print_materials(facts_writer *writer) {
    byte_span part = writer->results->roster.parts[ROSTER_MATERIALS];
    const roster_material *materials = (const roster_material *)part.data;
    print(writer, ",\n  \"materials\": [");
    for (size_t i = 0; i < part.size / sizeof *materials; i++) {
        print(writer, "%s\n    ", i ? "," : "");
        print_id_and_name(writer, materials[i].id, materials[i].name);
        print(writer, "}");
    }
    print(writer, "]");
}

static void print_facts(facts_writer *writer, const render_settings *render, uint32_t frame) {
    const frame_results *results = writer->results;
    print(writer, "{\n  \"frame\": %u, \"width\": %u, \"height\": %u, \"seed\": %u", frame, render->width,
          render->height, render->seed);
    if (results->pictures[PASS_DEPTH].pixels) {
        print(writer, ", \"too_far_for_png\": %zu", data_png_count_too_far(&results->pictures[PASS_DEPTH]));
    }
    print(writer, ",\n  \"camera\": {\"projection\": \"%s\", \"intrinsics\": ",
          results->camera.is_parallel ? "orthographic" : "perspective");
    print_four(writer, results->camera.intrinsics);
    print_matrix(writer, "world_to_camera", &results->camera.world_to_camera);
    print(writer, "}");
    print_objects(writer);
    if (results->pictures[PASS_MATERIAL_ID].pixels) {
        print_materials(writer);
    }
    print(writer, "\n}\n");
}

bool results_encode_facts(const frame_results *results, const render_settings *render, uint32_t frame,
                          const byte_sink *out, kiln_error *error) {
    facts_writer writer = {.results = results};
    if (results->instance_ids && !(writer.sightings = find_sightings(results, render))) {
        return error_no_memory(error);
    }
    bool ok = sink_stream_open(&writer.out, out, error);
    if (ok) {
        print_facts(&writer, render, frame);
        ok = sink_stream_close(&writer.out);
    }
    free(writer.sightings);
    return ok;
}
