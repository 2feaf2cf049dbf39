/* The one error type. A function that can fail returns false or NULL and fills in the caller's kiln_error. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    ERROR_NONE,
    ERROR_SYNTAX,    /* The request cannot be read at all, such as broken JSON. */
    ERROR_INVALID,   /* The job or one of its files is wrong; only its sender can mend it. */
    ERROR_TOO_LARGE, /* Past a stated limit. */
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,     /* Not possible in the present state. */
    ERROR_NO_MEMORY,    /* On the host or on a device. */
    ERROR_NO_SPACE,     /* The disk is full. */
    ERROR_DEVICE,       /* The device failed, and this process cannot use it again. */
    ERROR_SYSTEM,       /* Any other failure that is not the job's fault. */
    ERROR_UNAUTHORIZED, /* The token or link is wrong, revoked or expired. */
    ERROR_FORBIDDEN,    /* This caller may not do that. */
    ERROR_TOO_MANY,     /* Past a limit that waiting will clear. */
} error_code;

/* Plain data, so it can be copied and sent between processes. */
typedef struct {
    error_code code;
    char message[512]; /* For the user: what is wrong and what to change. Valid UTF-8. */
    char pointer[256]; /* JSON Pointer into the job document, or empty. */
} kiln_error;

/* The first few of many errors or warnings. Start from {0}. */
enum {
    ERROR_LIST_CAPACITY = 16
};
typedef struct {
    kiln_error items[ERROR_LIST_CAPACITY];
    size_t count;
    kiln_error overflow; /* Takes the writes that come after the list is full. */
} error_list;

/* These return false, so that a failing function can end with `return error_set(...)`. They clear the pointer. */
bool error_set(kiln_error *error, error_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool error_set_from_list(kiln_error *error, error_code code, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
bool error_no_memory(kiln_error *error);
/* Takes the code from errno and appends its description. */
bool error_from_errno(kiln_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These amend an error that is already set, and also return false. */
bool error_locate(kiln_error *error, const char *pointer_format, ...) __attribute__((format(printf, 2, 3)));
bool error_prefix(kiln_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The slot for the list's next entry. Never NULL. */
kiln_error *error_list_add(error_list *list);
