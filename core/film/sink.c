#include "core/film/sink.h"

static bool write_to_draft(void *draft, const void *data, size_t size, kiln_error *error) {
    return file_draft_write(draft, data, size, error);
}

byte_sink sink_of_draft(file_draft *draft) {
    return (byte_sink){write_to_draft, draft};
}
