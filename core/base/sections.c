#include "core/base/sections.h"

enum {
    ALIGNMENT = 64
};

typedef struct {
    uint64_t format;
    uint64_t sizes[SECTIONS_MOST];
} sections_header;

/* A file of few sections has only the first half. */
static size_t header_size(size_t count) {
    return count <= SECTIONS_MOST / 2 ? sizeof(sections_header) / 2 : sizeof(sections_header);
}

static size_t padding_after(size_t size) {
    return -size % ALIGNMENT;
}

bool sections_write(const char *path, uint64_t format, const byte_span *sections, size_t count, bool durable,
                    kiln_error *error) {
    static const uint8_t zeros[ALIGNMENT];
    sections_header header = {.format = format};
    byte_span pieces[1 + 2 * SECTIONS_MOST] = {{(const uint8_t *)&header, header_size(count)}};
    for (size_t i = 0; i < count; i++) {
        header.sizes[i] = sections[i].size;
        pieces[1 + 2 * i] = sections[i];
        pieces[2 + 2 * i] = SPAN_OF(zeros, padding_after(sections[i].size));
    }
    return file_write(path, pieces, 1 + 2 * count, durable, error);
}

static bool find_sections(byte_span file, uint64_t format, byte_span *sections, size_t count) {
    const sections_header *header = (const sections_header *)file.data;
    size_t offset = header_size(count);
    if (file.size < offset || file.size % ALIGNMENT || header->format != format) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (header->sizes[i] > file.size - offset) {
            return false;
        }
        sections[i] = (byte_span){file.data + offset, header->sizes[i]};
        offset += header->sizes[i] + padding_after(header->sizes[i]);
    }
    return offset == file.size;
}

bool sections_map(const char *path, uint64_t format, byte_span *file, byte_span *sections, size_t count,
                  kiln_error *error) {
    if (!file_map(path, file, error)) {
        return false;
    }
    if (!find_sections(*file, format, sections, count)) {
        file_unmap(file);
        return error_set(error, ERROR_NOT_FOUND, "a stored file is damaged or of another version");
    }
    return true;
}
