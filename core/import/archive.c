#include "core/import/archive.h"

#include "core/base/integers.h"
#include "core/base/limits.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fnmatch.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>

enum {
    PIECE_BYTES = 64 << 10,
    HEADER_BYTES = 512, /* Of a tar's entry. */
};

bool archive_is_named(const char *name) {
    static const char *const endings[] = {".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"};
    size_t length = strlen(name);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        if (length >= strlen(endings[i]) && strcasecmp(name + length - strlen(endings[i]), endings[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_clutter(const char *name) {
    return fnmatch("?(*/)@(__MACOSX/*|.git/*|._*|.DS_Store|Thumbs.db|desktop.ini)", name, FNM_EXTMATCH) == 0;
}

static bool refuse(struct archive *reader, kiln_error *error) {
    const char *reason = archive_error_string(reader);
    return error_set(error, ERROR_INVALID, "the archive is cut short, damaged, locked or not a zip or tar (%.200s)",
                     reason ? reason : "it ends too soon");
}

static bool take_room(uint64_t size, uint64_t *room, kiln_error *error) {
    if (size > *room) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the archive unpacks to more than %d MiB and %d times its size; send its files apart",
                         LIMIT_ARCHIVE_FREE_BYTES >> 20, LIMIT_ARCHIVE_GROWTH);
    }
    *room -= size;
    return true;
}

static bool copy_entry(struct archive *reader, const file_sink *sink, uint64_t *room, kiln_error *error) {
    uint8_t piece[PIECE_BYTES];
    la_ssize_t size = 0;
    while ((size = archive_read_data(reader, piece, sizeof piece)) > 0) {
        if (!take_room((uint64_t)size, room, error) || !sink->write(sink->context, piece, (size_t)size, error)) {
            return false;
        }
    }
    return size == 0 || refuse(reader, error);
}

/* libarchive accepts a tar that stops between two files. A whole one has zeros where the next header would be. */
static bool has_end_mark(struct archive *reader) {
    return (archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR ||
           archive_filter_bytes(reader, 0) > archive_read_header_position(reader);
}

/* When a name ends inside a character, libarchive takes an old ENOMEM for its own and ends the process. */
static int read_header(struct archive *reader, struct archive_entry **entry) {
    errno = 0;
    return archive_read_next_header(reader, entry);
}

/* What an entry claims is counted before it is read, and even if it is left out, since a compressed tar must be
 * unpacked to be skipped. What it really holds is counted apart. */
static bool copy_entries(struct archive *reader, const file_sink *sink, uint64_t room, kiln_error *error) {
    struct archive_entry *entry = NULL;
    int status = 0;
    uint64_t unclaimed = room;
    /* A warning here is about a name's encoding. */
    while ((status = read_header(reader, &entry)) == ARCHIVE_OK || status == ARCHIVE_WARN) {
        if (!take_room(HEADER_BYTES + (uint64_t)archive_entry_size(entry), &unclaimed, error)) {
            return false;
        }
        const char *name = archive_entry_pathname(entry);
        if (name && archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry) && !is_clutter(name) &&
            !(sink->begin_file(sink->context, name, error) && copy_entry(reader, sink, &room, error))) {
            return false;
        }
    }
    return (status == ARCHIVE_EOF && has_end_mark(reader)) || refuse(reader, error);
}

static bool read_archive(byte_span file, const file_sink *sink, kiln_error *error) {
    struct archive *reader = archive_read_new();
    if (!reader) {
        return error_no_memory(error);
    }
    archive_read_support_format_zip_seekable(reader); /* By its index, which a zip that is cut short lacks. */
    archive_read_support_format_tar(reader);
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    uint64_t room = greater(LIMIT_ARCHIVE_FREE_BYTES, (uint64_t)LIMIT_ARCHIVE_GROWTH * file.size);
    bool ok = archive_read_open_memory(reader, file.data, file.size) == ARCHIVE_OK
                  ? copy_entries(reader, sink, room, error)
                  : refuse(reader, error);
    archive_read_free(reader);
    return ok;
}

static locale_t utf8;

static void load_utf8(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

bool archive_unpack(byte_span file, const file_sink *sink, kiln_error *error) {
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load_utf8);
    locale_t before = uselocale(utf8); /* libarchive gives names in the locale's encoding. */
    bool ok = read_archive(file, sink, error);
    uselocale(before);
    return ok;
}
