#include "core/scene/read/merge.h"

#include "core/scene/read/fields.h"

#include <string.h>

enum {
    MOST_FORM_KEYS = 8,
    MOST_RIVALS = 7,
};

/* Keys that go together. The first chooses them. */
typedef const char *form_keys[MOST_FORM_KEYS];

/* No value may have two forms of one row. */
static const form_keys RIVALS[][MOST_RIVALS] = {
    {{"color"}, {"eta", "k"}},
    {{"color"}, {"gradient"}, {"image", "rotate", "scale", "offset", "wrap", "nearest", "channel"}},
    {{"image", "rotate", "scale", "offset", "wrap", "nearest", "channel", "strength"},
     {"checker", "scale"},
     {"attribute", "colormap", "range"},
     {"expression"}},
    {{"fov"}, {"intrinsics"}, {"orthographic"}},
    {{"from", "motion"}, {"orbit", "zoom"}},
    {{"file", "materials"}, {"positions", "indices", "normals", "uvs"}},
    {{"material"}, {"materials"}},
};

typedef struct merge_task merge_task;
struct merge_task {
    merge_task *next;
    cJSON *out;
    const cJSON *base, *patch;
    merge_kind kind;
};

typedef struct {
    arena *memory;
    merge_task *waiting;
} merger;

static bool has_key(const form_keys keys, const char *key) {
    bool found = false;
    for (size_t i = 0; i < MOST_FORM_KEYS && keys[i]; i++) {
        found = found || strcmp(keys[i], key) == 0;
    }
    return found;
}

static bool is_displaced(const merge_task *task, const char *key) {
    for (size_t row = 0; task->kind != MERGE_NAMES && row < sizeof RIVALS / sizeof *RIVALS; row++) {
        bool is_listed = false;
        for (const form_keys *each = RIVALS[row]; each < RIVALS[row] + MOST_RIVALS; each++) {
            is_listed = is_listed || has_key(*each, key);
        }
        for (const form_keys *each = RIVALS[row]; is_listed && each < RIVALS[row] + MOST_RIVALS && **each; each++) {
            const cJSON *chooser = json_member(task->patch, **each);
            if (chooser && !cJSON_IsNull(chooser) && !json_member(task->base, **each) && !has_key(*each, key)) {
                return true;
            }
        }
    }
    return false;
}

static bool changes_type(const cJSON *base, const cJSON *patch, merge_kind kind) {
    const cJSON *type = kind == MERGE_NAMES ? NULL : json_member(patch, "type");
    const char *fallback = kind == MERGE_MATERIAL ? "diffuse" : "";
    const char *before = cJSON_GetStringValue(json_member(base, "type"));
    const char *after = cJSON_GetStringValue(type);
    return type && strcmp(before ? before : fallback, after ? after : fallback) != 0;
}

/* Copies the patch's node, and leaves its members for later. */
static cJSON *begin_merge(merger *self, const cJSON *base, const cJSON *patch, merge_kind kind) {
    cJSON *out = arena_alloc(self->memory, 1, sizeof *out);
    merge_task *task = arena_alloc(self->memory, cJSON_IsObject(patch), sizeof *task);
    if (!out || !task) {
        return NULL;
    }
    *out = *patch;
    out->next = out->prev = NULL;
    if (cJSON_IsObject(patch)) {
        bool keeps = cJSON_IsObject(base) && !changes_type(base, patch, kind);
        *task = (merge_task){self->waiting, out, keeps ? base : NULL, patch, kind};
        self->waiting = task;
        out->child = NULL;
    }
    return out;
}

static cJSON *merge_member(merger *self, const merge_task *task, const cJSON *member) {
    const char *key = task->kind == MERGE_OBJECT ? member->string : "";
    bool is_transform = strcmp(key, "transform") == 0 || strcmp(key, "motion") == 0;
    merge_kind kind = strcmp(key, "material") == 0 ? MERGE_MATERIAL : MERGE_PLAIN;
    return begin_merge(self, is_transform ? NULL : json_member(task->base, member->string), member,
                       strcmp(key, "materials") == 0 ? MERGE_NAMES : kind);
}

static bool merge_members(merger *self, const merge_task *task) {
    cJSON **link = &task->out->child;
    for (const cJSON *kept = task->base ? task->base->child : NULL; kept; kept = kept->next) {
        if (json_member(task->patch, kept->string) || is_displaced(task, kept->string)) {
            continue;
        }
        *link = arena_alloc(self->memory, 1, sizeof **link);
        if (!*link) {
            return false;
        }
        **link = *kept;
        (*link)->type |= cJSON_IsReference;
        link = &(*link)->next;
        *link = NULL;
    }
    for (const cJSON *member = task->patch->child; member; member = member->next) {
        if (cJSON_IsNull(member)) {
            continue;
        }
        *link = merge_member(self, task, member);
        if (!*link) {
            return false;
        }
        link = &(*link)->next;
    }
    return true;
}

cJSON *json_merge(const cJSON *base, const cJSON *patch, merge_kind kind, arena *memory) {
    merger self = {.memory = memory};
    cJSON *out = begin_merge(&self, base, patch, kind);
    while (out && self.waiting) {
        const merge_task *task = self.waiting;
        self.waiting = task->next;
        out = merge_members(&self, task) ? out : NULL;
    }
    return out;
}
