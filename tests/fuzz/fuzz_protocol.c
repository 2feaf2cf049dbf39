/* What the daemon and a relay read from a child: each line is a message, as it is and through Slurm's link. */
#include "core/base/limits.h"
#include "daemon/slurm/link.h"
#include "daemon/slurm/srun.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE_ENDED(array) REQUIRE(strnlen(array, sizeof(array)) < sizeof(array))

/* What those who take a report rely on. */
static void check_report(const message *report) {
    message_kind kind = report->kind;
    REQUIRE(report->seat < SEATS_PER_DEVICE && kind >= REPORT_DEVICE && kind != ORDER_EXIT && kind <= MESSAGE_BEAT);
    if (kind == REPORT_FAILED || kind == REPORT_BROKEN || kind == REPORT_PREVIEW) {
        kiln_error error = report->error;
        REQUIRE_ENDED(error.message);
        REQUIRE_ENDED(error.pointer);
        error_prefix(&error, "device");
        fuzz_require_text(error.message);
    } else if (kind == REPORT_DEVICE) {
        REQUIRE_ENDED(report->device.model);
        REQUIRE_ENDED(report->device.uuid);
    } else if (kind == REPORT_ALLOCATION) {
        REQUIRE_ENDED(report->allocation.node);
        REQUIRE_ENDED(report->allocation.remark);
    } else if (kind == REPORT_FILE) {
        REQUIRE_ENDED(report->file.name);
    } else if (kind == REPORT_FRAMES) {
        REQUIRE(report->shelved.frames.end - report->shelved.frames.begin <= LIMIT_FRAMES);
    } else if (kind == REPORT_PIECE) {
        REQUIRE(!report->piece.is_name || report->piece.size + 1 > 0);
    }
}

static void take_message(const message *sent) {
    link_line line = link_encode(sent);
    REQUIRE(line.length <= sizeof line.text && line.text[line.length - 1] == '\n');
    line.text[line.length - 1] = '\0';
    message received;
    REQUIRE(link_decode(line.text, &received));
    REQUIRE(memcmp((const uint8_t *)sent, (const uint8_t *)&received, sizeof received) == 0);
    if (report_is_sound(sent)) {
        check_report(sent);
    }
}

static void take_line(const char *line) {
    message report = {0};
    (void)srun_queued_job(line);
    if (!link_decode(line, &report)) {
        memcpy(&report, line, strnlen(line, sizeof report));
    }
    take_message(&report);
}

void fuzz_one(byte_span input, arena *memory) {
    message whole = {0};
    memcpy(&whole, input.data, input.size < sizeof whole ? input.size : sizeof whole);
    take_message(&whole);

    line_reader *reader = arena_alloc(memory, 1, sizeof *reader);
    REQUIRE(reader);
    reader->fd = memfd_create("link", MFD_CLOEXEC);
    REQUIRE(pwrite(reader->fd, input.data, input.size, 0) == (ssize_t)input.size);
    while (lines_fill(reader)) {
        for (const char *line = NULL; (line = lines_next(reader));) {
            take_line(line);
        }
    }
    REQUIRE(lseek(reader->fd, 0, SEEK_CUR) == (off_t)input.size);
    close(reader->fd);
}
