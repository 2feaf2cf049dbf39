/* Spatial splits (Stich et al. 2009). */
#pragma once

#include "core/accel/embree.h"
#include "core/kernel/scene.h"

/* What a piece's primID refers to. */
typedef struct {
    const primitive *primitives;
    const uint32_t *mates; /* As pairs_join leaves them. */
} piece_source;

/* Bounds what lies on each side of a plane, for Embree's builder. `context` is a piece_source. A sphere is cut as its
 * box. */
void split_piece(const struct RTCBuildPrimitive *piece, unsigned axis, float position, struct RTCBounds *below,
                 struct RTCBounds *above, void *context);
