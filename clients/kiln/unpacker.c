#include "clients/kiln/unpacker.h"

#include "clients/kiln/terminal.h"
#include "core/import/archive.h"

enum {
    MOST_SHARED_BYTES = 64 << 20 /* A larger tar is written at once, so that memory holds only one such. */
};

/* These have reported their own errors. */
static bool begin_entry(void *context, const char *name, kiln_error *error) {
    portion *self = context;
    error->code = ERROR_NONE;
    return output_file_close(&self->file, true) && output_entry_open(&self->file, self->folder, name);
}

static bool write_entry(void *context, const void *data, size_t size, kiln_error *error) {
    portion *self = context;
    error->code = ERROR_NONE;
    return fwrite(data, 1, size, self->file.stream) == size ||
           fail(STATUS_FAULT, "cannot write %s: %m", self->file.path);
}

static void *unpack(void *context) {
    portion *self = context;
    kiln_error error = {0};
    bool ok = archive_unpack((byte_span){(uint8_t *)self->tar.text, self->tar.size},
                             &(file_sink){begin_entry, write_entry, self}, &error);
    if (!ok && error.code != ERROR_NONE) {
        fail(STATUS_FAULT, "%s", error.message);
    }
    self->has_failed = !output_file_close(&self->file, ok);
    return NULL;
}

static void await_portion(portion *self) {
    if (self->has_thread) {
        pthread_join(self->thread, NULL);
        self->has_thread = false;
    }
}

bool unpacker_is_well(const unpacker *self) {
    bool ok = true;
    for (size_t i = 0; i < UNPACKER_PORTIONS; i++) {
        ok = ok && !self->portions[i].has_failed;
    }
    return ok;
}

reply *unpacker_reserve(unpacker *self) {
    portion *next = &self->portions[self->next];
    await_portion(next);
    return unpacker_is_well(self) ? &next->tar : NULL;
}

void unpacker_start(unpacker *self) {
    portion *next = &self->portions[self->next];
    next->folder = self->folder;
    next->has_thread = next->tar.size <= MOST_SHARED_BYTES && pthread_create(&next->thread, NULL, unpack, next) == 0;
    if (next->has_thread) {
        self->next = (self->next + 1) % UNPACKER_PORTIONS;
    } else {
        unpack(next);
    }
}

bool unpacker_finish(unpacker *self) {
    for (portion *each = self->portions; each < self->portions + UNPACKER_PORTIONS; each++) {
        await_portion(each);
        reply_free(&each->tar);
    }
    return unpacker_is_well(self);
}
