#include "daemon/store/shelf.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The index is the device's model and then an entry for each frame, which is zeros until the frame is done. No entry
 * crosses a disk's sector, so a power cut leaves each as it was or as it should be. */
typedef struct {
    uint64_t offset, size;
    uint32_t frame, pack;
    uint32_t unused;
    uint32_t checksum; /* Of the rest. A frame whose entry is damaged is not done. */
} index_entry;

enum {
    MODEL_BYTES = sizeof(shelf_survey){0}.model,
    ENTRIES_PER_READ = 2048,
    KNOWN_PACKS = 128,
};
static_assert(512 % sizeof(index_entry) == 0 && MODEL_BYTES % sizeof(index_entry) == 0, "entries lie within sectors");

static uint64_t entry_offset(uint64_t frame) {
    return MODEL_BYTES + frame * sizeof(index_entry);
}

static uint32_t checksum_of(const index_entry *entry) {
    return crc32_gzip_refl(0, (const uint8_t *)entry, offsetof(index_entry, checksum));
}

static bool is_done(const index_entry *entry, uint64_t frame) {
    return entry->size && entry->frame == frame && entry->checksum == checksum_of(entry);
}

static file_path path_of_index(const char *root, const job_id *job) {
    return path_in_job(root, job, "index");
}

file_path path_of_part(const char *root, const job_id *job, uint64_t step) {
    return path_of_numbered(root, job, step, ".part");
}

/* ---- Reading ---- */

static bool cannot_read(kiln_error *error) {
    return error_from_errno(error, "cannot read the job's frames");
}

/* What lies past the end of the file is read as zeros. */
static bool read_at(int fd, uint64_t offset, void *out, size_t size, kiln_error *error) {
    memset(out, 0, size);
    return TEMP_FAILURE_RETRY(pread(fd, out, size, (off_t)offset)) >= 0 || cannot_read(error);
}

static bool read_entry(const char *root, const job_id *job, uint32_t frame, index_entry *out, kiln_error *error) {
    *out = (index_entry){0};
    int fd = open(path_of_index(root, job).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT || cannot_read(error);
    }
    bool ok = read_at(fd, entry_offset(frame), out, sizeof *out, error);
    close(fd);
    return ok;
}

uint64_t shelf_record_size(const shelf_record *record, uint64_t most_bytes) {
    uint64_t size = sizeof *record;
    for (size_t i = 0; i < record->count; i++) {
        if (i == SHELF_MOST_FILES || size > most_bytes || record->files[i].size > most_bytes - size) {
            return 0;
        }
        size += record->files[i].size;
    }
    return record->count ? size : 0;
}

result_status shelf_refuse_damaged(uint32_t frame, kiln_error *error) {
    error_set(error, ERROR_SYSTEM, "the stored frame %" PRIu32 " is damaged", frame);
    return RESULT_REFUSED;
}

static result_status find_in_record(int fd, const index_entry *entry, result_key key, result_file *out,
                                    kiln_error *error) {
    shelf_record record;
    struct stat pack;
    if (!read_at(fd, entry->offset, &record, sizeof record, error) || (fstat(fd, &pack) != 0 && !cannot_read(error))) {
        return RESULT_REFUSED;
    }
    if (record.frame != key.frame || shelf_record_size(&record, entry->size) != entry->size ||
        entry->offset + entry->size > (uint64_t)pack.st_size) {
        return shelf_refuse_damaged(key.frame, error);
    }
    result_name name = result_name_of(key);
    uint64_t offset = entry->offset + sizeof record;
    for (size_t i = 0; i < record.count; offset += record.files[i++].size) {
        if (strncmp(record.files[i].name.text, name.text, sizeof name.text) == 0) {
            *out = (result_file){fd, offset, record.files[i].size};
            return RESULT_OPENED;
        }
    }
    return RESULT_NOT_MADE;
}

