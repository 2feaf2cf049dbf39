/* A sealed file that holds a few arrays, each aligned so that it can be used where it is mapped. */
#pragma once

#include "core/base/seal.h"

enum {
    SECTIONS_MOST = 31
};

/* `format` names the kind of file and its version. */
bool sections_write(const char *path, uint64_t format, const byte_span *sections, size_t count, bool durable,
                    kiln_error *error);

/* `sections` point into `file`, which the caller unmaps. A file that is missing, damaged or of another format is
 * ERROR_NOT_FOUND. */
bool sections_map(const char *path, uint64_t format, byte_span *file, byte_span *sections, size_t count,
                  kiln_error *error);
/* The same, but it reads only the sizes. The contents may be damaged until `file` has passed seal_check. */
bool sections_peek(const char *path, uint64_t format, byte_span *file, byte_span *sections, size_t count,
                   kiln_error *error);

#define SPAN_OF(items, count) ((byte_span){(const uint8_t *)(items), (count) * sizeof *(items)})
