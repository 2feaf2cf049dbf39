/* What a frame gives: a picture for each of its passes, and the facts for frame.json. It refers to no device or scene,
 * so any thread may write it while the device goes on, and several may at once. */
#pragma once

#include "core/film/picture.h"
#include "core/film/sink.h"
#include "core/flatten/roster.h"

/* As the shutter opens. */
typedef struct {
    affine world_to_camera; /* In OpenCV's axes: x to the right, y down and z forward. */
    double intrinsics[4];   /* fx, fy, cx and cy. In a parallel view, fx and fy are pixels for each metre. */
    bool is_parallel;
} camera_facts;

/* Start from {0}. device_render_results fills it in, and uses its memory again the next time. A caller may also point
 * any picture at pixels of its own, such as merged films, a formula's values or a mapped NPY. */
typedef struct {
    picture pictures[PASS_COUNT]; /* `pixels` is NULL for a pass that it lacks. */
    const int32_t *instance_ids;  /* With any ID pass, these give frame.json its boxes. */
    camera_facts camera;
    scene_roster roster; /* It has the instances only with that pass. */
    uint8_t *memory;
    size_t capacity;
    void (*unpin)(void *memory); /* Set while a device has the memory pinned. Free it before that device. */
} frame_results;

/* Empties it, and leaves it at least this much `memory`, in whole pages. */
bool results_reset(frame_results *results, size_t bytes, kiln_error *error);
/* Leaves it empty and usable. */
void results_free(frame_results *results);

/* The picture that a scene's render has for a pass, without pixels. */
picture results_shape(const render_settings *render, pass_kind pass);
/* About the most that the file of a picture of this shape takes. */
uint64_t results_file_bytes(const picture *shape, pass_kind pass, image_format format);

/* These give `out` one whole file. `threads` is as parallel_for takes it. */

/* ERROR_INVALID if the format cannot hold the pass, or one of its IDs. */
bool results_encode(const frame_results *results, const render_settings *render, pass_kind pass, image_format format,
                    unsigned threads, const byte_sink *out, kiln_error *error);
/* One EXR with a layer for each pass that it has. */
bool results_encode_layers(const frame_results *results, const byte_sink *out, kiln_error *error);
/* frame.json, for the frame of this number. */
bool results_encode_facts(const frame_results *results, const render_settings *render, uint32_t frame,
                          const byte_sink *out, kiln_error *error);

/* results_encode on all cores, to a file of its own. */
bool results_write(const frame_results *results, const render_settings *render, pass_kind pass, image_format format,
                   const char *path, bool durable, kiln_error *error);
/* A PNG at most `width` across, for people to look at: depth and position are stretched to fit, and IDs get colours. */
bool results_write_preview(const frame_results *results, const render_settings *render, pass_kind pass, uint32_t width,
                           const char *path, kiln_error *error);
