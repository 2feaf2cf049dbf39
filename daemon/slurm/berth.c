#include "daemon/slurm/berth.h"

#include "daemon/children/parent.h"
#include "daemon/slurm/spool.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct known_file {
    LIST_ENTRY(known_file) in_berth;
    bool is_gone;
    char name[FILE_NAME_BYTES];
} known_file;

struct berth {
    file_path root, folder, inbox;
    unsigned seat;
    usec patience;
    _Atomic uint32_t handed;
    pthread_mutex_t lock;
    LIST_HEAD(, known_file) known; /* Those that the daemon has. */
};

static _Noreturn void give_up(const kiln_error *error) {
    message broken = {.kind = REPORT_BROKEN, .error = *error};
    broken.error.code = ERROR_SYSTEM;
    error_prefix(&broken.error, "the node cannot use the spool");
    parent_send(&broken);
    _exit(1);
}

static void insist(bool ok) {
    kiln_error error;
    if (!ok) {
        error_from_errno(&error, "cannot store a file");
        give_up(&error);
    }
}

result_name berth_name(uint32_t number) {
    result_name name;
    (void)snprintf(name.text, sizeof name.text, "%u", number);
    return name;
}

result_name berth_out_name(uint32_t number) {
    result_name name;
    (void)snprintf(name.text, sizeof name.text, "out-%u", number);
    return name;
}

/* Leaves a link in the job's folder, whose removal is then reported. */
static bool stand_in(void *context, const char *name) {
    berth *self = context;
    insist(symlink(path_join(self->inbox.text, name).text, path_join(self->folder.text, name).text) == 0 ||
           errno == EEXIST);
    known_file *file = LIST_FIRST(&self->known);
    while (file && strcmp(file->name, name) != 0) {
        file = LIST_NEXT(file, in_berth);
    }
    if (!file) {
        file = calloc(1, sizeof *file);
        insist(file != NULL);
        (void)snprintf(file->name, sizeof file->name, "%s", name);
        LIST_INSERT_HEAD(&self->known, file, in_berth);
    }
    file->is_gone = false;
    return true;
}

berth *berth_open(const char *worker_folder, unsigned seat, const begin_order *order, usec patience) {
    berth *self = calloc(1, sizeof *self);
    insist(self != NULL);
    file_path spool = path_join(worker_folder, "..");
    file_path root = path_join(worker_folder, berth_name(order->berth).text);
    *self = (berth){.root = root,
                    .folder = path_in_job(root.text, &order->target.job, ""),
                    .inbox = path_join(root.text, BERTH_INBOX),
                    .seat = seat,
                    .patience = patience,
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    kiln_error error;
    if (!spool_await_folder(spool.text, order->scene.hex, patience, &error) ||
        !spool_await_folder(spool.text, order->berth_files.hex, patience, &error) ||
        !spool_await_folder(worker_folder, berth_name(order->berth).text, patience, &error) ||
        !folder_make(path_join(root.text, "jobs").text, &error) || !folder_make(self->folder.text, &error)) {
        give_up(&error);
    }
    insist(symlink(spool.text, path_join(root.text, "cache").text) == 0 &&
           symlink(path_join(spool.text, order->berth_files.hex).text, path_join(root.text, "files").text) == 0);
    folder_sweep(self->inbox.text, stand_in, self);
    return self;
}

const char *berth_root(const berth *self) {
    return self->root.text;
}

void berth_take(berth *self, const char *path) {
    const char *name = strrchr(path, '/') + 1;
    kiln_error error;
    if (!self) {
        return;
    }
    if (!spool_await_file(self->inbox.text, name, self->patience, &error)) {
        give_up(&error);
    }
    pthread_mutex_lock(&self->lock);
    (void)stand_in(self, name);
    pthread_mutex_unlock(&self->lock);
}

static void report(const berth *self, file_change change, uint32_t number, const char *name) {
    message content = {.kind = REPORT_FILE, .seat = self->seat, .file = {.change = change, .number = number}};
    (void)snprintf(content.file.name, sizeof content.file.name, "%s", name);
    parent_send(&content);
}

typedef struct {
    berth *owner;
    bool takes_films;
} folder_pass;

static bool hand_over_file(void *context, const char *name) {
    const folder_pass *pass = context;
    berth *self = pass->owner;
    const char *ending = strrchr(name, '.');
    file_path path = path_join(self->folder.text, name);
    struct stat status;
    if (!ending || *name == '.' || strcmp(ending, ".tmp") == 0 || (strcmp(ending, ".film") == 0) != pass->takes_films ||
        lstat(path.text, &status) != 0 || !S_ISREG(status.st_mode)) {
        return true;
    }
    uint32_t number = ++self->handed;
    file_path out = path_join(self->root.text, berth_out_name(number).text);
    if (rename(path.text, out.text) != 0) {
        insist(errno == ENOENT);
        return true;
    }
    kiln_error error;
    if (!file_sync(out.text, &error)) {
        give_up(&error);
    }
    report(self, FILE_STORED, number, name);
    return stand_in(self, name);
}

/* The daemon must get them in an order that a crash may cut anywhere: a film after the passes that it vouches for, and
 * a removal after the file that takes its place. So removals are looked for first, and reported last. */
void berth_hand_over(berth *self) {
    if (!self) {
        return;
    }
    pthread_mutex_lock(&self->lock);
    known_file *file = NULL;
    LIST_FOREACH(file, &self->known, in_berth) {
        struct stat status;
        file->is_gone = lstat(path_join(self->folder.text, file->name).text, &status) != 0 && errno == ENOENT;
    }
    folder_sweep(self->folder.text, hand_over_file, &(folder_pass){self, false});
    folder_sweep(self->folder.text, hand_over_file, &(folder_pass){self, true});
    insist(access(self->folder.text, F_OK) == 0); /* If the spool was emptied, that must not pass for removals. */
    file = LIST_FIRST(&self->known);
    LIST_INIT(&self->known);
    for (known_file *next = NULL; file; file = next) {
        next = LIST_NEXT(file, in_berth);
        if (file->is_gone) {
            report(self, FILE_REMOVED, 0, file->name);
            free(file);
        } else {
            LIST_INSERT_HEAD(&self->known, file, in_berth);
        }
    }
    pthread_mutex_unlock(&self->lock);
}

void berth_hand_over_frames(berth *self, const byte_span *records, size_t count) {
    uint32_t number = ++self->handed;
    kiln_error error;
    if (!file_write(path_join(self->root.text, berth_out_name(number).text).text, records, count, true, &error)) {
        give_up(&error);
    }
    report(self, FILE_OF_FRAMES, number, "");
}

void berth_close(berth *self) {
    for (known_file *file = self ? LIST_FIRST(&self->known) : NULL, *next = NULL; file; file = next) {
        next = LIST_NEXT(file, in_berth);
        free(file);
    }
    free(self);
}
