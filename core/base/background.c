#include "core/base/background.h"

static void *run(void *argument) {
    const background *self = argument;
    self->body(self->context);
    return NULL;
}

bool background_try(background *self, void (*body)(void *context), void *context) {
    *self = (background){.body = body, .context = context};
    self->is_running = pthread_create(&self->thread, NULL, run, self) == 0;
    return self->is_running;
}

void background_start(background *self, void (*body)(void *context), void *context) {
    if (!background_try(self, body, context)) {
        body(context);
    }
}

bool background_is_idle(background *self) {
    self->is_running = self->is_running && pthread_tryjoin_np(self->thread, NULL) != 0;
    return !self->is_running;
}

void background_await(background *self) {
    if (self->is_running) {
        pthread_join(self->thread, NULL);
    }
    self->is_running = false;
}
