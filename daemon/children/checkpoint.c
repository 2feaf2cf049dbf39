#include "daemon/children/checkpoint.h"

static void *write_copy(void *context) {
    checkpoint *self = context;
    if (self->store(self->context, &self->copy, self->durable, &self->error)) {
        self->stored_steps = span_list_steps(&self->copy.steps);
    }
    film_free(&self->copy);
    return NULL;
}

bool checkpoint_begin(checkpoint *self, device_render *render, const film *traced, bool durable, kiln_error *error) {
    self->copy = (film){.label = traced->label};
    self->durable = durable;
    self->error.code = ERROR_NONE;
    self->is_writing = span_list_add_all(&self->copy.steps, &traced->steps, error) &&
                       device_render_read(render, &self->copy, error) &&
                       (pthread_create(&self->writer, NULL, write_copy, self) == 0 ||
                        error_set(error, ERROR_SYSTEM, "cannot start a thread"));
    if (!self->is_writing) {
        film_free(&self->copy);
    }
    return self->is_writing;
}

bool checkpoint_poll(checkpoint *self) {
    self->is_writing = self->is_writing && pthread_tryjoin_np(self->writer, NULL) != 0;
    return !self->is_writing;
}

bool checkpoint_await(checkpoint *self, kiln_error *error) {
    if (self->is_writing) {
        pthread_join(self->writer, NULL);
        self->is_writing = false;
    }
    if (self->error.code) {
        *error = self->error;
    }
    return !self->error.code;
}
