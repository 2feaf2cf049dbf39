/* All that kiln prints. Text from the server, a model or a user passes through here, which keeps it from acting on a
 * terminal. Results go to standard output, and everything else to standard error. */
#pragma once

#include <stdbool.h>

typedef enum {
    STATUS_DONE,
    STATUS_FAULT,
    STATUS_USAGE,
    STATUS_BAD_JOB,
    STATUS_DENIED,
    STATUS_UNREACHABLE,
    STATUS_ABSENT,
    STATUS_CANCELLED,
    STATUS_NO_ROOM,
    STATUS_INTERRUPTED = 130,
} exit_status;

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* `quiet` leaves only warnings and errors. With `json`, a failure is also written as a result. */
void terminal_open(bool quiet, bool json);
/* That of the first failure. */
exit_status terminal_status(void);
/* Returns the same, where results that could not be written count too. */
exit_status terminal_close(void);

/* Each writes one line. */
void print_line(const char *format, ...) PRINTF_LIKE(1);
void note(const char *format, ...) PRINTF_LIKE(1);
void warn(const char *format, ...) PRINTF_LIKE(1);
/* These return false. */
bool fail(exit_status status, const char *format, ...) PRINTF_LIKE(2);
bool fail_for_memory(void);

/* Prints only with `json`, and only the first time, so that the output is one value. */
void print_json(const char *text);

bool progress_is_shown(void);
/* Redraws the bar, if there is one. The next line of text removes it. */
void progress_show(double share, const char *format, ...) PRINTF_LIKE(2);
