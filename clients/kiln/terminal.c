#include "clients/kiln/terminal.h"

#include "core/base/printable.h"

#include <cJSON.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <unistr.h>

enum {
    LINE_BYTES = 8192,
    BAR_CELLS = 24,
};

/* Threads that write files may fail at any time, so the lock of `stderr` guards the bar and the failure. */
static struct {
    bool quiet, json, has_printed_json, shows_progress, has_bar;
    exit_status status;
    char failure[LINE_BYTES];
} terminal;

void terminal_open(bool quiet, bool json) {
    const char *kind = getenv("TERM");
    terminal.quiet = quiet;
    terminal.json = json;
    terminal.shows_progress = !quiet && isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    (void)setvbuf(stderr, NULL, _IOLBF, 0);
}

static void remove_bar(void) {
    if (terminal.has_bar) {
        (void)fputs("\r\033[K", stderr);
        (void)fflush(stderr);
    }
    terminal.has_bar = false;
}

/* What it replaces, it spells as JSON would. Bytes that are not UTF-8 read as U+FFFD. */
static void write_text(FILE *stream, const char *text) {
    for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
        ucs4_t character = 0;
        length = (size_t)u8_mbtouc(&character, (const uint8_t *)text, left);
        if (is_printable(character)) {
            (void)fwrite(text, 1, length, stream);
        } else if (character == '\n' || character == '\r' || character == '\t') {
            (void)fputc(' ', stream);
        } else {
            (void)fprintf(stream, "\\u%04x", character);
        }
    }
}

__attribute__((format(printf, 3, 0))) static void write_line(FILE *stream, const char *prefix, const char *format,
                                                             va_list arguments) {
    char line[LINE_BYTES];
    (void)vsnprintf(line, sizeof line, format, arguments);
    flockfile(stderr);
    remove_bar();
    (void)fputs(prefix, stream);
    write_text(stream, line);
    (void)fputc('\n', stream);
    funlockfile(stderr);
}

void print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, "", format, arguments);
    va_end(arguments);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!terminal.quiet) {
        write_line(stderr, "", format, arguments);
    }
    va_end(arguments);
}

void warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(stderr, "kiln: ", format, arguments);
    va_end(arguments);
}

bool fail(exit_status status, const char *format, ...) {
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    warn("%s", line);
    if (terminal.status == STATUS_DONE) {
        terminal.status = status;
        memcpy(terminal.failure, line, sizeof line);
    }
    funlockfile(stderr);
    return false;
}

bool fail_for_memory(void) {
    return fail(STATUS_FAULT, "out of memory");
}

void print_json(const char *text) {
    if (terminal.json && !terminal.has_printed_json) {
        remove_bar();
        write_text(stdout, text);
        putchar('\n');
    }
    terminal.has_printed_json = true;
}

exit_status terminal_status(void) {
    return terminal.status;
}

exit_status terminal_close(void) {
    remove_bar();
    if (terminal.status != STATUS_DONE) {
        cJSON *problem = cJSON_CreateObject();
        cJSON_AddStringToObject(problem, "detail", terminal.failure);
        char *text = cJSON_PrintUnformatted(problem);
        print_json(text ? text : "{}");
        free(text);
        cJSON_Delete(problem);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail(STATUS_FAULT, "cannot write to standard output: %m");
    }
    return terminal.status;
}

bool progress_is_shown(void) {
    return terminal.shows_progress;
}

void progress_show(double share, const char *format, ...) {
    if (!terminal.shows_progress) {
        return;
    }
    struct winsize window = {0};
    size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    share = fmin(fmax(share, 0), 1);
    char line[256] = "[";
    for (int cell = 0; cell < BAR_CELLS; cell++) {
        line[1 + cell] = cell < (int)(share * BAR_CELLS) ? '#' : '-';
    }
    size_t length = 1 + BAR_CELLS;
    length += (size_t)snprintf(line + length, sizeof line - length, "] %3d%%  ", (int)(100 * share));
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    line[(columns < sizeof line ? columns : sizeof line) - 1] = 0; /* A line that wraps could not be redrawn. */
    flockfile(stderr);
    (void)fputc('\r', stderr);
    write_text(stderr, line);
    (void)fputs("\033[K", stderr);
    (void)fflush(stderr);
    terminal.has_bar = true;
    funlockfile(stderr);
}
