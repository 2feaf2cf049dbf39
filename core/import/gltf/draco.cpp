#include <draco/compression/decode.h>
#include <draco/compression/point_cloud/point_cloud_decoder.h>
#include <draco/core/varint_decoding.h>
#include <draco/metadata/metadata_decoder.h>

#include <algorithm>
#include <stdexcept>

extern "C" {
#include "core/import/gltf/draco.h"
}

namespace {

template <typename T> T *allocate(arena *memory, size_t count, size_t size = sizeof(T)) {
    void *block = arena_alloc(memory, count, size);
    if (!block) {
        throw std::bad_alloc();
    }
    return static_cast<T *>(block);
}

gltf_array copy_values(const draco::PointAttribute &attribute, uint32_t count, arena *memory) {
    static const std::pair<draco::DataType, gltf_number_type> types[] = {
        {draco::DT_INT8, GLTF_BYTE},           {draco::DT_UINT8, GLTF_UNSIGNED_BYTE},
        {draco::DT_INT16, GLTF_SHORT},         {draco::DT_UINT16, GLTF_UNSIGNED_SHORT},
        {draco::DT_UINT32, GLTF_UNSIGNED_INT}, {draco::DT_FLOAT32, GLTF_FLOAT},
    };
    for (const auto &type : types) {
        if (type.first != attribute.data_type()) {
            continue;
        }
        size_t stride = attribute.byte_stride();
        auto *bytes = allocate<uint8_t>(memory, count, stride);
        for (draco::PointIndex point(0); point < count; ++point) {
            if (attribute.mapped_index(point).value() >= attribute.size()) {
                throw std::runtime_error("a vertex has no value");
            }
            attribute.GetMappedValue(point, bytes + point.value() * stride);
        }
        return {bytes, count, stride, attribute.num_components(), type.second};
    }
    return {};
}

gltf_array copy_indices(const draco::Mesh *mesh, arena *memory) {
    size_t count = mesh ? size_t{3} * mesh->num_faces() : 0;
    auto *indices = allocate<uint32_t>(memory, count);
    for (size_t i = 0; i < count; i++) {
        indices[i] = mesh->face(draco::FaceIndex(i / 3))[i % 3].value();
    }
    return {reinterpret_cast<uint8_t *>(indices), count, sizeof *indices, 1, GLTF_UNSIGNED_INT};
}

draco::DecoderBuffer buffer_of(byte_span packed) {
    draco::DecoderBuffer buffer;
    buffer.Init(reinterpret_cast<const char *>(packed.data), packed.size);
    return buffer;
}

size_t read_count(draco::DecoderBuffer *buffer, bool is_varint) {
    uint32_t count = 0;
    return (is_varint ? draco::DecodeVarint(&count, buffer) : buffer->Decode(&count)) ? count : 0;
}

/* Follows Draco's bitstream specification, and its decoder for versions before 2.2. */
size_t claimed_size(draco::DecoderBuffer buffer) {
    draco::DracoHeader header{};
    draco::GeometryMetadata metadata;
    if (!draco::PointCloudDecoder::DecodeHeader(&buffer, &header).ok()) {
        return 0;
    }
    int version = 100 * header.version_major + header.version_minor;
    if (version >= 103 && header.flags & METADATA_FLAG_MASK &&
        !draco::MetadataDecoder().DecodeGeometryMetadata(&buffer, &metadata)) {
        return 0;
    }
    if (header.encoder_type == draco::POINT_CLOUD) {
        return read_count(&buffer, false);
    }
    if (header.encoder_method == draco::MESH_SEQUENTIAL_ENCODING) {
        size_t triangles = read_count(&buffer, version >= 202);
        return std::max(triangles, read_count(&buffer, version >= 202) / 3);
    }
    buffer.Advance(1); /* The kind of traversal. */
    if (version < 202) {
        read_count(&buffer, version >= 200);
    }
    size_t vertices = read_count(&buffer, version >= 200);
    return std::max(read_count(&buffer, version >= 200), vertices / 3);
}

draco_geometry decode(byte_span packed, arena *memory) {
    draco::DecoderBuffer buffer = buffer_of(packed);
    auto result = draco::Decoder().DecodePointCloudFromBuffer(&buffer);
    if (!result.ok()) {
        throw std::runtime_error(result.status().error_msg_string());
    }
    const draco::PointCloud *cloud = result.value().get();
    auto *attributes = allocate<draco_attribute>(memory, cloud->num_attributes());
    for (int i = 0; i < cloud->num_attributes(); i++) {
        const draco::PointAttribute &attribute = *cloud->attribute(i);
        attributes[i] = {attribute.unique_id(), copy_values(attribute, cloud->num_points(), memory)};
    }
    return {copy_indices(dynamic_cast<const draco::Mesh *>(cloud), memory), attributes,
            static_cast<size_t>(cloud->num_attributes())};
}

} // namespace

size_t draco_claimed_size(byte_span packed) {
    try {
        return claimed_size(buffer_of(packed));
    } catch (const std::exception &) {
        return 0;
    }
}

bool draco_decode(byte_span packed, arena *memory, draco_geometry *out, kiln_error *error) {
    try {
        *out = decode(packed, memory);
        return true;
    } catch (const std::bad_alloc &) {
        return error_no_memory(error);
    } catch (const std::exception &fault) {
        return error_set(error, ERROR_INVALID, "its Draco data is cut short or damaged (%.200s)", fault.what());
    }
}
