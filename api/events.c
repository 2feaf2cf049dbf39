/* An event is made only when the one before has gone into the socket, and the service keeps no queue for a stream. So a
 * client that never reads holds one event and a small socket buffer, until the connection times out. */
#include "api/events.h"

#include "api/handlers.h"
#include "api/json.h"
#include "api/reply.h"
#include "api/turns.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP_ALIVE (10 * USEC_PER_SECOND)

enum {
    SOCKET_BUFFER_BYTES = 32 << 10,
    UNACKNOWLEDGED_MS = 60000, /* After this long, the kernel gives up on a client that has vanished. */
    BLOCK_BYTES = 1024,
};

struct event_feed {
    exchange *call;
    turn_taker news;
    event_stream *stream;
    char head[64], *data;  /* Of the last event. */
    const char *unsent[3]; /* What is left of an event or a comment, in pieces. The first is NULL once all is sent. */
};

void event_feed_close(event_feed *feed) {
    if (feed) {
        event_stream_close(feed->stream);
        wake_signal_close(&feed->news.signal);
        free(feed->data);
    }
}

static bool format_event(event_feed *feed, const job_event *event) {
    static const char *const names[] = {[EVENT_STATE] = "state", [EVENT_PREVIEW] = "preview", [EVENT_END] = "end"};
    feed->data = json_to_text(json_event(feed->call, event));
    if (feed->data) {
        (void)snprintf(feed->head, sizeof feed->head, "id: %" PRId64 "\nevent: %s\ndata: ", event->id,
                       names[event->kind]);
        memcpy(feed->unsent, (const char *[]){feed->head, feed->data, "\n\n"}, sizeof feed->unsent);
    }
    return feed->data != NULL;
}

/* Only when all has been sent. */
static stream_status take_event(event_feed *feed) {
    free(feed->data);
    feed->data = NULL;
    arena memory = {0};
    job_event event;
    stream_status status = event_stream_next(feed->stream, &memory, &event);
    if (status == STREAM_EVENT && !format_event(feed, &event)) {
        status = STREAM_CLOSED; /* The client connects again, and so gets this event. */
    }
    arena_free(&memory);
    return status;
}

/* Waits until there is something to send. False at the end of the stream. */
static bool refill(event_feed *feed) {
    const usec deadline = clock_steady() + KEEP_ALIVE;
    stream_status status = take_event(feed);
    wake_reason reason = WAKE_SIGNALLED;
    while (status == STREAM_EMPTY && reason == WAKE_SIGNALLED) {
        reason = turn_await(&feed->news, feed->call, deadline - clock_steady());
        status = take_event(feed);
        turn_end(&feed->news);
    }
    if (status == STREAM_EMPTY && reason == WAKE_TIMED_OUT) {
        feed->unsent[0] = ": keep-alive\n\n";
    }
    return feed->unsent[0] && !await_is_stopping(feed->call);
}

static ssize_t read_feed(void *context, uint64_t position, char *out, size_t capacity) {
    (void)position;
    event_feed *feed = context;
    if (!feed->unsent[0] && !refill(feed)) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    size_t size = 0;
    while (feed->unsent[0] && size < capacity) {
        size_t length = strnlen(feed->unsent[0], capacity - size);
        memcpy(out + size, feed->unsent[0], length);
        size += length;
        feed->unsent[0] += length;
        if (!*feed->unsent[0]) {
            memcpy(feed->unsent, (const char *[]){feed->unsent[1], feed->unsent[2], NULL}, sizeof feed->unsent);
        }
    }
    return (ssize_t)size;
}

static bool open_feed(exchange *call) {
    const char *header = exchange_header(call, "Last-Event-ID");
    int64_t last_event = header ? strtoll(header, NULL, 10) : 0;
    if (header && header[strspn(header, "0123456789")]) {
        return reply_problem(call, MHD_HTTP_BAD_REQUEST, "Last-Event-ID must be the id of an event");
    }
    event_feed *feed = arena_alloc(&call->memory, 1, sizeof *feed);
    if (!feed) {
        return reply_no_memory(call);
    }
    if (!wake_signal_open(&feed->news.signal, call)) {
        return false;
    }
    feed->call = call;
    call->feed = feed;
    kiln_error error;
    feed->stream = service_open_events(call->jobs, &call->who, call->id, last_event, turn_request, &feed->news, &error);
    return feed->stream || reply_error(call, &error);
}

void handle_events(exchange *call) {
    if (!open_feed(call)) {
        return;
    }
    stream_status status = take_event(call->feed);
    if (status == STREAM_CLOSED) {
        reply_no_content(call); /* Tells an EventSource that has had the end not to connect again. */
        return;
    }
    if (status == STREAM_EMPTY) {
        call->feed->unsent[0] = ": open\n\n"; /* Proxies hold the headers back until the body begins. */
    }
    int fd = exchange_socket(call);
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER_BYTES}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){UNACKNOWLEDGED_MS}, sizeof(int));
    reply_with(call, MHD_HTTP_OK,
               MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_feed, call->feed, NULL),
               "text/event-stream");
    reply_header(call, MHD_HTTP_HEADER_CONNECTION, "close"); /* No later request should inherit those options. */
    reply_header(call, "X-Accel-Buffering", "no");           /* For nginx. */
}
