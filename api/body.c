#include "api/body.h"

#include "core/base/limits.h"
#include "core/import/signature.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FORM_BUFFER_BYTES = 16 << 10, /* Small, since libmicrohttpd shifts all of it for each line of a part's head. */
    FORM_FRAMING_BYTES = LIMIT_UPLOAD_FILES * (LIMIT_UPLOAD_NAME_BYTES + 512),
    JSON_KIB = 256,
    SMALL_DOCUMENT_BYTES = 256 << 10,
    LARGE_DOCUMENTS_BYTES = 4 * LIMIT_DOCUMENT_BYTES, /* For all requests together. */
};

static atomic_size_t large_document_bytes;

static size_t charge_for(size_t document_size) {
    return document_size > SMALL_DOCUMENT_BYTES ? document_size : 0;
}

static bool check_document_size(request_body *body, uint64_t size) {
    if (body->kind != BODY_JOB) {
        return size <= JSON_KIB << 10 ||
               error_set(&body->error, ERROR_TOO_LARGE, "the body is larger than %d KiB", JSON_KIB);
    }
    unsigned most_mib = caller_document_bytes(body->who) >> 20;
    return size <= (uint64_t)most_mib << 20 ||
           error_set(&body->error, ERROR_TOO_LARGE,
                     "the job document is larger than %u MiB: send large meshes and images as files", most_mib);
}

static bool check_upload_size(request_body *body, uint64_t size, uint64_t beside_files) {
    return size <= LIMIT_UPLOAD_BYTES + beside_files ||
           error_set(&body->error, ERROR_TOO_LARGE, "the files of a request can take %" PRIu64 " GiB at most",
                     LIMIT_UPLOAD_BYTES >> 30);
}

static bool check_form_size(request_body *body, uint64_t size) {
    return check_upload_size(body, size, LIMIT_DOCUMENT_BYTES + FORM_FRAMING_BYTES);
}

static bool append_to_document(request_body *body, const char *data, size_t size) {
    if (size == 0) {
        return true;
    }
    size_t needed = body->document_size + size;
    if (!check_document_size(body, needed)) {
        return false;
    }
    if (needed > body->document_capacity) {
        uint8_t *larger = realloc(body->document, 2 * needed);
        if (!larger) {
            return error_no_memory(&body->error);
        }
        body->document = larger;
        body->document_capacity = 2 * needed;
    }
    memcpy(body->document + body->document_size, data, size);
    size_t charge = charge_for(needed) - charge_for(body->document_size);
    body->document_size = needed;
    return charge == 0 || atomic_fetch_add(&large_document_bytes, charge) + charge <= LARGE_DOCUMENTS_BYTES ||
           error_set(&body->error, ERROR_NO_MEMORY, "too many large job documents are arriving at once");
}

/* A stretch of one part of a form. */
typedef struct {
    const char *name, *file_name; /* Empty if absent. */
    const char *data;
    size_t size;
    bool begins_part;
} form_piece;

static bool take_job_piece(request_body *body, const form_piece *piece) {
    if (piece->begins_part && body->has_job_part) {
        return error_set(&body->error, ERROR_SYNTAX, "the form has two parts named \"job\"");
    }
    body->has_job_part = true;
    return append_to_document(body, piece->data, piece->size);
}

static bool open_upload(request_body *body) {
    if (!body->files) {
        body->files = service_upload(body->jobs, body->who, &body->error);
    }
    return body->files != NULL;
}

static bool take_file_piece(request_body *body, const form_piece *piece) {
    if (!*piece->file_name) {
        /* A browser sends an empty part for a file field in which nothing was chosen. */
        return piece->size == 0 ||
               error_set(&body->error, ERROR_SYNTAX,
                         "a \"file\" part has no file name in quotes: with curl, use -F file=@PATH");
    }
    return open_upload(body) &&
           (!piece->begins_part || upload_begin_file(body->files, piece->file_name, &body->error)) &&
           (piece->size == 0 || upload_write(body->files, piece->data, piece->size, &body->error));
}

static bool take_asset_piece(request_body *body, const form_piece *piece) {
    if (piece->begins_part) {
        body->asset_name = strdup(piece->file_name);
        body->asset_digest[0] = 0;
    }
    size_t length = strlen(body->asset_digest);
    (void)snprintf(body->asset_digest + length, sizeof body->asset_digest - length, "%.*s", (int)piece->size,
                   piece->size ? piece->data : "");
    return body->asset_name || error_no_memory(&body->error);
}

