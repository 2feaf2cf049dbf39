#include "daemon/children/protocol.h"

#include "core/base/limits.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_PIECE_NAME = 16 << 20 /* More than libarchive gives. */
};

#define IS_TEXT(array) (memchr(array, '\0', sizeof(array)) != NULL)

static bool is_sound_error(const kiln_error *error) {
    return (unsigned)error->code <= ERROR_TOO_MANY && IS_TEXT(error->message) && IS_TEXT(error->pointer);
}

static bool is_sound_progress(const progress_report *progress) {
    return isfinite(progress->device_seconds) && isfinite(progress->longest_launch_ms) &&
           isfinite(progress->lease_seconds);
}

bool report_is_sound(const message *report) {
    if (report->seat >= SEATS_PER_DEVICE) {
        return false;
    }
    switch (report->kind) {
    case REPORT_DEVICE:
        return IS_TEXT(report->device.model) && IS_TEXT(report->device.uuid);
    case REPORT_PROGRESS:
    case REPORT_LEASE_DONE:
        return is_sound_progress(&report->progress);
    case REPORT_FRAMES:
        return report->shelved.frames.begin <= report->shelved.frames.end && report->shelved.frames.end <= LIMIT_FRAMES;
    case REPORT_PREVIEW:
    case REPORT_FAILED:
    case REPORT_BROKEN:
        return is_sound_error(&report->error);
    case REPORT_PIECE:
        return !report->piece.is_name || report->piece.size <= LONGEST_PIECE_NAME;
    case REPORT_ALLOCATION:
        return IS_TEXT(report->allocation.node) && IS_TEXT(report->allocation.remark);
    case REPORT_FILE:
        return (unsigned)report->file.change <= FILE_OF_FRAMES && IS_TEXT(report->file.name);
    case REPORT_LOADED:
    case REPORT_HEAD:
    case REPORT_DISK_FULL:
    case REPORT_DONE:
    case REPORT_PROGRAMS:
    case MESSAGE_BEAT:
        return true;
    default:
        return false;
    }
}
