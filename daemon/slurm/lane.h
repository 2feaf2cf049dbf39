/* Messages that a thread handles in turn, so that whoever adds one never waits. The thread starts with the first
 * message, and lasts as long as the process. */
#pragma once

#include "daemon/children/protocol.h"

#include <pthread.h>

typedef struct lane_item lane_item;

typedef struct {
    void (*handle)(void *context, message *content);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t filled;
    bool has_thread;
    STAILQ_HEAD(, lane_item) items;
} message_lane;

void lane_open(message_lane *self, void (*handle)(void *context, message *content), void *context);
bool lane_add(message_lane *self, const message *content, kiln_error *error);
