/* The data folder: where everything in it lies, and how folders are made and removed.
 *
 *   format, lock, admin.token, jobs.db, drained-DEVICE
 *   files/DIGEST                        what was uploaded
 *   drafts/                             uploads that are arriving
 *   spool/KEY                           what is in Slurm's spool; daemon/slurm/spool.h tells of it
 *   cache/KEY/{scene,bvh,warnings}      imported scenes
 *   jobs/ID/{image.npy,frame.json,N.film} and so on for a single frame; shelf.h tells of a batch
 */
#pragma once

#include "core/base/digest.h"
#include "core/base/file.h"
#include "daemon/job.h"

typedef struct {
    char text[PATH_MAX];
} file_path;

/* `root` is the data folder in all of these. folder_claim leaves room for the longest path. */
file_path path_join(const char *folder, const char *name);
file_path path_of_file(const char *root, const digest *name);
/* A `name` of "" gives the folder of the scene or the job. */
file_path path_in_scene(const char *root, const digest *key, const char *name);
file_path path_in_job(const char *root, const job_id *id, const char *name);
file_path path_of_result(const char *root, const job_id *id, result_key key);
file_path path_of_preview(const char *root, const job_id *id);
/* The NPY while it is written, if that begins before the frame is finished. */
file_path path_of_head(const char *root, const job_id *id);
/* A job's file such as "7.part", and the number in such a name. */
file_path path_of_numbered(const char *root, const job_id *id, uint64_t number, const char *ending);
bool name_is_numbered(const char *name, const char *ending, uint64_t *number);
file_path path_of_film(const char *root, const job_id *id, unsigned index);

/* Creates the data folder if need be, and gives its absolute path. Returns a descriptor that keeps other daemons out
 * until it is closed, or -1. A folder of a later format is refused as it is. */
int folder_claim(const char *folder, file_path *root, kiln_error *error);
/* Creates the folders inside it, and removes old drafts. The database must exist by then, since it marks them as the
 * daemon's. */
bool folder_furnish(const char *root, kiln_error *error);

/* For the owner alone. It may exist already. */
bool folder_make(const char *path, kiln_error *error);
/* Removes each entry for which `keep` returns false, or every entry if it is NULL. */
void folder_sweep(const char *path, bool (*keep)(void *context, const char *name), void *context);

/* These give 0 for what is not there. A folder's bytes are those of the files directly in it. */
uint64_t path_bytes(const char *path);
uint64_t folder_bytes(const char *path);
/* On its disk; UINT64_MAX if that is not known. */
uint64_t folder_free_bytes(const char *path);
