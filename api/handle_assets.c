#include "api/handlers.h"
#include "api/json.h"
#include "api/links.h"
#include "api/reply.h"

static void store_form(exchange *call) {
    const sent_file *sent = NULL;
    size_t count = 0;
    kiln_error error;
    if (service_put_assets(call->jobs, &call->who, call->body.files, &sent, &count, &error)) {
        reply_json(call, MHD_HTTP_OK, json_digests(sent, count));
    } else {
        reply_error(call, &error);
    }
}

void handle_put_asset(exchange *call) {
    if (call->body.is_form) {
        store_form(call);
        return;
    }
    asset_snapshot asset;
    bool is_new = false;
    kiln_error error;
    if (service_put_asset(call->jobs, &call->who, call->id, call->body.files, &asset, &is_new, &error)) {
        reply_json(call, is_new ? MHD_HTTP_CREATED : MHD_HTTP_OK, json_asset(&asset));
        link_add_location(call, "assets", asset.sha256.hex);
    } else {
        reply_error(call, &error);
    }
}

void handle_get_asset(exchange *call) {
    asset_snapshot asset;
    kiln_error error;
    if (service_get_asset(call->jobs, &call->who, call->id, &asset, &error)) {
        reply_json(call, MHD_HTTP_OK, json_asset(&asset));
    } else {
        reply_error(call, &error);
    }
}

void handle_asset_info(exchange *call) {
    kiln_error error;
    char *text = service_describe_asset(call->jobs, &call->who, call->id, &error);
    if (text) {
        reply_json_text(call, MHD_HTTP_OK, text);
    } else {
        reply_error(call, &error);
    }
}

void handle_list_assets(exchange *call) {
    const char *after = *call->query.after_asset.hex ? call->query.after_asset.hex : NULL;
    asset_page page;
    kiln_error error;
    if (service_list_assets(call->jobs, &call->who, after, call->query.listing.limit, &call->memory, &page, &error)) {
        reply_json(call, MHD_HTTP_OK, json_asset_page(&page));
    } else {
        reply_error(call, &error);
    }
}

void handle_delete_asset(exchange *call) {
    reply_removal(call, service_delete_asset);
}
