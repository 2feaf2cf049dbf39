/* Base64 text to bytes, on several threads if it is long. */
#pragma once

#include "core/base/file.h"

typedef enum {
    BASE64_INVALID,
    BASE64_UNPADDED, /* Or cut off. */
    BASE64_WHOLE,
} base64_verdict;

/* `out` has room for as many bytes as the text has, and does not overlap it. */
base64_verdict base64_decode_all(byte_span text, uint8_t *out, size_t *size);
