#include "daemon/store/scene_cache.h"

#include "core/base/sections.h"
#include "core/flatten/flatten.h"
#include "daemon/store/files.h"
#include "daemon/store/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define WARNINGS_FORMAT (UINT64_C(1) << 32 | 0x4e574b52) /* "RKWN" */

enum {
    MOST_SCENES = 1024 /* Keeps a search through all of them short. */
};

digest scene_cache_key(const digest *scene, const char *owner, bool with_bvh) {
    char text[256];
    int length = snprintf(text, sizeof text, "%s %d %d %zu %.128s", scene->hex, FLATTEN_VERSION, with_bvh,
                          sizeof(kiln_error), owner);
    return digest_of((byte_span){(const uint8_t *)text, (size_t)length});
}

static void forget(scene_cache *cache, cached_scene *scene) {
    TAILQ_REMOVE(&cache->scenes, scene, by_use);
    cache->count--;
    free(scene->warnings);
    free(scene);
}

void scene_cache_shrink(scene_cache *cache, uint64_t bytes) {
    cached_scene *scene = TAILQ_FIRST(&cache->scenes);
    while (scene && (cache->bytes > bytes || cache->count > MOST_SCENES)) {
        cached_scene *next = TAILQ_NEXT(scene, by_use);
        if (scene->holds == 0) {
            scene_cache_discard(cache, scene);
            forget(cache, scene);
        }
        scene = next;
    }
}

cached_scene *scene_cache_hold(scene_cache *cache, const digest *key) {
    cached_scene *scene = TAILQ_FIRST(&cache->scenes);
    while (scene && strcmp(scene->key.hex, key->hex) != 0) {
        scene = TAILQ_NEXT(scene, by_use);
    }
    if (!scene) {
        scene = calloc(1, sizeof *scene);
        if (!scene) {
            return NULL;
        }
        scene->key = *key;
        TAILQ_INSERT_TAIL(&cache->scenes, scene, by_use);
        cache->count++;
    }
    scene->holds++;
    return scene;
}

void scene_cache_release(scene_cache *cache, cached_scene *scene) {
    if (--scene->holds == 0 && scene->state != SCENE_READY) {
        forget(cache, scene);
    } else {
        TAILQ_REMOVE(&cache->scenes, scene, by_use);
        TAILQ_INSERT_TAIL(&cache->scenes, scene, by_use);
    }
    scene_cache_shrink(cache, cache->limit_bytes);
}

bool scene_cache_complete(const char *root, const digest *key, const error_list *warnings, kiln_error *error) {
    return sections_write(path_in_scene(root, key, "warnings").text, WARNINGS_FORMAT,
                          &SPAN_OF(warnings->items, warnings->count), 1, false, error);
}

bool scene_cache_admit(scene_cache *cache, cached_scene *scene, kiln_error *error) {
    byte_span file, warnings;
    if (!sections_map(path_in_scene(cache->root, &scene->key, "warnings").text, WARNINGS_FORMAT, &file, &warnings, 1,
                      error)) {
        return false;
    }
    scene->warnings = malloc(warnings.size + 1);
    if (scene->warnings) {
        memcpy(scene->warnings, warnings.data, warnings.size);
        scene->warning_count = warnings.size / sizeof(kiln_error);
        scene->bytes = folder_bytes(path_in_scene(cache->root, &scene->key, "").text);
        scene->state = SCENE_READY;
        cache->bytes += scene->bytes;
    }
    file_unmap(&file);
    return scene->warnings || error_no_memory(error);
}

void scene_cache_discard(scene_cache *cache, cached_scene *scene) {
    folder_remove(path_in_scene(cache->root, &scene->key, "").text);
    cache->bytes -= scene->bytes;
    free(scene->warnings);
    scene->warnings = NULL;
    scene->warning_count = 0;
    scene->bytes = 0;
    scene->state = SCENE_ABSENT;
}

typedef struct {
    scene_cache *cache;
    usec boot_time;
} cache_survey;

/* An import writes the warnings last, so they mark a complete scene. */
static bool restore_scene(void *context, const char *name) {
    const cache_survey *survey = context;
    digest key;
    struct stat status;
    if (!digest_parse(name, &key) || stat(path_in_scene(survey->cache->root, &key, "warnings").text, &status) != 0 ||
        status.st_mtime * USEC_PER_SECOND < survey->boot_time) {
        return false;
    }
    cached_scene *scene = scene_cache_hold(survey->cache, &key);
    if (!scene) {
        return false;
    }
    kiln_error error;
    bool admitted = scene_cache_admit(survey->cache, scene, &error);
    scene_cache_release(survey->cache, scene);
    return admitted;
}

void scene_cache_open(scene_cache *cache, const char *root, uint64_t limit_bytes, usec boot_time) {
    *cache = (scene_cache){.root = root, .limit_bytes = limit_bytes};
    TAILQ_INIT(&cache->scenes);
    folder_sweep(path_join(root, "cache").text, restore_scene, &(cache_survey){cache, boot_time});
}

void scene_cache_close(scene_cache *cache) {
    for (cached_scene *scene = TAILQ_FIRST(&cache->scenes), *next = NULL; scene; scene = next) {
        next = TAILQ_NEXT(scene, by_use);
        forget(cache, scene);
    }
}
