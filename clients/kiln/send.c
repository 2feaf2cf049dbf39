#include "clients/kiln/send.h"

#include "clients/kiln/terminal.h"
#include "core/base/parallel.h"

#include <stdlib.h>
#include <uuid/uuid.h>

enum {
    SMALLEST_ASSET_BYTES = 64 << 10 /* A smaller file takes longer to store than to send each time. */
};

static void hash_file(void *files, size_t index) {
    parcel_file *file = ((parcel_file **)files)[index];
    file->sha256 = digest_of(file->bytes);
}

static bool hash_large_files(parcel *job, size_t *count) {
    parcel_file **large = arena_alloc(&job->memory, job->file_count, sizeof(void *));
    if (!large) {
        return fail_for_memory();
    }
    for (parcel_file *file = job->files; file; file = file->next) {
        if (file->bytes.size >= SMALLEST_ASSET_BYTES) {
            large[(*count)++] = file;
        }
    }
    parallel_for(*count, 0, hash_file, large);
    return true;
}

static bool add_part(curl_mime *form, const parcel_file *file) {
    curl_mimepart *part = curl_mime_addpart(form);
    const char *sha256 = file->sha256.hex;
    return curl_mime_name(part, *sha256 ? "asset" : "file") == CURLE_OK &&
           (*sha256 ? curl_mime_data(part, sha256, CURL_ZERO_TERMINATED) : curl_mime_filedata(part, file->path)) ==
               CURLE_OK &&
           curl_mime_filename(part, file->name) == CURLE_OK;
}

static bool post(connection *link, const parcel *job, const target *path, const char *key, reply *out) {
    curl_mime *form = curl_mime_init(link->curl);
    bool ok = form != NULL;
    if (ok && job->text.data) {
        curl_mimepart *part = curl_mime_addpart(form);
        ok = curl_mime_name(part, "job") == CURLE_OK &&
             curl_mime_data(part, (const char *)job->text.data, job->text.size) == CURLE_OK;
    }
    for (const parcel_file *file = job->files; ok && file; file = file->next) {
        ok = add_part(form, file);
    }
    const request call = {.form = form, .idempotency_key = key, .label = "the job", .must_finish = true};
    ok = ok ? http_exchange(link, path, call, out) : fail_for_memory();
    curl_mime_free(form);
    return ok;
}

/* A visitor's token cannot store files, so they then go with the job. */
static bool store_if_lacking(connection *link, parcel_file *file, bool *may_store) {
    const target path = target_of("/v1/assets/%s", file->sha256.hex);
    reply answer = {0};
    bool ok = http_exchange(link, &path, (request){0}, &answer);
    if (ok && answer.status == 404 && *may_store) {
        ok = http_exchange(link, &path, (request){"PUT", file->bytes, .label = file->name}, &answer);
        *may_store = answer.status != 403;
    }
    if (ok && !*may_store && answer.status != 200) {
        file->sha256 = (digest){{0}};
    } else {
        ok = ok && http_check(link, &answer);
    }
    reply_free(&answer);
    return ok;
}

static target submission_target(const command_line *line, const char *channel) {
    target path = target_of("/v1/jobs");
    for (size_t i = 0; i < line->override_count; i++) {
        target_add(&path, line->overrides[i].key, line->overrides[i].value);
    }
    target_add(&path, "passes", line->values[OPTION_PASS]);
    target_add(&path, "priority", line->values[OPTION_PRIORITY]);
    target_add(&path, "devices", line->values[OPTION_DEVICES]);
    target_add(&path, "expires_in", line->values[OPTION_EXPIRES_IN]);
    target_add(&path, "channel", channel);
    return path;
}

bool send_job(connection *link, parcel *job, const command_line *line, send_manner manner, reply *out) {
    uuid_t random;
    char key[UUID_STR_LEN];
    uuid_generate_random(random);
    uuid_unparse_lower(random, key);
    const target path = submission_target(line, manner.is_transient ? key : NULL);
    size_t asset_count = 0;
    bool ok = (!manner.stores_files || hash_large_files(job, &asset_count)) && post(link, job, &path, key, out);
    if (ok && out->status == 404 && asset_count > 0) {
        bool may_store = true;
        for (parcel_file *file = job->files; ok && file; file = file->next) {
            ok = !*file->sha256.hex || store_if_lacking(link, file, &may_store);
        }
        ok = ok && post(link, job, &path, key, out);
    }
    return ok && http_check(link, out);
}
