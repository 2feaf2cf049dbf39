#include "core/accel/embree.h"

#include "core/base/parallel.h"
#include "core/flatten/scene_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK_PIECES = 1 << 15
};

RTCDevice embree_open(unsigned threads, kiln_error *error) {
    char settings[32];
    (void)snprintf(settings, sizeof settings, "threads=%u", threads);
    RTCDevice embree = rtcNewDevice(settings);
    if (!embree) {
        error_set(error, ERROR_SYSTEM, "cannot start Embree: error %d", rtcGetDeviceError(NULL));
        return NULL;
    }
    errno = 0; /* It has tried for huge pages, and their lack must not pass for the cause of a later failure. */
    return embree;
}

bool embree_check(RTCDevice embree, kiln_error *error) {
    enum RTCError code = rtcGetDeviceError(embree);
    if (code == RTC_ERROR_OUT_OF_MEMORY) {
        return error_no_memory(error);
    }
    return code == RTC_ERROR_NONE || error_set(error, ERROR_SYSTEM, "Embree cannot build a BVH: error %d", code);
}

typedef struct {
    const primitive *primitives;
    size_t count;
    struct RTCBuildPrimitive *pieces;
} piece_list;

static void bound_block(void *context, size_t block) {
    const piece_list *list = context;
    for (size_t i = block * BLOCK_PIECES; i < (block + 1) * BLOCK_PIECES && i < list->count; i++) {
        dbox exact = primitive_bounds(&list->primitives[i]);
        vec3 low = vec3_below(exact.min);
        vec3 high = vec3_above(exact.max);
        unsigned is_instance = (list->primitives[i].tags & TAG_INSTANCE) != 0;
        list->pieces[i] =
            (struct RTCBuildPrimitive){low.x, low.y, low.z, is_instance, high.x, high.y, high.z, (uint32_t)i};
    }
}

struct RTCBuildPrimitive *embree_pieces(const primitive *primitives, size_t count, size_t capacity) {
    struct RTCBuildPrimitive *pieces = aligned_alloc(alignof(struct RTCBuildPrimitive), capacity * sizeof *pieces);
    if (pieces) {
        parallel_for((count + BLOCK_PIECES - 1) / BLOCK_PIECES, 0, bound_block,
                     &(piece_list){primitives, count, pieces});
    }
    return pieces;
}
