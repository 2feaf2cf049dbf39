/* The log: one line on standard error for each call, from any thread or process of the daemon. */
#pragma once

typedef enum {
    LEVEL_INFO,
    LEVEL_WARNING,
    LEVEL_ERROR,
} log_level;

/* What is not printable UTF-8 becomes '?', so that a user's text can neither forge a line nor drive a terminal. */
void log_line(log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