static bool end_asset_part(request_body *body) {
    char *name = body->asset_name;
    body->asset_name = NULL;
    digest wanted;
    bool ok = true;
    if (name && (!*name || !digest_parse_any_case(body->asset_digest, &wanted))) {
        ok = error_set(
            &body->error, ERROR_SYNTAX,
            "an \"asset\" part is a SHA-256 with a file name: with curl, use -F 'asset=SHA256;filename=PATH'");
    } else if (name) {
        ok = open_upload(body) && service_add_asset(body->jobs, body->who, body->files, name, wanted.hex, &body->error);
    }
    free(name);
    return ok;
}

/* Fields gather in `document`: each name and each text comes after a NUL. */
static bool take_drake_piece(request_body *body, const form_piece *piece) {
    if (strcmp(piece->name, "scene") == 0) {
        form_piece scene = *piece;
        scene.file_name = "scene";
        return piece->begins_part && body->files
                   ? error_set(&body->error, ERROR_SYNTAX, "the form has two parts named \"scene\"")
                   : take_file_piece(body, &scene);
    }
    if (piece->size && memchr(piece->data, 0, piece->size)) {
        return error_set(&body->error, ERROR_SYNTAX, "the form's part \"%.64s\" is not text", piece->name);
    }
    return (!piece->begins_part ||
            (append_to_document(body, "", 1) && append_to_document(body, piece->name, strlen(piece->name) + 1))) &&
           append_to_document(body, piece->data, piece->size);
}

const char *body_field(const request_body *body, const char *name) {
    const char *fields = (const char *)body->document;
    for (size_t at = 1; at < body->document_size;) {
        const char *text = fields + at + strlen(fields + at) + 1;
        if (strcmp(fields + at, name) == 0) {
            return text;
        }
        at = text - fields + strlen(text) + 1;
    }
    return NULL;
}

static bool take_piece(request_body *body, const form_piece *piece) {
    if (body->kind == BODY_DRAKE) {
        return take_drake_piece(body, piece);
    }
    if (body->kind == BODY_FILES) {
        return strcmp(piece->name, "file") == 0
                   ? take_file_piece(body, piece)
                   : error_set(&body->error, ERROR_SYNTAX, "unknown form part \"%.64s\": send each file as \"file\"",
                               piece->name);
    }
    if (piece->begins_part && !end_asset_part(body)) {
        return false;
    }
    if (strcmp(piece->name, "asset") == 0) {
        return take_asset_piece(body, piece);
    }
    if (strcmp(piece->name, "job") == 0) {
        return take_job_piece(body, piece);
    }
    if (strcmp(piece->name, "file") == 0) {
        return take_file_piece(body, piece);
    }
    if (!*piece->name) {
        return error_set(&body->error, ERROR_SYNTAX,
                         "a part of the form has no name in quotes: expected name=\"job\" or name=\"file\"");
    }
    return error_set(&body->error, ERROR_SYNTAX,
                     "unknown form part \"%.64s\": send the document as \"job\" and each file as \"file\"",
                     piece->name);
}

/* libmicrohttpd marks the start of a part only by an offset of 0. When a packet ends just after a part's headers, it
 * reports an empty piece and then offset 0 again, and only the names tell that from an empty file before another. */
static bool find_part_start(request_body *body, form_piece *piece) {
    char *label = NULL;
    if (asprintf(&label, "%s\"%s", piece->name, piece->file_name) < 0) {
        return error_no_memory(&body->error);
    }
    piece->begins_part = !body->empty_part || strcmp(body->empty_part, label) != 0;
    free(body->empty_part);
    body->empty_part = label;
    if (piece->size > 0) {
        free(label);
        body->empty_part = NULL;
    }
    return true;
}

static enum MHD_Result on_piece(void *context, enum MHD_ValueKind kind, const char *name, const char *file_name,
                                const char *content_type, const char *encoding, const char *data, uint64_t offset,
                                size_t size) {
    (void)kind;
    (void)content_type;
    (void)encoding;
    form_piece piece = {.name = name ? name : "", .file_name = file_name ? file_name : "", .data = data, .size = size};
    return (offset > 0 || find_part_start(context, &piece)) && take_piece(context, &piece) ? MHD_YES : MHD_NO;
}

static bool begin_file(request_body *body, const char *name) {
    return open_upload(body) && upload_begin_file(body->files, name, &body->error);
}

static bool is_one_file(const request_body *body) {
    return !body->is_form && (body->kind == BODY_FILE || body->kind == BODY_FILES);
}

