#include "tests/unit/core/gltf_files.h"

#include <stdio.h>
#include <string.h>

enum {
    ROOM = 8192
};

static struct {
    uint8_t bytes[ROOM];
    size_t size, view_count;
    char views[ROOM], accessors[ROOM];
} pending;

#define APPEND(text, ...)                                                                                              \
    assert_in_range(snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__), 0,                      \
                    sizeof(text) - strlen(text) - 1)

static size_t add_bytes(const void *bytes, size_t size) {
    size_t offset = pending.size;
    pending.size += (size + 3) / 4 * 4;
    assert_true(pending.size <= ROOM);
    memcpy(pending.bytes + offset, bytes, size);
    return offset;
}

size_t add_view(const void *bytes, size_t size, const char *more_keys) {
    size_t offset = add_bytes(bytes, size);
    APPEND(pending.views, ",{'buffer':0,'byteOffset':%zu,'byteLength':%zu%s}", offset, size, more_keys);
    return pending.view_count++;
}

void add_meshopt_view(const void *bytes, size_t size, const char *keys) {
    size_t offset = add_bytes(bytes, size);
    APPEND(pending.views,
           ",{'buffer':1,'extensions':{'EXT_meshopt_compression':{'buffer':0,'byteOffset':%zu,'byteLength':%zu,%s}}}",
           offset, size, keys);
    pending.view_count++;
}

void add_accessor(const char *keys) {
    APPEND(pending.accessors, ",{%s}", keys);
}

void add_array(const void *bytes, size_t size, int number_type, const char *type, size_t count, bool normalized) {
    size_t view = add_view(bytes, size, "");
    APPEND(pending.accessors, ",{'bufferView':%zu,'componentType':%d,'type':'%s','count':%zu%s}", view, number_type,
           type, count, normalized ? ",'normalized':true" : "");
}

byte_span make_gltf(const char *keys) {
    static char text[2 * ROOM];
    text[0] = '\0';
    APPEND(text, "{'asset':{'version':'2.0'},%s}", keys);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    return (byte_span){(const uint8_t *)text, strlen(text)};
}

byte_span make_glb(const char *keys) {
    static uint8_t file[4 * ROOM];
    char all[2 * ROOM] = "";
    APPEND(all, "%s,'buffers':[{'byteLength':%zu},{'byteLength':1}],'bufferViews':[%s],'accessors':[%s]", keys,
           pending.size, pending.views + 1, pending.accessors + 1);
    byte_span text = make_gltf(all);
    uint32_t padded = (text.size + 3) / 4 * 4;
    uint32_t head[] = {0x46546c67, 2, 28 + padded + pending.size, padded, 0x4e4f534a};
    uint32_t binary_head[] = {pending.size, 0x4e4942};
    uint8_t *at = mempcpy(file, head, sizeof head);
    memcpy(memset(at, ' ', padded), text.data, text.size);
    memcpy(mempcpy(at + padded, binary_head, sizeof binary_head), pending.bytes, pending.size);
    memset(&pending, 0, sizeof pending);
    return (byte_span){file, head[2]};
}

void assert_close(double actual, double expected) {
    if (!(fabs(actual - expected) < 1e-5)) {
        fail_msg("%.9g is not %.9g", actual, expected);
    }
}

void assert_point(dvec3 actual, double x, double y, double z) {
    if (!(dvec3_length(dvec3_sub(actual, (dvec3){x, y, z})) < 1e-5)) {
        fail_msg("(%g, %g, %g) is not (%g, %g, %g)", actual.x, actual.y, actual.z, x, y, z);
    }
}
