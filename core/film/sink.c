#include "core/film/sink.h"

static bool write_to_draft(void *draft, const void *data, size_t size, kiln_error *error) {
    return file_draft_write(draft, data, size, error);
}

byte_sink sink_of_draft(file_draft *draft) {
    return (byte_sink){write_to_draft, draft};
}

static ssize_t write_stream(void *context, const char *data, size_t size) {
    sink_stream *stream = context;
    stream->failed = stream->failed || !sink_write(stream->sink, data, size, stream->error);
    stream->size += size;
    return (ssize_t)size;
}

bool sink_stream_open(sink_stream *stream, const byte_sink *sink, kiln_error *error) {
    *stream = (sink_stream){.sink = sink, .error = error};
    stream->file = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_stream});
    if (stream->file) {
        (void)setvbuf(stream->file, stream->buffer, _IOFBF, sizeof stream->buffer);
    }
    return stream->file || error_no_memory(error);
}

bool sink_stream_close(sink_stream *stream) {
    (void)fclose(stream->file);
    return !stream->failed;
}
