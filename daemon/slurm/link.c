#include "daemon/slurm/link.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#define MARK_BYTES (sizeof LINK_MARK - 1)

/* The zeros at a message's end are left out, and most of them are nearly all zeros. */
link_line link_encode(const message *content) {
    const uint8_t *bytes = (const uint8_t *)content;
    size_t size = sizeof *content;
    while (size && !bytes[size - 1]) {
        size--;
    }
    link_line line = {MARK_BYTES + BASE64_ENCODE_RAW_LENGTH(size) + 1, LINK_MARK};
    base64_encode_raw(line.text + MARK_BYTES, size, bytes);
    line.text[line.length - 1] = '\n';
    return line;
}

bool link_decode(const char *line, message *out) {
    uint8_t bytes[BASE64_DECODE_LENGTH(LINK_LINE_BYTES)] = {0};
    size_t length = strlen(line), size = 0;
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    if (strncmp(line, LINK_MARK, MARK_BYTES) != 0 || length >= LINK_LINE_BYTES ||
        !base64_decode_update(&decoder, &size, bytes, length - MARK_BYTES, line + MARK_BYTES) ||
        !base64_decode_final(&decoder) || size > sizeof *out) {
        return false;
    }
    memcpy(out, bytes, sizeof *out);
    return true;
}

static size_t padded(size_t size) {
    return (size + 3) / 4 * 4;
}

/* The first object is the program itself. */
static int append_build_id(struct dl_phdr_info *program, size_t size, void *context) {
    (void)size;
    link_line *out = context;
    for (const ElfW(Phdr) *part = program->dlpi_phdr; part < program->dlpi_phdr + program->dlpi_phnum; part++) {
        const uint8_t *at = (const uint8_t *)(program->dlpi_addr + part->p_vaddr); // NOLINT(performance-no-int-to-ptr)
        for (const uint8_t *end = at + part->p_memsz; part->p_type == PT_NOTE && at < end;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            const uint8_t *value = at + sizeof *note + padded(note->n_namesz);
            if (note->n_type == NT_GNU_BUILD_ID) {
                base16_encode_update(out->text + out->length, note->n_descsz, value);
                out->length += BASE16_ENCODE_LENGTH((size_t)note->n_descsz);
                return 1;
            }
            at = value + padded(note->n_descsz);
        }
    }
    return 1;
}

link_line link_build(void) {
    link_line build = {sizeof RAYKILN_VERSION, RAYKILN_VERSION "+"};
    dl_iterate_phdr(append_build_id, &build);
    return build;
}

bool lines_fill(line_reader *self) {
    memmove(self->text, self->text + self->begin, self->end - self->begin);
    self->end -= self->begin;
    self->begin = 0;
    ssize_t size = TEMP_FAILURE_RETRY(read(self->fd, self->text + self->end, sizeof self->text - 1 - self->end));
    self->end += size > 0 ? (size_t)size : 0;
    if (self->end == sizeof self->text - 1 && !memchr(self->text, '\n', self->end)) {
        self->text[self->end++] = '\n';
    }
    return size > 0;
}

const char *lines_next(line_reader *self) {
    char *line = self->text + self->begin;
    char *end = memchr(line, '\n', self->end - self->begin);
    if (!end) {
        return NULL;
    }
    *end = '\0';
    self->begin = (size_t)(end + 1 - self->text);
    return line;
}
