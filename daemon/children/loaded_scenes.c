#include "daemon/children/loaded_scenes.h"

#include "daemon/store/folder.h"

#include <string.h>

device_scene *wanted_scene_load(const wanted_scene *wanted, device *target, const char *root, kiln_error *error) {
    file_path folder = path_in_scene(root, &wanted->key, "");
    return wanted->is_stock ? device_scene_open_stock(target, folder.text, wanted->bytes, error)
                            : device_scene_load(target, path_join(folder.text, "scene").text,
                                                path_join(folder.text, "bvh").text, error);
}

void loaded_scenes_open(loaded_scenes *scenes, device *target, const char *root) {
    *scenes = (loaded_scenes){
        .target = target, .root = root, .lock = PTHREAD_MUTEX_INITIALIZER, .load_ended = PTHREAD_COND_INITIALIZER};
}

static loaded_scene *find(loaded_scenes *scenes, const wanted_scene *wanted) {
    for (loaded_scene *entry = scenes->entries; entry < scenes->entries + MOST_LOADED_SCENES; entry++) {
        if (strcmp(entry->key.hex, wanted->key.hex) == 0 &&
            (!wanted->is_stock || (entry->scene && !entry->users && entry->bytes <= wanted->bytes))) {
            return entry;
        }
    }
    return NULL;
}

bool loaded_scenes_has(loaded_scenes *scenes, const wanted_scene *wanted) {
    pthread_mutex_lock(&scenes->lock);
    bool has = find(scenes, wanted) != NULL;
    pthread_mutex_unlock(&scenes->lock);
    return has;
}

/* The least recently used of the unused scenes but `wanted`, or NULL. `bytes` is what they take together. */
static loaded_scene *oldest_unused(loaded_scenes *scenes, const digest *wanted, uint64_t *bytes) {
    loaded_scene *oldest = NULL;
    *bytes = 0;
    for (loaded_scene *entry = scenes->entries; entry < scenes->entries + MOST_LOADED_SCENES; entry++) {
        if (entry->scene && entry->users == 0 && strcmp(entry->key.hex, wanted->hex) != 0) {
            *bytes += entry->bytes;
            oldest = oldest && oldest->last_use < entry->last_use ? oldest : entry;
        }
    }
    return oldest;
}

static void drop(loaded_scenes *scenes, loaded_scene *entry) {
    scenes->bytes -= entry->bytes;
    device_scene_free(entry->scene);
    *entry = (loaded_scene){0};
}

/* Called with the lock, which it gives up while the scene loads. */
static loaded_scene *load(loaded_scenes *scenes, const wanted_scene *wanted, kiln_error *error) {
    const digest *key = &wanted->key;
    loaded_scene *entry = find(scenes, &(wanted_scene){0});
    uint64_t unused_bytes = 0;
    entry = entry ? entry : oldest_unused(scenes, key, &unused_bytes);
    if (!entry) {
        error_set(error, ERROR_SYSTEM, "too many scenes are in use on the device");
        return NULL;
    }
    drop(scenes, entry);
    entry->key = *key;
    pthread_mutex_unlock(&scenes->lock);
    device_scene *scene = wanted_scene_load(wanted, scenes->target, scenes->root, error);
    pthread_mutex_lock(&scenes->lock);
    pthread_cond_broadcast(&scenes->load_ended);
    if (!scene) {
        *entry = (loaded_scene){0};
        return NULL;
    }
    entry->scene = scene;
    entry->bytes = wanted->bytes;
    scenes->bytes += wanted->bytes;
    return entry;
}

loaded_scene *loaded_scenes_use(loaded_scenes *scenes, const wanted_scene *wanted, kiln_error *error) {
    pthread_mutex_lock(&scenes->lock);
    loaded_scene *entry = NULL;
    while ((entry = find(scenes, wanted)) && !entry->scene) {
        pthread_cond_wait(&scenes->load_ended, &scenes->lock);
    }
    entry = entry ? entry : load(scenes, wanted, error);
    if (entry) {
        entry->users++;
    }
    pthread_mutex_unlock(&scenes->lock);
    return entry;
}

void loaded_scenes_release(loaded_scenes *scenes, loaded_scene *entry) {
    if (entry) {
        pthread_mutex_lock(&scenes->lock);
        entry->users--;
        entry->last_use = ++scenes->uses;
        pthread_mutex_unlock(&scenes->lock);
    }
}

void loaded_scenes_trim(loaded_scenes *scenes, const digest *wanted, uint64_t bytes) {
    pthread_mutex_lock(&scenes->lock);
    uint64_t unused_bytes = 0;
    for (loaded_scene *entry = NULL; (entry = oldest_unused(scenes, wanted, &unused_bytes)) && unused_bytes > bytes;) {
        drop(scenes, entry);
    }
    pthread_mutex_unlock(&scenes->lock);
}
