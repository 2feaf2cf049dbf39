#include "core/import/gltf/container.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = 12,
    CHUNK_HEADER_BYTES = 8,
};

static uint32_t word_at(byte_span file, size_t offset) {
    uint32_t word = 0;
    memcpy(&word, file.data + offset, sizeof word);
    return le32toh(word);
}

static bool split_chunks(byte_span file, byte_span *text, byte_span *binary, kiln_error *error) {
    if (file.size < HEADER_BYTES || word_at(file, 8) > file.size) {
        return error_set(error, ERROR_INVALID, "the GLB file is cut short, at %zu bytes", file.size);
    }
    if (word_at(file, 4) != 2) {
        return error_set(error, ERROR_INVALID, "the GLB file is of version %u; export it as glTF 2.0",
                         word_at(file, 4));
    }
    size_t end = word_at(file, 8);
    for (size_t at = HEADER_BYTES; at + CHUNK_HEADER_BYTES <= end;) {
        const uint8_t *type = file.data + at + 4;
        byte_span chunk = {file.data + at + CHUNK_HEADER_BYTES, word_at(file, at)};
        at += CHUNK_HEADER_BYTES + chunk.size;
        if (at > end) {
            return error_set(error, ERROR_INVALID, "the GLB file is cut short or damaged: a chunk runs past its end");
        }
        if (!text->data && memcmp(type, "JSON", 4) == 0) {
            *text = chunk;
        } else if (!binary->data && memcmp(type, "BIN", 4) == 0) {
            *binary = chunk;
        }
    }
    return text->data || error_set(error, ERROR_INVALID, "the GLB file is damaged: it has no JSON chunk");
}

/* Looser than for a job document, because exporters pad with zeros and write names in other encodings than UTF-8. */
static cJSON *parse_text(byte_span text, kiln_error *error) {
    char *terminated = strndup(text.size ? (const char *)text.data : "", text.size);
    if (!terminated) {
        error_no_memory(error);
        return NULL;
    }
    const char *end = terminated;
    errno = 0;
    cJSON *root = cJSON_ParseWithOpts(terminated, &end, true);
    if (!root && errno == ENOMEM) {
        error_no_memory(error);
    } else if (!root) {
        error_set(error, ERROR_INVALID, "the glTF's JSON is cut short or damaged, at byte %td of %zu", end - terminated,
                  text.size);
    }
    free(terminated);
    return root;
}

cJSON *gltf_parse(byte_span file, byte_span *binary_chunk, kiln_error *error) {
    if (file.size < 4 || memcmp(file.data, "glTF", 4) != 0) {
        return parse_text(file, error);
    }
    byte_span text = {0};
    return split_chunks(file, &text, binary_chunk, error) ? parse_text(text, error) : NULL;
}

size_t gltf_unescape(const char *text, bool is_path, char *out) {
    size_t length = 0;
    while (*text) {
        if (text[0] == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]) &&
            !(is_path && strncmp(text, "%00", 3) == 0)) {
            out[length++] = (char)strtol((char[]){text[1], text[2], 0}, NULL, 16);
            text += 3;
        } else {
            out[length++] = *text++;
        }
    }
    return length;
}
