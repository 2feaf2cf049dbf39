#include "api/archive.h"
#include "api/await.h"
#include "api/download.h"
#include "api/handlers.h"
#include "api/reply.h"

void send_result(exchange *call, const char *id, result_key key) {
    result_file file;
    kiln_error error;
    result_status status = await_result(call, id, key, &file, &error);
    if (status == RESULT_PENDING && call->query.wait) {
        if (!await_frame(call, id, key.frame, call->query.wait)) {
            return;
        }
        status = await_result(call, id, key, &file, &error);
    }
    if (status == RESULT_OPENED) {
        download_file(call, file, result_media_type(key));
    } else if (status == RESULT_PENDING) {
        reply_error(call, &error);
    }
}

static void send_as(exchange *call, result_content content, image_format format) {
    result_key key = call->query.result;
    key.content = content;
    key.format = format;
    key.width = content == CONTENT_THUMBNAIL ? call->query.width : 0;
    send_result(call, call->id, key);
}

void handle_png(exchange *call) {
    send_as(call, CONTENT_PASS, FORMAT_PNG);
}

void handle_npy(exchange *call) {
    send_as(call, CONTENT_PASS, FORMAT_NPY);
}

void handle_exr(exchange *call) {
    send_as(call, CONTENT_PASS, FORMAT_EXR);
}

void handle_facts(exchange *call) {
    send_as(call, CONTENT_FACTS, FORMAT_NPY);
}

void handle_zip(exchange *call) {
    archive_send(call, call->id, ARCHIVE_OF_ZIP);
}

void handle_tar(exchange *call) {
    archive_send(call, call->id, ARCHIVE_OF_TAR);
}

void handle_preview(exchange *call) {
    result_file file;
    pass_kind pass = call->query.result.pass;
    if (call->query.has_frame || (pass != PASS_UNNAMED && pass != PASS_COLOR)) {
        send_as(call, CONTENT_THUMBNAIL, FORMAT_PNG);
    } else if (await_preview(call, &file)) {
        download_file(call, file, "image/png");
    }
}
