#include "daemon/log.h"

#include "core/base/printable.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>
#include <unistr.h>

static const struct {
    const char *priority; /* The journal takes it off the line. */
    const char *word;
} prefixes[] = {
    [LEVEL_INFO] = {SD_INFO, ""},
    [LEVEL_WARNING] = {SD_WARNING, "warning: "},
    [LEVEL_ERROR] = {SD_ERR, "error: "},
};

static bool to_journal;

/* The variable is inherited by programs whose standard error goes elsewhere, so it must match; see systemd.exec(5). */
static void detect_journal(void) {
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat stream;
    if (journal && fstat(STDERR_FILENO, &stream) == 0) {
        char own[48];
        (void)snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
        to_journal = strcmp(journal, own) == 0;
    }
}

static void hide_unprintable(char *text) {
    for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
        ucs4_t character = 0;
        length = (size_t)u8_mbtouc(&character, (const uint8_t *)text, left);
        if (!is_printable(character)) {
            memset(text, '?', length);
        }
    }
}

void log_line(log_level level, const char *format, ...) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect_journal);
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    hide_unprintable(text);
    (void)fprintf(stderr, "%s%s%s\n", to_journal ? prefixes[level].priority : "", prefixes[level].word, text);
}
