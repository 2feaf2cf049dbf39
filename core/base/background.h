/* One call at a time that runs beside its caller, on a thread of its own. Start from {0}. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    void (*body)(void *context);
    void *context;
    pthread_t thread;
    bool is_running;
} background;

/* No call may be running. If a thread cannot be started, the caller makes the call itself. */
void background_start(background *self, void (*body)(void *context), void *context);
/* For a call that waits for its caller. False if a thread cannot be started. */
bool background_try(background *self, void (*body)(void *context), void *context);
/* What the call wrote may be read once this is true, or the next has returned. */
bool background_is_idle(background *self);
void background_await(background *self);