result_status shelf_open(const char *root, const job_id *job, result_key key, result_file *out, kiln_error *error) {
    index_entry entry;
    if (!read_entry(root, job, key.frame, &entry, error)) {
        return RESULT_REFUSED;
    }
    if (!is_done(&entry, key.frame)) {
        return RESULT_PENDING;
    }
    int fd = open(path_of_numbered(root, job, entry.pack, ".pack").text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        cannot_read(error);
        return RESULT_REFUSED;
    }
    result_status status = find_in_record(fd, &entry, key, out, error);
    if (status != RESULT_OPENED) {
        close(fd);
    }
    return status;
}

typedef struct {
    uint32_t pack;
    uint64_t bytes;
} pack_size;

/* The packs that were last looked at. The seats' frames alternate in the index, so one would not do. */
typedef struct {
    const char *root;
    const job_id *job;
    pack_size slots[KNOWN_PACKS];
} pack_sizes;

/* A frame whose pack is gone or cut short is rendered again. */
static bool is_whole(pack_sizes *known, const index_entry *entry) {
    pack_size *slot = &known->slots[entry->pack % KNOWN_PACKS];
    uint64_t end = entry->offset + entry->size;
    if (slot->pack != entry->pack || slot->bytes < end) {
        *slot =
            (pack_size){entry->pack, path_bytes(path_of_numbered(known->root, known->job, entry->pack, ".pack").text)};
    }
    return end <= slot->bytes;
}

static void note_pack(shelf_survey *out, uint32_t pack) {
    out->next_pack = pack < out->next_pack ? out->next_pack : pack + 1;
}

/* The number of a pack that is gone is not used again, or old entries would point into the new one. */
static bool note_frame(const index_entry *entry, pack_sizes *packs, shelf_survey *out, kiln_error *error) {
    note_pack(out, entry->pack);
    return !is_whole(packs, entry) || span_list_add(&out->frames, (step_span){entry->frame, entry->frame + 1}, error);
}

static bool read_index(int fd, pack_sizes *packs, shelf_survey *out, kiln_error *error) {
    index_entry entries[ENTRIES_PER_READ];
    off_t size = lseek(fd, 0, SEEK_END);
    bool ok = (size >= 0 || cannot_read(error)) && read_at(fd, 0, out->model, MODEL_BYTES, error);
    out->model[MODEL_BYTES - 1] = '\0';
    for (uint64_t first = 0; ok && entry_offset(first) < (uint64_t)size; first += ENTRIES_PER_READ) {
        ok = read_at(fd, entry_offset(first), entries, sizeof entries, error);
        for (uint64_t i = 0; ok && i < ENTRIES_PER_READ; i++) {
            ok = !is_done(&entries[i], first + i) || note_frame(&entries[i], packs, out, error);
        }
    }
    return ok;
}

typedef struct {
    shelf_survey *out;
    uint64_t frame_steps;
    bool ok;
    kiln_error *error;
} folder_look;

static step_span *part_of_frame(const span_list *parts, uint64_t first_step) {
    for (step_span *part = parts->items; part < parts->items + parts->count; part++) {
        if (part->begin == first_step) {
            return part;
        }
    }
    return NULL;
}

static bool note_file(void *context, const char *name) {
    folder_look *look = context;
    shelf_survey *out = look->out;
    uint64_t number = 0;
    if (name_is_numbered(name, ".pack", &number)) {
        note_pack(out, (uint32_t)number);
    }
    if (name_is_numbered(name, ".part", &number) && number % look->frame_steps &&
        !span_list_has(&out->frames, number / look->frame_steps)) {
        step_span found = {number - number % look->frame_steps, number};
        step_span *known = part_of_frame(&out->parts, found.begin);
        if (known) {
            known->end = number > known->end ? number : known->end;
        } else {
            look->ok = look->ok && span_list_add(&out->parts, found, look->error);
        }
    }
    return true;
}

static bool is_current(void *context, const char *name) {
    const span_list *parts = context;
    uint64_t step = 0;
    return !name_is_numbered(name, ".part", &step) || (span_list_has(parts, step - 1) && !span_list_has(parts, step));
}

