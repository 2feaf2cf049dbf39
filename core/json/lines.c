#include "core/json/lines.h"

#include "core/base/limits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A full table keeps every other mark. */
static void mark_place(json_lines *lines) {
    if (lines->place.entry != lines->mark_count << lines->spacing) {
        return;
    }
    if (lines->mark_count == LINE_MARKS) {
        for (size_t i = 1; i < LINE_MARKS / 2; i++) {
            lines->marks[i] = lines->marks[2 * i];
        }
        lines->mark_count /= 2;
        lines->spacing++;
    }
    lines->marks[lines->mark_count++] = lines->place;
}

static bool make_room(json_lines *lines, kiln_error *error) {
    if (lines->capacity == LIMIT_CHANGE_BYTES) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the line is longer than %d MiB; write one change to a line, and send large meshes as files",
                         LIMIT_CHANGE_BYTES >> 20);
    }
    size_t capacity = lines->capacity ? 2 * lines->capacity : 1024;
    uint8_t *text = realloc(lines->text, capacity);
    if (!text) {
        return error_no_memory(error);
    }
    lines->text = text;
    lines->capacity = capacity;
    return true;
}

static bool is_blank(const uint8_t *text, size_t size) {
    size_t at = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (at < size && isspace(text[at])) {
        at++;
    }
    return at == size;
}

static bool read_entry(json_lines *lines, byte_span *out, kiln_error *error) {
    mark_place(lines);
    for (int byte = 0; byte != EOF;) {
        size_t size = 0;
        lines->place.lines_passed++;
        while ((byte = getc_unlocked(lines->file)) != EOF && byte != '\n') {
            if (size == lines->capacity && !make_room(lines, error)) {
                return false;
            }
            lines->text[size++] = (uint8_t)byte;
        }
        lines->place.offset += (int64_t)size + (byte != EOF);
        if (ferror_unlocked(lines->file)) {
            return error_from_errno(error, "cannot read the frames");
        }
        if (!is_blank(lines->text, size)) {
            lines->place.entry++;
            *out = (byte_span){lines->text, size};
            return true;
        }
    }
    *out = (byte_span){0};
    return true;
}

bool json_lines_read(json_lines *lines, uint32_t entry, byte_span *out, kiln_error *error) {
    size_t mark = entry >> lines->spacing;
    if (mark < lines->mark_count && (entry < lines->place.entry || lines->marks[mark].entry > lines->place.entry)) {
        lines->place = lines->marks[mark];
        if (fseeko(lines->file, lines->place.offset, SEEK_SET) != 0) {
            return error_from_errno(error, "cannot read the frames");
        }
    }
    bool ok = true;
    do {
        ok = read_entry(lines, out, error);
    } while (ok && out->size && lines->place.entry <= entry);
    return ok;
}

void json_lines_close(json_lines *lines) {
    if (lines->file) {
        (void)fclose(lines->file);
    }
    free(lines->text);
}
