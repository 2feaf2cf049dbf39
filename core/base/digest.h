/* SHA-256 digests in lower-case hexadecimal, which name stored files and cache entries. */
#pragma once

#include "core/base/file.h"

#include <ctype.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char hex[2 * SHA256_DIGEST_SIZE + 1];
} digest;

static inline digest digest_finish(struct sha256_ctx *hash) {
    uint8_t bytes[SHA256_DIGEST_SIZE];
    digest result = {{0}};
    sha256_digest(hash, sizeof bytes, bytes);
    base16_encode_update(result.hex, sizeof bytes, bytes);
    return result;
}

static inline digest digest_of(byte_span bytes) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, bytes.size, bytes.data);
    return digest_finish(&hash);
}

/* With its end, so that no two lists of texts give the same stream. NULL counts as empty. */
static inline void digest_add_text(struct sha256_ctx *hash, const char *text) {
    text = text ? text : "";
    sha256_update(hash, strlen(text) + 1, (const uint8_t *)text);
}

/* Its place in a table of this many. */
static inline size_t digest_slot(const digest *key, size_t count) {
    return strtoul(key->hex + sizeof key->hex - 9, NULL, 16) % count;
}

/* False unless the text is exactly a digest. */
static inline bool digest_parse(const char *text, digest *out) {
    size_t length = sizeof out->hex - 1;
    if (strspn(text, "0123456789abcdef") != length || text[length]) {
        return false;
    }
    memcpy(out->hex, text, sizeof out->hex);
    return true;
}

/* The same for a user's text, which may be in upper case. */
static inline bool digest_parse_any_case(const char *text, digest *out) {
    char lower[sizeof out->hex + 1] = {0};
    for (size_t i = 0; i < sizeof out->hex && text[i]; i++) {
        lower[i] = (char)tolower((unsigned char)text[i]);
    }
    return digest_parse(lower, out);
}
