#include "daemon/slurm/lane.h"

#include <stdlib.h>

struct lane_item {
    STAILQ_ENTRY(lane_item) in_lane;
    message content;
};

void lane_open(message_lane *self, void (*handle)(void *context, message *content), void *context) {
    *self = (message_lane){
        .handle = handle, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&self->items);
}

static _Noreturn void *run(void *context) {
    message_lane *self = context;
    for (;;) {
        pthread_mutex_lock(&self->lock);
        while (STAILQ_EMPTY(&self->items)) {
            pthread_cond_wait(&self->filled, &self->lock);
        }
        lane_item *item = STAILQ_FIRST(&self->items);
        STAILQ_REMOVE_HEAD(&self->items, in_lane);
        pthread_mutex_unlock(&self->lock);
        self->handle(self->context, &item->content);
        free(item);
    }
}

bool lane_add(message_lane *self, const message *content, kiln_error *error) {
    pthread_t thread;
    if (!self->has_thread && !(self->has_thread = pthread_create(&thread, NULL, run, self) == 0)) {
        return error_set(error, ERROR_SYSTEM, "cannot start a thread");
    }
    lane_item *item = malloc(sizeof *item);
    if (!item) {
        return error_no_memory(error);
    }
    item->content = *content;
    pthread_mutex_lock(&self->lock);
    STAILQ_INSERT_TAIL(&self->items, item, in_lane);
    pthread_cond_signal(&self->filled);
    pthread_mutex_unlock(&self->lock);
    return true;
}
