/* The web page, from clients/web. Its files are public: all that it shows comes from the API, with the user's token. */
#include "api/handlers.h"
#include "api/reply.h"

#include <string.h>

typedef struct {
    const char *name, *content_type, *etag;
    size_t size;
    const char *data;
} page_file;

static const page_file FILES[] = {
#include "page_files.inc"
};

/* Only the daemon's own scripts and styles, and no way for a string to become either. */
static const char POLICY[] = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
                             "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                             "require-trusted-types-for 'script'; trusted-types 'none'";

static void send_file(exchange *call, const page_file *file) {
    const char *known = exchange_header(call, MHD_HTTP_HEADER_IF_NONE_MATCH);
    reply_with(call, known && strstr(known, file->etag) ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
               MHD_create_response_from_buffer(file->size, (void *)file->data, MHD_RESPMEM_PERSISTENT),
               file->content_type);
    reply_header(call, MHD_HTTP_HEADER_ETAG, file->etag);
    reply_header(call, "Content-Security-Policy", POLICY);
    reply_header(call, "Referrer-Policy", "same-origin");
}

void handle_page(exchange *call) {
    for (const page_file *file = FILES; file < FILES + sizeof FILES / sizeof *FILES; file++) {
        /* The page names its files from "/", so it has no second address among them. */
        bool is_page = strcmp(file->name, "index.html") == 0;
        if (call->id ? !is_page && strcmp(file->name, call->id) == 0 : is_page) {
            send_file(call, file);
            return;
        }
    }
    reply_problem(call, MHD_HTTP_NOT_FOUND, "there is nothing at %s", call->path);
}
