#include "core/base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>

/* Users' names may hold any bytes, and truncation can split a character; the result is valid UTF-8 regardless. */
__attribute__((format(printf, 3, 0))) static void format_text(char *text, size_t size, const char *format,
                                                              va_list arguments) {
    (void)vsnprintf(text, size, format, arguments);
    const uint8_t *bad = NULL;
    while ((bad = u8_check((const uint8_t *)text, strlen(text)))) {
        text[bad - (const uint8_t *)text] = '?';
    }
}

bool error_set_from_list(kiln_error *error, error_code code, const char *format, va_list arguments) {
    kiln_error result = {.code = code};
    format_text(result.message, sizeof result.message, format, arguments);
    *error = result;
    return false;
}

bool error_set(kiln_error *error, error_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_from_list(error, code, format, arguments);
    va_end(arguments);
    return false;
}

bool error_no_memory(kiln_error *error) {
    return error_set(error, ERROR_NO_MEMORY, "out of memory");
}

static error_code code_of_errno(int number) {
    if (number == ENOSPC || number == EDQUOT) {
        return ERROR_NO_SPACE;
    }
    return number == ENOMEM ? ERROR_NO_MEMORY : ERROR_SYSTEM;
}

bool error_from_errno(kiln_error *error, const char *format, ...) {
    int number = errno;
    char action[sizeof error->message];
    char reason[128];
    va_list arguments;
    va_start(arguments, format);
    format_text(action, sizeof action, format, arguments);
    va_end(arguments);
    return error_set(error, code_of_errno(number), "%s: %s", action, strerror_r(number, reason, sizeof reason));
}

bool error_locate(kiln_error *error, const char *pointer_format, ...) {
    va_list arguments;
    va_start(arguments, pointer_format);
    format_text(error->pointer, sizeof error->pointer, pointer_format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(kiln_error *error, const char *format, ...) {
    kiln_error old = *error;
    char prefix[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    format_text(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_set(error, old.code, "%s: %s", prefix, old.message);
    return error_locate(error, "%s", old.pointer);
}

kiln_error *error_list_add(error_list *list) {
    return list->count < ERROR_LIST_CAPACITY ? &list->items[list->count++] : &list->overflow;
}
