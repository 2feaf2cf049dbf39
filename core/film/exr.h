/* Packs pictures' channels as an OpenEXR file, without loss but for doubles, which become floats. */
#pragma once

#include "core/film/picture.h"

typedef struct {
    char name[32];
    const picture *image; /* Of one size for all channels. */
    uint32_t index;       /* Among the picture's channels. */
} exr_channel;

/* Sorts the channels, of which there is at least one. `threads` is as parallel_for takes it. */
bool exr_encode(exr_channel *channels, size_t count, unsigned threads, const byte_sink *out, kiln_error *error);
