/* Two triangles that share an edge and most of a box are one leaf, and a ray meets both in little more than the time of
 * one. */
#pragma once

#include "core/accel/embree.h"
#include "core/kernel/scene.h"

/* `pieces` are the run's, from embree_pieces. Joins those of each pair into the earlier one's, closes the gaps, and
 * returns how many are left. For each of those, sets `mates` at its primID to the later one, or to NO_INDEX. */
size_t pairs_join(const prototype *run, const primitive *primitives, struct RTCBuildPrimitive *pieces, uint32_t *mates);

/* Whether a written pair is so flat that a ray which leaves one triangle starts clear of the other's corners too. */
bool pair_is_flat(const primitive pair[2]);

/* Copies a pair, turned so that the first's edge from b to c is the second's from c to b. */
void pair_write(const primitive *first, const primitive *second, primitive out[2]);
