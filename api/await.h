/* Blocks a request's thread until the service has news, the caller hangs up or the server stops. The functions that
 * return false have decided the reply. */
#pragma once

#include "api/exchange.h"

/* Also true once `longest` has passed, which may be USEC_NEVER, and for a job that the caller cannot see. */
bool await_end(exchange *call, const char *id, usec longest);
/* The same, but also once this frame is done. */
bool await_frame(exchange *call, const char *id, uint32_t frame, usec longest);
/* For the end, or for this many bytes of the NPY that service_open_head gives. */
bool await_head(exchange *call, const char *id, uint64_t bytes);
/* Opens a result, which it has made if need be. Only with RESULT_REFUSED has it decided the reply. */
result_status await_result(exchange *call, const char *id, result_key key, result_file *out, kiln_error *error);
bool await_preview(exchange *call, result_file *out);

bool await_is_stopping(const exchange *call);

typedef struct {
    int fd;
} wake_signal;

typedef enum {
    WAKE_SIGNALLED,
    WAKE_TIMED_OUT,
    WAKE_STOPPING,
    WAKE_HUNG_UP,
    WAKE_FAILED, /* See errno. */
} wake_reason;

bool wake_signal_open(wake_signal *signal, exchange *call);
/* A `notify` for the service, whose context is the signal. Any thread may call it. */
void wake_signal_raise(void *signal);
/* Lowers the signal again. */
wake_reason wake_signal_wait(wake_signal *signal, const exchange *call, usec longest);
void wake_signal_close(wake_signal *signal);
