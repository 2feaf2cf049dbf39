#include "core/import/gltf/buffers.h"

#include "core/base/base64.h"
#include "core/import/gltf/container.h"
#include "core/import/model_formats.h"

#include <meshoptimizer.h>
#include <string.h>

enum {
    MESHOPT_BEST_RATIO = 64, /* Two bits stand for 16 bytes that repeat. */
    MESHOPT_LARGEST_STRIDE = 256,
};

static bool decode_base64(gltf_reader *g, byte_span text, byte_span *out) {
    uint8_t *bytes = gltf_alloc(g, g->source->memory, text.size + 1, 1);
    out->data = bytes;
    return bytes && (base64_decode_all(text, bytes, &out->size) || gltf_fail(g, "the data: URI is not base64"));
}

static bool decode_data_uri(gltf_reader *g, const char *uri, byte_span *out) {
    static const char MARK[] = ";base64";
    const char *comma = strchr(uri, ',');
    if (!comma) {
        return gltf_fail(g, "the data: URI has no comma");
    }
    bool is_base64 =
        (size_t)(comma - uri) >= strlen(MARK) && strncasecmp(comma - strlen(MARK), MARK, strlen(MARK)) == 0;
    *out = (byte_span){(const uint8_t *)comma + 1, strlen(comma + 1)};
    if (!is_base64 || strchr(comma, '%')) {
        char *plain = gltf_alloc(g, g->source->memory, out->size + 1, 1);
        if (!plain) {
            return false;
        }
        *out = (byte_span){(uint8_t *)plain, gltf_unescape(comma + 1, false, plain)};
    }
    return !is_base64 || decode_base64(g, *out, out);
}

/* The result lasts for the import. NULL for a data: URI, which is decoded into `out`, and on failure. */
static const char *path_or_data(gltf_reader *g, const char *uri, byte_span *out) {
    if (strncasecmp(uri, "data:", 5) == 0) {
        decode_data_uri(g, uri, out);
        return NULL;
    }
    char *plain = gltf_alloc(g, &g->scratch, strlen(uri) + 1, 1);
    if (plain) {
        gltf_unescape(uri, true, plain);
    }
    return plain;
}

static bool open_buffer(gltf_reader *g, const char *uri, byte_span *out, const char **path) {
    kiln_error cause;
    *path = path_or_data(g, uri, out);
    return !*path || g->source->open(g->source->context, *path, out, &cause) ? !g->failed : gltf_fail_with(g, &cause);
}

const char *gltf_open_image(gltf_reader *g, const char *uri, model_image *out) {
    kiln_error cause;
    const char *path = path_or_data(g, uri, &out->bytes);
    if (path && !model_open_image(g->source, path, out, &cause)) {
        gltf_fail_with(g, &cause);
    }
    return path;
}

static bool load_buffer(gltf_reader *g, size_t index) {
    const cJSON *json = gltf_item(g, GLTF_BUFFERS, index);
    const char *uri = gltf_text(g, json, "uri", NULL);
    const char *path = NULL;
    byte_span bytes = g->binary_chunk;
    if (!uri && (index != 0 || !bytes.data)) {
        return gltf_fail(g, "it has no \"uri\", and is not the binary chunk of a GLB");
    }
    byte_span lifted = gltf_lifted_base64(g->file, json);
    if (uri && !(lifted.size ? decode_base64(g, lifted, &bytes) : open_buffer(g, uri, &bytes, &path))) {
        return false;
    }
    size_t size = gltf_size(g, json, "byteLength", bytes.size);
    if (size > bytes.size) {
        return gltf_fail(g, "%.300s is cut short: it has %zu of %zu bytes", path ? path : "the data", bytes.size, size);
    }
    g->buffers[index] = (byte_span){bytes.data, size};
    g->bytes_held += path ? size : 0;
    return true;
}

