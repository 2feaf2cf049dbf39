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
    for (size_t i = 0; i < count; i++) {
        header.sizes[i] = sections[i].size;
    }
    file_draft draft;
    sealer out = {.draft = &draft};
    bool ok = file_draft_open(&draft, path, error) && seal_write(&out, &header, header_size(count), error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = seal_write(&out, sections[i].data, sections[i].size, error) &&
             seal_write(&out, zeros, padding_after(sections[i].size), error);
    }
    ok = ok && seal_finish(&out, error) && file_draft_commit(&draft, path, durable, error);
    file_draft_discard(&draft);
    return ok;
}

static bool find_sections(byte_span file, uint64_t format, byte_span *sections, size_t count) {
    const sections_header *header = (const sections_header *)file.data;
    size_t offset = header_size(count);
    if (file.size < offset || file.size % ALIGNMENT != SEAL_BYTES || header->format != format) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (header->sizes[i] > file.size - SEAL_BYTES - offset) {
            return false;
        }
        sections[i] = (byte_span){file.data + offset, header->sizes[i]};
        offset += header->sizes[i] + padding_after(header->sizes[i]);
    }
    return offset + SEAL_BYTES == file.size;
}

bool sections_peek(const char *path, uint64_t format, byte_span *file, byte_span *sections, size_t count,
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

bool sections_map(const char *path, uint64_t format, byte_span *file, byte_span *sections, size_t count,
                  kiln_error *error) {
    if (!sections_peek(path, format, file, sections, count, error)) {
        return false;
    }
    if (!seal_check(*file, error)) {
        file_unmap(file);
        return false;
    }
    return true;
}
