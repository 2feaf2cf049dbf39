#include "daemon/children/checkpoint.h"

static void write_copy(void *context) {
    checkpoint *self = context;
    if (self->store(self->context, &self->copy, self->durable, &self->error)) {
        self->stored_steps = span_list_steps(&self->copy.steps);
    }
    film_free(&self->copy);
}

bool checkpoint_begin(checkpoint *self, device_render *render, const film *traced, bool durable, kiln_error *error) {
    self->copy = (film){.label = traced->label};
    self->durable = durable;
    self->error.code = ERROR_NONE;
    bool is_whole = span_list_steps(&traced->rows) == traced->label.height;
    if (!span_list_add_all(&self->copy.steps, &traced->steps, error) ||
        !(is_whole || span_list_add_all(&self->copy.rows, &traced->rows, error)) ||
        !device_render_read(render, &self->copy, error)) {
        film_free(&self->copy);
        return false;
    }
    background_start(&self->writer, write_copy, self);
    return true;
}

bool checkpoint_poll(checkpoint *self) {
    return background_is_idle(&self->writer);
}

bool checkpoint_await(checkpoint *self, kiln_error *error) {
    background_await(&self->writer);
    if (self->error.code) {
        *error = self->error;
    }
    return !self->error.code;
}