bool shelf_look(const char *root, const job_id *job, uint64_t frame_steps, bool tidies, shelf_survey *out,
                kiln_error *error) {
    file_path folder = path_in_job(root, job, "");
    int fd = open(path_of_index(root, job).text, O_RDONLY | O_CLOEXEC);
    pack_sizes packs = {.root = root, .job = job};
    folder_look look = {out, frame_steps,
                        fd >= 0 ? read_index(fd, &packs, out, error) : errno == ENOENT || cannot_read(error), error};
    if (fd >= 0) {
        close(fd);
    }
    folder_sweep(folder.text, note_file, &look);
    (void)span_list_tidy(&out->parts);
    if (look.ok && tidies) {
        folder_sweep(folder.text, is_current, &out->parts);
    }
    return look.ok;
}

void shelf_remove_parts(const char *root, const job_id *job) {
    folder_sweep(path_in_job(root, job, "").text, is_current, &(span_list){0});
}

/* ---- Writing ---- */

static bool cannot_store(kiln_error *error) {
    return error_from_errno(error, "cannot store a frame");
}

static bool write_at(int fd, uint64_t offset, const void *data, size_t size, kiln_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(pwrite(fd, (const uint8_t *)data + done, size - done, (off_t)(offset + done)));
        if (written < 0) {
            return cannot_store(error);
        }
        done += (size_t)written;
    }
    return true;
}

bool shelf_writer_open(shelf_writer *self, const char *root, const job_id *job, uint32_t pack, const char model[128],
                       bool durable, kiln_error *error) {
    *self = (shelf_writer){.index_fd = -1, .pack = pack, .durable = durable};
    self->pack_fd =
        open(path_of_numbered(root, job, pack, ".pack").text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (self->pack_fd >= 0) {
        self->index_fd = open(path_of_index(root, job).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
    return (self->index_fd >= 0 || cannot_store(error)) && write_at(self->index_fd, 0, model, MODEL_BYTES, error) &&
           (!durable ||
            (file_sync(path_in_job(root, job, "").text, error) && file_sync(path_join(root, "jobs").text, error)));
}

bool shelf_write(const shelf_writer *self, uint64_t offset, byte_span record, kiln_error *error) {
    return write_at(self->pack_fd, offset, record.data, record.size, error);
}

static bool sync_if_durable(const shelf_writer *self, int fd, kiln_error *error) {
    return !self->durable || fdatasync(fd) == 0 || cannot_store(error);
}

static int compare_places(const void *a, const void *b) {
    uint32_t first = ((const shelf_place *)a)->frame;
    uint32_t second = ((const shelf_place *)b)->frame;
    return (first > second) - (first < second);
}

bool shelf_commit(const shelf_writer *self, shelf_place *places, size_t count, kiln_error *error) {
    qsort(places, count, sizeof *places, compare_places);
    bool ok = sync_if_durable(self, self->pack_fd, error);
    for (const shelf_place *place = places; ok && place < places + count; place++) {
        index_entry entry = {.offset = place->offset, .size = place->size, .frame = place->frame, .pack = self->pack};
        entry.checksum = checksum_of(&entry);
        ok = write_at(self->index_fd, entry_offset(place->frame), &entry, sizeof entry, error);
    }
    return ok && sync_if_durable(self, self->index_fd, error);
}

step_span shelf_next_run(const shelf_place *places, size_t count, size_t *next) {
    step_span frames = {places[*next].frame, places[*next].frame};
    for (; *next < count && places[*next].frame == frames.end; ++*next) {
        frames.end++;
    }
    return frames;
}

void shelf_writer_close(shelf_writer *self, uint64_t size) {
    if (self->pack_fd >= 0) {
        (void)!ftruncate(self->pack_fd, (off_t)size);
        close(self->pack_fd);
    }
    if (self->index_fd >= 0) {
        close(self->index_fd);
    }
}
