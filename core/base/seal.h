/* A sealed file ends with the CRC-32 of all that comes before, by which damage shows. */
#pragma once

#include "core/base/file.h"

enum {
    SEAL_BYTES = sizeof(uint32_t)
};

/* Start from {draft}, with nothing written to that. */
typedef struct {
    file_draft *draft;
    uint32_t checksum;
} sealer;

bool seal_write(sealer *self, const void *data, size_t size, kiln_error *error);
/* The draft is then ready to be committed. */
bool seal_finish(sealer *self, kiln_error *error);

/* Reads the whole file, a large one on all cores. One that is damaged is ERROR_NOT_FOUND, so that it is made again like
 * one that is missing. */
bool seal_check(byte_span file, kiln_error *error);