/* Both a view and its compressed form give their place in a buffer with the same keys. */
static bool read_range(gltf_reader *g, const cJSON *json, byte_span *out) {
    size_t index = gltf_required_link(g, json, "buffer", GLTF_BUFFERS);
    size_t offset = gltf_size(g, json, "byteOffset", 0);
    size_t size = gltf_size(g, json, "byteLength", 0);
    if (g->failed) {
        return false;
    }
    if (!g->buffers[index].data && !load_buffer(g, index)) {
        return gltf_finish(g, GLTF_BUFFERS, index);
    }
    if (size == 0 || offset + size > g->buffers[index].size) {
        return gltf_fail(g, "it is empty, or runs past the end of its buffer");
    }
    *out = (byte_span){g->buffers[index].data + offset, size};
    return true;
}

/* The library asserts what is checked here. */
static bool meshopt_decode(const char *mode, byte_span packed, size_t count, size_t stride, void *out) {
    if (strcmp(mode, "ATTRIBUTES") == 0) {
        return stride % 4 == 0 && meshopt_decodeVertexBuffer(out, count, stride, packed.data, packed.size) == 0;
    }
    if (stride != 2 && stride != 4) {
        return false;
    }
    if (strcmp(mode, "TRIANGLES") == 0) {
        return count % 3 == 0 && meshopt_decodeIndexBuffer(out, count, stride, packed.data, packed.size) == 0;
    }
    return strcmp(mode, "INDICES") == 0 &&
           meshopt_decodeIndexSequence(out, count, stride, packed.data, packed.size) == 0;
}

static bool meshopt_unfilter(const char *filter, size_t count, size_t stride, void *data) {
    if (strcmp(filter, "OCTAHEDRAL") == 0 && (stride == 4 || stride == 8)) {
        meshopt_decodeFilterOct(data, count, stride);
    } else if (strcmp(filter, "QUATERNION") == 0 && stride == 8) {
        meshopt_decodeFilterQuat(data, count, stride);
    } else if (strcmp(filter, "EXPONENTIAL") == 0 && stride % 4 == 0) {
        meshopt_decodeFilterExp(data, count, stride);
    } else {
        return strcmp(filter, "NONE") == 0;
    }
    return true;
}

static bool decompress(gltf_reader *g, const cJSON *json, byte_span *out) {
    size_t count = gltf_size(g, json, "count", 0);
    size_t stride = gltf_size(g, json, "byteStride", 0);
    byte_span packed = {0};
    if (!read_range(g, json, &packed)) {
        return false;
    }
    if (stride == 0 || stride > MESHOPT_LARGEST_STRIDE || count * stride > packed.size * MESHOPT_BEST_RATIO) {
        return gltf_fail(g, "its meshopt data cannot hold %zu elements of %zu bytes", count, stride);
    }
    /* Older versions of the library filter four elements at a time. */
    size_t padded_count = (count + 3) / 4 * 4;
    uint8_t *bytes = gltf_alloc(g, g->source->memory, padded_count, stride);
    if (!bytes || !meshopt_decode(gltf_text(g, json, "mode", ""), packed, count, stride, bytes) ||
        !meshopt_unfilter(gltf_text(g, json, "filter", "NONE"), padded_count, stride, bytes)) {
        return gltf_fail(g, "its meshopt data is damaged, or has the wrong mode or filter");
    }
    *out = (byte_span){bytes, count * stride};
    g->bytes_held += out->size;
    return true;
}

bool gltf_view(gltf_reader *g, size_t index, byte_span *out) {
    if (g->failed) {
        return false;
    }
    if (!g->views[index].data) {
        const cJSON *json = gltf_item(g, GLTF_VIEWS, index);
        const cJSON *compressed = gltf_extension(json, "EXT_meshopt_compression");
        if (compressed) {
            decompress(g, compressed, &g->views[index]);
        } else {
            read_range(g, json, &g->views[index]);
        }
    }
    *out = g->views[index];
    return gltf_finish(g, GLTF_VIEWS, index);
}
