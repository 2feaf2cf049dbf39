#include "core/film/file_room.h"

#include "core/base/integers.h"
#include "core/base/parallel.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum {
    STRETCH_BYTES = 512 << 10, /* Other threads cannot map memory while one is made ready. */
    MOST_THREADS = 8,
    PAGE_BYTES = 64 << 10, /* The largest that Linux has. */
};

typedef struct {
    uint8_t *pages;
    size_t begin, end;
    const uint8_t *source; /* NULL to leave the bytes as they are. */
    atomic_bool failed;
} filling;

/* A page that the disk has no block for is an error of madvise, where storing to it would be a signal. */
static void fill_stretch(void *context, size_t index) {
    filling *work = context;
    size_t begin = work->begin + index * STRETCH_BYTES;
    size_t size = lesser(STRETCH_BYTES, work->end - begin);
    size_t before = begin % PAGE_BYTES;
    if (madvise(work->pages + begin - before, before + size, MADV_POPULATE_WRITE) != 0) {
        work->failed = true;
    } else if (work->source) {
        memcpy(work->pages + begin, work->source + index * STRETCH_BYTES, size);
    }
}

static bool fill(const file_room *room, const void *source, size_t size) {
    filling work = {room->pages, room->used, room->used + size, source, false};
    parallel_for((size + STRETCH_BYTES - 1) / STRETCH_BYTES, (unsigned)lesser(parallel_core_count(), MOST_THREADS),
                 fill_stretch, &work);
    return !work.failed;
}

void file_room_open(file_room *room, const char *near_path, size_t size) {
    kiln_error ignored;
    *room = (file_room){.size = size};
    void *pages =
        file_draft_open(&room->draft, near_path, &ignored) && fallocate(room->draft.fd, 0, 0, (off_t)size) == 0
            ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, room->draft.fd, 0)
            : MAP_FAILED;
    if (pages == MAP_FAILED) {
        file_draft_discard(&room->draft);
        return;
    }
    room->pages = pages;
    if (!fill(room, NULL, size)) {
        file_room_close(room);
    }
}

static bool write_to_room(void *context, const void *data, size_t size, kiln_error *error) {
    file_room *room = context;
    if (size > room->size - room->used || !fill(room, data, size)) {
        return error_set(error, ERROR_NO_SPACE, "cannot write a file: there is no room for it");
    }
    room->used += size;
    return true;
}

byte_sink sink_of_room(file_room *room) {
    return (byte_sink){write_to_room, room};
}

void file_room_close(file_room *room) {
    if (room->pages) {
        munmap(room->pages, room->size);
        file_draft_discard(&room->draft);
    }
    room->pages = NULL;
}
