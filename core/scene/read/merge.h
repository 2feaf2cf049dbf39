/* JSON Merge Patch (RFC 7396) over a part of a job document, in time that does not depend on the size of what is kept.
 *
 * It differs in three ways. A transform is replaced whole, and so is a value whose "type" changes. And a key that takes
 * the place of another, as "intrinsics" does of "fov", removes that one, where the RFC would leave an error. */
#pragma once

#include "core/base/arena.h"

#include <cJSON.h>
#include <stdbool.h>

typedef enum {
    MERGE_PLAIN,
    MERGE_OBJECT,
    MERGE_MATERIAL,
    MERGE_NAMES, /* Its keys are the user's. */
} merge_kind;

/* `base` may be NULL. The result lives in `memory` and shares values with both; it must be neither changed nor deleted.
 * The patch's duplicate keys stay. NULL if memory is short. */
cJSON *json_merge(const cJSON *base, const cJSON *patch, merge_kind kind, arena *memory);

/* Whether a member of a merged value is the base's own. */
static inline bool json_is_inherited(const cJSON *member) {
    return member->type & cJSON_IsReference;
}
