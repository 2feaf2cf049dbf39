/* The scenes that a worker keeps on its device, so that the next job on one starts at once. Those that no job uses are
 * dropped, least recently used first, to stay within a count and a size. Any thread may call these. */
#pragma once

#include "core/base/digest.h"
#include "core/device/device.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MOST_LOADED_SCENES = 32
};

typedef struct {
    digest key;
    uint64_t bytes;
    bool is_stock; /* Frames change it, so it serves one seat at a time. */
} wanted_scene;

/* From the scene cache, for the caller to free. */
device_scene *wanted_scene_load(const wanted_scene *wanted, device *target, const char *root, kiln_error *error);

typedef struct {
    digest key;          /* Empty if the entry is free. */
    device_scene *scene; /* NULL while it is being loaded. */
    uint64_t bytes;
    unsigned users;
    uint64_t last_use;
} loaded_scene;

typedef struct {
    device *target;
    const char *root;
    _Atomic uint64_t bytes;
    uint64_t uses;
    pthread_mutex_t lock;
    pthread_cond_t load_ended;
    loaded_scene entries[MOST_LOADED_SCENES];
} loaded_scenes;

void loaded_scenes_open(loaded_scenes *scenes, device *target, const char *root);
bool loaded_scenes_has(loaded_scenes *scenes, const wanted_scene *wanted);
/* Loads the scene from the cache unless it is there. Fewer than MOST_LOADED_SCENES may be in use at a time. */
loaded_scene *loaded_scenes_use(loaded_scenes *scenes, const wanted_scene *wanted, kiln_error *error);
/* Takes NULL. */
void loaded_scenes_release(loaded_scenes *scenes, loaded_scene *entry);
/* Drops scenes that are not in use until they take at most this much, not counting `wanted`, which stays. */
void loaded_scenes_trim(loaded_scenes *scenes, const digest *wanted, uint64_t bytes);
