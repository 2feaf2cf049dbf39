#include "api/download.h"

#include "api/reply.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    unsigned status;
    uint64_t first, size;
} file_part;

/* A stored file is replaced by another and never written to, and a pack is only added to. So these tell a result's
 * contents from any others. */
static void make_etag(result_file file, char *out, size_t capacity) {
    struct stat facts = {0};
    fstat(file.fd, &facts);
    if (file.offset) {
        facts.st_mtim = (struct timespec){.tv_sec = (time_t)file.offset};
    }
    (void)snprintf(out, capacity, "\"%jx-%jx-%lx-%" PRIx64 "\"", (uintmax_t)facts.st_ino,
                   (uintmax_t)facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, file.size);
}

/* A tag has its quotes, so it cannot be found inside another. */
static bool lists_etag(const char *list, const char *etag) {
    return strcmp(list, "*") == 0 || strstr(list, etag);
}

/* A header that is not one well-formed range is ignored. Numbers too large to hold saturate. */
static file_part read_range(const char *header, uint64_t size) {
    const file_part whole = {MHD_HTTP_OK, 0, size};
    static const char unit[] = "bytes=";
    static const char digits[] = "0123456789";
    if (strncasecmp(header, unit, strlen(unit)) != 0) {
        return whole;
    }
    const char *from = header + strlen(unit);
    const char *dash = from + strspn(from, digits);
    if (*dash != '-' || dash[1 + strspn(dash + 1, digits)] != '\0' || (dash == from && !dash[1])) {
        return whole;
    }
    uint64_t first = dash == from ? 0 : strtoull(from, NULL, 10);
    uint64_t last = dash[1] ? strtoull(dash + 1, NULL, 10) : UINT64_MAX;
    if (dash == from) {
        first = last < size ? size - last : 0;
        last = UINT64_MAX;
    }
    if (last < first) {
        return whole;
    }
    if (first >= size) {
        return (file_part){.status = MHD_HTTP_RANGE_NOT_SATISFIABLE};
    }
    return (file_part){MHD_HTTP_PARTIAL_CONTENT, first, (last < size ? last + 1 : size) - first};
}

static file_part choose_part(const exchange *call, const char *etag, uint64_t size) {
    const char *if_match = exchange_header(call, MHD_HTTP_HEADER_IF_MATCH);
    const char *if_none_match = exchange_header(call, MHD_HTTP_HEADER_IF_NONE_MATCH);
    const char *if_range = exchange_header(call, MHD_HTTP_HEADER_IF_RANGE);
    const char *range = exchange_header(call, MHD_HTTP_HEADER_RANGE);
    if (if_match && !lists_etag(if_match, etag)) {
        return (file_part){.status = MHD_HTTP_PRECONDITION_FAILED};
    }
    if (if_none_match && lists_etag(if_none_match, etag)) {
        return (file_part){MHD_HTTP_NOT_MODIFIED, 0, size};
    }
    if (range && strcmp(call->method, MHD_HTTP_METHOD_GET) == 0 && (!if_range || strcmp(if_range, etag) == 0)) {
        return read_range(range, size);
    }
    return (file_part){MHD_HTTP_OK, 0, size};
}

void download_file(exchange *call, result_file file, const char *content_type) {
    char etag[80];
    char range[80];
    make_etag(file, etag, sizeof etag);
    bool is_post = strcmp(call->method, MHD_HTTP_METHOD_POST) == 0;
    file_part part = is_post ? (file_part){MHD_HTTP_OK, 0, file.size} : choose_part(call, etag, file.size);
    if (part.status == MHD_HTTP_PRECONDITION_FAILED) {
        close(file.fd);
        reply_problem(call, part.status, "the picture has changed since that ETag");
        return;
    }
    if (part.status == MHD_HTTP_RANGE_NOT_SATISFIABLE) {
        close(file.fd);
        reply_problem(call, part.status, "the file has only %" PRIu64 " bytes", file.size);
        (void)snprintf(range, sizeof range, "bytes */%" PRIu64, file.size);
        reply_header(call, MHD_HTTP_HEADER_CONTENT_RANGE, range);
        return;
    }
    reply_file(call, part.status, file.fd, file.offset + part.first, part.size, content_type);
    reply_header(call, MHD_HTTP_HEADER_ETAG, etag);
    reply_header(call, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
    if (part.status == MHD_HTTP_PARTIAL_CONTENT) {
        (void)snprintf(range, sizeof range, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, part.first,
                       part.first + part.size - 1, file.size);
        reply_header(call, MHD_HTTP_HEADER_CONTENT_RANGE, range);
    }
}
