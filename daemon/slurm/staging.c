#include "daemon/slurm/berth.h"
#include "daemon/slurm/ferry.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LISTINGS = 8
};

/* What is gone from the data folder is left for the worker to miss, as a local one would. */
static bool copy_if_there(const char *from, const char *to, kiln_error *error) {
    return spool_copy(from, to, false, error) || (error->code == ERROR_NOT_FOUND && access(from, F_OK) != 0);
}

typedef struct {
    const passage *owner;
    file_path from;
    const char *to;
    bool ok, missed_some;
    kiln_error *error;
} folder_copy;

static bool copy_entry(void *context, const char *name) {
    folder_copy *copy = context;
    file_path to = path_join(copy->to, name);
    copy->ok = copy->ok && copy_if_there(path_join(copy->from.text, name).text, to.text, copy->error);
    copy->missed_some |= access(to.text, F_OK) != 0;
    return true;
}

static bool fill_with_scene(const void *context, const char *folder, kiln_error *error) {
    const passage *self = context;
    folder_copy copy = {self, path_in_scene(self->owner->root, &self->order.scene, ""), folder, true, false, error};
    if (*self->order.scene.hex) {
        folder_sweep(copy.from.text, copy_entry, &copy);
    }
    return copy.ok;
}

static bool copy_stored(const passage *self, const digest *name, const char *folder, kiln_error *error) {
    return copy_if_there(path_of_file(self->owner->root, name).text, path_join(folder, name->hex).text, error);
}

static bool copy_frames_file(const passage *self, const char *folder, kiln_error *error) {
    kiln_error ignored;
    job_document *batch = recipe_load(self->owner->root, &self->order.source, &ignored);
    bool ok = !batch || batch->frames.kind != FRAMES_FILE ||
              copy_stored(self, &batch->files[batch->frames.file].sha256, folder, error);
    document_free(batch);
    return ok;
}

/* Models and images are not among them: workers read only what was imported. */
static bool fill_with_files(const void *context, const char *folder, kiln_error *error) {
    const passage *self = context;
    const begin_order *order = &self->order;
    job_kind kind = job_kind_of(&order->view);
    if (*order->tapes.hex) {
        return copy_stored(self, &order->tapes, folder, error);
    }
    return kind == KIND_SCENE || (copy_stored(self, &order->source.document, folder, error) &&
                                  copy_stored(self, &order->source.manifest, folder, error) &&
                                  (kind != KIND_BATCH || copy_frames_file(self, folder, error)));
}

/* A scene that has been imported again is another entry. An import writes its warnings last. */
static digest key_of_scene(const passage *self) {
    struct stat status = {0};
    (void)stat(path_in_scene(self->owner->root, &self->order.scene, "warnings").text, &status);
    char text[128];
    int length = snprintf(text, sizeof text, "%s %jd %ld", self->order.scene.hex, (intmax_t)status.st_mtim.tv_sec,
                          status.st_mtim.tv_nsec);
    return digest_of((byte_span){(const uint8_t *)text, (size_t)length});
}

static digest key_of_files(const begin_order *order) {
    char text[128];
    int length = snprintf(text, sizeof text, "%s %s", order->target.job.text, order->tapes.hex);
    return digest_of((byte_span){(const uint8_t *)text, (size_t)length});
}

static bool has_ending(const char *name, const char *const *endings) {
    const char *ending = strrchr(name, '.');
    while (ending && *endings && strcmp(ending, *endings) != 0) {
        endings++;
    }
    return ending && *endings;
}

/* A seat reads stored work only if it goes on from there, and earlier results it only removes. */
static bool bring_entry(void *context, const char *name) {
    static const char *const work[] = {".film", ".rows", ".scores", NULL};
    static const char *const results[] = {".png", ".exr", NULL};
    folder_copy *copy = context;
    const begin_order *order = &copy->owner->order;
    if (has_ending(name, results)) {
        copy->ok = copy->ok && file_write(path_join(copy->to, name).text, NULL, 0, false, copy->error);
    }
    return !has_ending(name, work) || !(order->inherited_steps || order->joined_steps) || copy_entry(copy, name);
}

/* Another seat may replace films meanwhile, by one that the listing has missed. */
static bool fill_inbox(const passage *self, kiln_error *error) {
    file_path inbox = path_join(self->berth.text, BERTH_INBOX);
    folder_copy copy = {self,       path_in_job(self->owner->root, &self->order.target.job, ""),
                        inbox.text, folder_make(inbox.text, error),
                        true,       error};
    for (int listing = 0; copy.ok && copy.missed_some && listing < MOST_LISTINGS; listing++) {
        copy.missed_some = false;
        folder_sweep(inbox.text, NULL, NULL);
        folder_sweep(copy.from.text, bring_entry, &copy);
    }
    return copy.ok;
}

bool staging_begin(passage *self, begin_order *order, kiln_error *error) {
    ferry *owner = self->owner;
    *self = (passage){.owner = owner, .seat = self->seat, .order = *order};
    order->berth = ++owner->berths;
    self->berth = path_join(owner->folder.text, berth_name(order->berth).text);
    const spool_order scene = {key_of_scene(self), false, fill_with_scene, self};
    const spool_order files = {key_of_files(order), false, fill_with_files, self};
    bool ok = spool_hold(owner->root, owner->spool, &scene, &self->scene, error) &&
              spool_hold(owner->root, owner->spool, &files, &self->files, error) &&
              folder_make(self->berth.text, error) && fill_inbox(self, error) && spool_seal(self->berth.text, error);
    order->scene = self->scene.name;
    order->berth_files = self->files.name;
    return ok;
}

bool staging_lease(const passage *self, step_span steps, kiln_error *error) {
    if (job_kind_of(&self->order.view) != KIND_BATCH) {
        return true;
    }
    file_path part = path_of_part(self->owner->root, &self->order.target.job, steps.begin);
    file_path inbox = path_join(self->berth.text, BERTH_INBOX);
    return copy_if_there(part.text, path_join(inbox.text, strrchr(part.text, '/') + 1).text, error);
}

/* Returns the hold that makes way for it: an earlier one of the same scene, or else the oldest. */
static spool_entry keep_scene(ferry *owner, const spool_entry *scene) {
    pthread_mutex_lock(&owner->lock);
    size_t place = 0;
    while (place + 1 < KEPT_SCENES && strcmp(owner->kept[place].key.hex, scene->key.hex) != 0) {
        place++;
    }
    spool_entry dropped = owner->kept[place];
    memmove(owner->kept + 1, owner->kept, place * sizeof *owner->kept);
    owner->kept[0] = *scene;
    pthread_mutex_unlock(&owner->lock);
    return dropped;
}

void staging_end(passage *self) {
    spool_entry dropped = keep_scene(self->owner, &self->scene);
    folder_remove(self->berth.text);
    spool_release(self->owner->root, &self->files);
    spool_release(self->owner->root, &dropped);
}
