#include "core/import/gltf/container.h"

#include "core/import/text.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_BYTES = 12,
    CHUNK_HEADER_BYTES = 8,
    LONG_URI_BYTES = 4096,
};

#define LIFTED_KEY "base64 in the file"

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

/* Moves past any space and then this text. */
static bool take(byte_span *rest, const char *text) {
    byte_span from = text_trim(*rest);
    size_t size = strlen(text);
    if (from.size < size || memcmp(from.data, text, size) != 0) {
        return false;
    }
    *rest = (byte_span){from.data + size, from.size - size};
    return true;
}

static bool skip_past(byte_span *rest, const char *text) {
    const uint8_t *found = memmem(rest->data, rest->size, text, strlen(text));
    if (found) {
        *rest = (byte_span){found + strlen(text), rest->size - (size_t)(found - rest->data) - strlen(text)};
    }
    return found != NULL;
}

/* Takes the next string of a list of plain objects. False at the list's end, or at an escape. */
static bool take_string(byte_span *rest, byte_span *out) {
    const uint8_t *before = rest->data;
    if (!skip_past(rest, "\"") || memchr(before, ']', (size_t)(rest->data - before))) {
        return false;
    }
    out->data = rest->data;
    bool ends = skip_past(rest, "\"");
    out->size = ends ? (size_t)(rest->data - out->data) - 1 : 0;
    return ends && !memchr(out->data, '\\', out->size);
}

/* cJSON takes longer over a buffer's base64 than decoding it does, so the copy has its place in the file instead. */
static void copy_lifting(byte_span file, byte_span text, char *out) {
    const uint8_t *copied = text.data;
    byte_span rest = text, key = {0}, string = {0};
    bool in_buffers = skip_past(&rest, "\"buffers\"") && take(&rest, ":") && take(&rest, "[");
    for (; in_buffers && take_string(&rest, &string); key = string) {
        byte_span base64 = string;
        if (string.size >= LONG_URI_BYTES && text_word_is(key, "uri") && take(&base64, "data:application/") &&
            (take(&base64, "octet-stream;base64,") || take(&base64, "gltf-buffer;base64,")) &&
            !memchr(base64.data, '%', base64.size)) {
            out = mempcpy(out, copied, (size_t)(string.data - copied));
            out += snprintf(out, LONG_URI_BYTES, "data:,\",\"" LIFTED_KEY "\":[%td,%zu]", base64.data - file.data,
                            base64.size);
            copied = rest.data;
        }
    }
    *(char *)mempcpy(out, copied, (size_t)(text.data + text.size - copied)) = '\0';
}

const cJSON *gltf_member(const cJSON *object, const char *key) {
    const cJSON *found = NULL;
    for (const cJSON *member = cJSON_IsObject(object) ? object->child : NULL; member; member = member->next) {
        found = member->string[0] == key[0] && strcmp(member->string, key) == 0 ? member : found;
    }
    return cJSON_IsNull(found) ? NULL : found;
}

byte_span gltf_lifted_base64(byte_span file, const cJSON *buffer) {
    const cJSON *place = gltf_member(buffer, LIFTED_KEY);
    double start = cJSON_GetNumberValue(cJSON_GetArrayItem(place, 0));
    double size = cJSON_GetNumberValue(cJSON_GetArrayItem(place, 1));
    bool is_inside = start >= 0 && size >= 0 && start + size <= (double)file.size; /* A file could have that key. */
    return is_inside ? (byte_span){file.data + (size_t)start, (size_t)size} : (byte_span){0};
}

/* Looser than for a job document, because exporters pad with zeros and write names in other encodings than UTF-8. */
static cJSON *parse_text(byte_span file, byte_span text, kiln_error *error) {
    char *terminated = malloc(text.size + 1);
    if (!terminated) {
        error_no_memory(error);
        return NULL;
    }
    text.data = text.size ? text.data : (const uint8_t *)"";
    copy_lifting(file, text, terminated);
    const char *end = terminated;
    errno = 0;
    cJSON *root = cJSON_ParseWithOpts(terminated, NULL, true);
    if (!root && errno == ENOMEM) {
        error_no_memory(error);
    } else if (!root) {
        *(char *)mempcpy(terminated, text.data, text.size) = '\0'; /* To find the fault's place in the file. */
        cJSON_Delete(cJSON_ParseWithOpts(terminated, &end, true));
        error_set(error, ERROR_INVALID, "the glTF's JSON is cut short or damaged, at byte %td of %zu", end - terminated,
                  text.size);
    }
    free(terminated);
    return root;
}

cJSON *gltf_parse(byte_span file, byte_span *binary_chunk, kiln_error *error) {
    byte_span text = file;
    if (file.size >= 4 && memcmp(file.data, "glTF", 4) == 0) {
        text = (byte_span){0};
        if (!split_chunks(file, &text, binary_chunk, error)) {
            return NULL;
        }
    }
    return parse_text(file, text, error);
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
