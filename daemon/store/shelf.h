/* The finished frames of a job that has many, in its folder.
 *
 *   N.pack    One seat's frames, one record after another. A record lists its files, and then holds them.
 *   index     Where each frame's record is. A frame is entered only once its record is synced, and is then done.
 *   N.part    The film of a long frame, with which the job's line of steps is done from that frame's start up to N.
 *
 * So one sync serves any number of frames, and what a crash cuts short is never found. Any process may read. */
#pragma once

#include "core/film/spans.h"
#include "daemon/store/folder.h"

enum {
    SHELF_MOST_FILES = 16,
    SHELF_MOST_IN_GROUP = 1024, /* Of frames that become done together. */
};
_Static_assert((int)MOST_STORED_RESULTS <= SHELF_MOST_FILES, "a record can list all of a frame's files");

/* The start of a record. */
typedef struct {
    uint32_t frame, count;
    struct {
        result_name name;
        uint64_t size;
    } files[SHELF_MOST_FILES];
} shelf_record;

/* With its files; 0 if it is malformed or longer than `most_bytes`. */
uint64_t shelf_record_size(const shelf_record *record, uint64_t most_bytes);

/* ---- Reading ---- */

/* RESULT_OPENED, RESULT_NOT_MADE if the frame is done and has no such file, RESULT_PENDING, or RESULT_REFUSED. */
result_status shelf_open(const char *root, const job_id *job, result_key key, result_file *out, kiln_error *error);
/* Sets the error, and returns RESULT_REFUSED. */
result_status shelf_refuse_damaged(uint32_t frame, kiln_error *error);

/* Start from {0}, and free both lists. */
typedef struct {
    span_list frames; /* That are done. Tidy. */
    span_list parts;  /* The steps of other frames that are stored, one span for each. Tidy. */
    char model[128];  /* Of the device that began the job. */
    uint32_t next_pack;
} shelf_survey;

/* With `tidies`, it removes the parts that are out of date, and nothing else may be writing any. */
bool shelf_look(const char *root, const job_id *job, uint64_t frame_steps, bool tidies, shelf_survey *out,
                kiln_error *error);

file_path path_of_part(const char *root, const job_id *job, uint64_t step);
void shelf_remove_parts(const char *root, const job_id *job);

/* ---- Writing ---- */

typedef struct {
    int pack_fd, index_fd;
    uint32_t pack;
    bool durable;
} shelf_writer;

typedef struct {
    uint32_t frame;
    uint64_t offset, size; /* Of its record in the pack. */
} shelf_place;

/* Begins a new pack. Close the writer even if it fails. */
bool shelf_writer_open(shelf_writer *self, const char *root, const job_id *job, uint32_t pack, const char model[128],
                       bool durable, kiln_error *error);
/* Several threads may write records at once. */
bool shelf_write(const shelf_writer *self, uint64_t offset, byte_span record, kiln_error *error);
/* Makes frames done whose records are written, and sorts their places. */
bool shelf_commit(const shelf_writer *self, shelf_place *places, size_t count, kiln_error *error);
/* The frames that follow one another in sorted places from `next` on, which it moves past them. */
step_span shelf_next_run(const shelf_place *places, size_t count, size_t *next);
/* Drops what lies beyond `size`. */
void shelf_writer_close(shelf_writer *self, uint64_t size);
