/* Embree's device, its errors as ours, and the input of its builder. */
#pragma once

#include "core/base/error.h"
#include "core/kernel/scene.h"

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

RTCDevice embree_open(unsigned threads, kiln_error *error);
/* Fails if any call of this thread has, since the last check. */
bool embree_check(RTCDevice embree, kiln_error *error);

/* The primitives' boxes, to be freed, or NULL without memory. A `primID` is the place among them, and `geomID` is 1 for
 * an instance. */
struct RTCBuildPrimitive *embree_pieces(const primitive *primitives, size_t count, size_t capacity);