bool body_begin(request_body *body, struct MHD_Connection *connection, uint64_t announced_size) {
    static const char multipart[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    const char *type = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_TYPE);
    bool is_form = body->is_form = type && strncasecmp(type, multipart, strlen(multipart)) == 0;
    if (!is_form && body->kind == BODY_DRAKE) {
        return error_set(&body->error, ERROR_SYNTAX, "this request takes a multipart form, as Drake sends");
    }
    if (is_form && (body->kind == BODY_JSON || body->kind == BODY_FILE)) {
        return error_set(&body->error, ERROR_SYNTAX, "this request takes no form: with curl, use %s",
                         body->kind == BODY_FILE ? "-T FILE" : "-d JSON");
    }
    if (is_one_file(body)) {
        return check_upload_size(body, announced_size, 0) && begin_file(body, "asset");
    }
    if (!is_form) {
        return check_document_size(body, announced_size);
    }
    errno = 0;
    body->form = MHD_create_post_processor(connection, FORM_BUFFER_BYTES, on_piece, body);
    if (!body->form) {
        return errno == ENOMEM
                   ? error_no_memory(&body->error)
                   : error_set(
                         &body->error, ERROR_SYNTAX,
                         "the multipart Content-Type has no usable boundary: let the HTTP client write that header");
    }
    return check_form_size(body, announced_size);
}

bool body_write(request_body *body, const char *data, size_t size) {
    if (is_one_file(body)) {
        return upload_write(body->files, data, size, &body->error);
    }
    if (!body->form) {
        return append_to_document(body, data, size);
    }
    body->received += size;
    if (!check_form_size(body, body->received)) {
        return false;
    }
    errno = 0;
    if (MHD_post_process(body->form, data, size) == MHD_YES) {
        return true;
    }
    if (errno == ENOMEM) {
        return error_no_memory(&body->error); /* libmicrohttpd drops a name that it cannot copy. */
    }
    return body->error.code == ERROR_NONE &&
           error_set(&body->error, ERROR_SYNTAX, "the body is not a well-formed multipart form");
}

/* False if the form had not reached its closing boundary. */
static bool close_form(request_body *body) {
    bool complete = MHD_destroy_post_processor(body->form) == MHD_YES;
    body->form = NULL;
    return complete;
}

static bool has_mark(byte_span body, size_t at, const char *mark) {
    return body.size >= at + strlen(mark) && memcmp(body.data + at, mark, strlen(mark)) == 0;
}

/* NULL for anything that could be meant as a document, which includes a glTF in JSON. */
static const char *raw_file_name(byte_span body) {
    if (has_mark(body, 0, "PK\x03\x04")) {
        return "body.zip";
    }
    if (has_mark(body, 257, "ustar") && body.data[99] == 0) { /* JSON has no NUL, and a tar pads its first name. */
        return "body.tar";
    }
    file_format format = signature_format(body);
    bool is_model =
        format == SIGNATURE_PLY || format == SIGNATURE_STL || format == SIGNATURE_OBJ || has_mark(body, 0, "glTF");
    return is_model ? "model" : NULL;
}

/* A model or an archive in place of the document is the job's one file. */
static bool take_raw_file(request_body *body) {
    const char *name = raw_file_name((byte_span){body->document, body->document_size});
    if (!name) {
        return true;
    }
    size_t size = body->document_size;
    large_document_bytes -= charge_for(size);
    body->document_size = 0;
    return begin_file(body, name) && upload_write(body->files, body->document, size, &body->error);
}

bool body_end(request_body *body) {
    if (!body->form && body->kind != BODY_JOB) {
        return body->kind != BODY_JSON || body->document_size > 0 ||
               error_set(&body->error, ERROR_SYNTAX, "the request has no body: send a JSON object");
    }
    if (!body->form) {
        return body->document_size > 0
                   ? take_raw_file(body)
                   : error_set(
                         &body->error, ERROR_SYNTAX,
                         "the request has no job document: send it as in `curl -d @scene.json`, and check that path");
    }
    if (!close_form(body)) {
        return error_set(&body->error, ERROR_SYNTAX, "the multipart form is cut off before its closing boundary");
    }
    if (body->kind == BODY_DRAKE) {
        return body->files ? append_to_document(body, "", 1)
                           : error_set(&body->error, ERROR_SYNTAX, "the form has no part \"scene\"");
    }
    if (!end_asset_part(body)) {
        return false;
    }
    return body->document_size > 0 || (body->files && !body->has_job_part) ||
           error_set(&body->error, ERROR_SYNTAX, "%s",
                     body->has_job_part
                         ? "the form has no job document: send it as the part \"job\", as in `curl -F job=@scene.json`"
                         : "the form has no parts: check the boundary in its Content-Type");
}

void body_free(request_body *body) {
    if (body->form) {
        close_form(body);
    }
    upload_free(body->files);
    large_document_bytes -= charge_for(body->document_size);
    free(body->document);
    free(body->empty_part);
    free(body->asset_name);
    *body = (request_body){0};
}
