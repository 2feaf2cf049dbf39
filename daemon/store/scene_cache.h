/* Imported scenes on disk, each a folder that a converter fills. The scenes that no job holds are removed, least
 * recently used first, while the cache is over its limit. One thread at a time. */
#pragma once

#include "core/scene/document.h"
#include "daemon/clock.h"

#include <sys/queue.h>

typedef enum {
    SCENE_ABSENT,
    SCENE_IMPORTING,
    SCENE_READY,
} scene_state;

typedef struct cached_scene {
    digest key;
    scene_state state;
    size_t holds;
    uint64_t bytes;
    kiln_error *warnings; /* Of its import. */
    size_t warning_count;
    double paths_per_second; /* In its last lease, or 0. */
    digest measured_view;    /* The view that this speed holds for, if any. */
    TAILQ_ENTRY(cached_scene) by_use;
} cached_scene;

typedef struct {
    const char *root;
    uint64_t limit_bytes, bytes;
    size_t count;
    TAILQ_HEAD(, cached_scene) scenes; /* Least recently used first. */
} scene_cache;

/* `scene` is from document_scene_digest. Users share no scenes, since a quick load would tell one what another has. */
digest scene_cache_key(const digest *scene, const char *owner, bool with_bvh);

/* Keeps the complete scenes on disk from after `boot_time`. Scenes are not synced, so older ones may be damaged. */
void scene_cache_open(scene_cache *cache, const char *root, uint64_t limit_bytes, usec boot_time);
/* Leaves the scenes on disk. Takes a cache of {0} too. */
void scene_cache_close(scene_cache *cache);

/* The scene, which may be SCENE_ABSENT. NULL only if memory is short. */
cached_scene *scene_cache_hold(scene_cache *cache, const digest *key);
/* Also brings the cache back under its limit. */
void scene_cache_release(scene_cache *cache, cached_scene *scene);

/* Removes scenes that no job holds until the cache takes at most `bytes`. */
void scene_cache_shrink(scene_cache *cache, uint64_t bytes);

/* An import's last step, in its converter. */
bool scene_cache_complete(const char *root, const digest *key, const error_list *warnings, kiln_error *error);
/* Makes a held scene SCENE_READY, from the files that its import has written. */
bool scene_cache_admit(scene_cache *cache, cached_scene *scene, kiln_error *error);
/* Makes a held scene SCENE_ABSENT, and removes its files. */
void scene_cache_discard(scene_cache *cache, cached_scene *scene);
