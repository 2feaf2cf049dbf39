#include "daemon/queue/submission.h"

#include "core/scene/abridge.h"
#include "daemon/formulas/intake.h"
#include "daemon/queue/access.h"
#include "daemon/queue/bare_job.h"
#include "daemon/queue/errand.h"
#include "daemon/store/upload.h"

#include <stdio.h>
#include <string.h>

#define ASSET_PREFIX "sha256:"

enum {
    MOST_ARCHIVES = 16,
    PASS_LIST_BYTES = 16 * PASS_COUNT,
};

static bool begin_unpacked(void *files, const char *name, kiln_error *error) {
    return upload_begin_file(files, name, error);
}

static bool write_unpacked(void *files, const void *data, size_t size, kiln_error *error) {
    return upload_write(files, data, size, error);
}

static bool unpack(submission *self, const sent_file *archive, kiln_error *error) {
    if (!self->unpacked) {
        self->unpacked = service_upload(self->daemon, self->who, error);
    }
    const file_sink sink = {begin_unpacked, write_unpacked, self->unpacked};
    return self->unpacked &&
           (errand_run(self->daemon, self->who, (convert_order){.task = CONVERT_UNPACK, .file = archive->sha256}, &sink,
                       error) ||
            error_prefix(error, "%.200s", archive->name));
}

bool submission_take_uploads(submission *self, kiln_error *error) {
    const sent_file *sent = NULL, *unpacked = NULL;
    size_t sent_count = 0, unpacked_count = 0, archive_count = 0;
    if (!upload_finish(self->request->files, &sent, &sent_count, error)) {
        return false;
    }
    for (size_t i = 0; i < sent_count; i++) {
        if (archive_is_named(sent[i].name)) {
            if (++archive_count > MOST_ARCHIVES) {
                return error_set(error, ERROR_TOO_LARGE, "a request may carry at most %d archives", MOST_ARCHIVES);
            }
            if (!unpack(self, &sent[i], error)) {
                return false;
            }
        }
    }
    if (!upload_finish(self->unpacked, &unpacked, &unpacked_count, error)) {
        return false;
    }
    sent_file *files = arena_alloc(&self->memory, sent_count + unpacked_count, sizeof *files);
    if (!files) {
        return error_no_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < sent_count + unpacked_count; i++) {
        if (i >= sent_count || !archive_is_named(sent[i].name)) {
            files[count++] = i < sent_count ? sent[i] : unpacked[i - sent_count];
        }
    }
    self->files = files;
    self->file_count = self->upload_count = count;
    self->text = self->request->document;
    self->overrides = self->request->overrides;
    self->override_count = self->request->override_count;
    if (!self->text.size && sent_count && !bare_job_find(self, files, count, error)) {
        return false;
    }
    self->text_digest = digest_of(self->text);
    return true;
}

/* Holds those that the caller may use of the `count` assets that follow the submission's files in `files`. Any other
 * is left out, and so is reported like one that nobody has. */
static bool add_assets(submission *self, sent_file *files, size_t count, kiln_error *error) {
    service *daemon = self->daemon;
    size_t start = self->file_count, end = start;
    self->files = files;
    pthread_mutex_lock(&daemon->lock);
    sql_begin_reading(&daemon->db.reader);
    for (size_t i = start; i < start + count; i++) {
        files[end] = files[i];
        end += access_may_use_asset(daemon, self->who, &files[i].sha256);
    }
    bool ok = sql_end(&daemon->db.reader, error);
    pthread_mutex_unlock(&daemon->lock);
    for (size_t i = start; ok && i < end; i++) {
        kiln_error failure;
        if (files_hold(&daemon->files, &files[i].sha256, &failure)) {
            files[self->file_count++] = files[i];
        } else if (failure.code != ERROR_NOT_FOUND) {
            *error = failure;
            ok = false;
        }
    }
    return ok;
}

/* A copy of its files, with room for more. */
static sent_file *copy_files(submission *self, size_t more) {
    sent_file *files = arena_alloc(&self->memory, self->file_count + more, sizeof *files);
    for (size_t i = 0; files && i < self->file_count; i++) {
        files[i] = self->files[i];
    }
    return files;
}

static void release_assets(submission *self) {
    for (; self->file_count > self->upload_count; self->file_count--) {
        files_release(&self->daemon->files, &self->files[self->file_count - 1].sha256);
    }
}

/* Binds the document, with the assets that it names from this file on. */
static bool bind_files(submission *self, size_t first, error_list *errors) {
    job_document *document = self->document;
    sent_file *files = copy_files(self, document->file_count - first);
    if (!files) {
        return error_no_memory(error_list_add(errors));
    }
    size_t count = 0;
    for (size_t i = first; i < document->file_count; i++) {
        sent_file *next = &files[self->file_count + count];
        next->name = document->files[i].name;
        count += strncmp(next->name, ASSET_PREFIX, strlen(ASSET_PREFIX)) == 0 &&
                 digest_parse_any_case(next->name + strlen(ASSET_PREFIX), &next->sha256);
    }
    kiln_error error;
    if (!add_assets(self, files, count, &error)) {
        *error_list_add(errors) = error;
        return false;
    }
    return document_bind_files(document, self->files, self->file_count, errors);
}

/* A visitor's file of frames counts as a document, since it is read in the daemon too. */
static bool read_frames(submission *self, error_list *errors) {
    job_document *document = self->document;
    const char *root = self->daemon->root.text;
    size_t most_bytes = caller_document_bytes(self->who);
    size_t named = document->file_count;
    if (self->who->kind == CALLER_VISITOR &&
        path_bytes(path_of_file(root, &document->files[document->frames.file].sha256).text) > most_bytes) {
        kiln_error *error = error_list_add(errors);
        error_set(error, ERROR_TOO_LARGE, "a visitor's file of frames may have at most %zu MiB", most_bytes >> 20);
        return error_locate(error, "/frames/file");
    }
    return recipe_read_frames(root, document, errors) && bind_files(self, named, errors);
}

/* As an override, so that the job has it whenever its document is read again. */
static bool add_awaited_pass(submission *self, error_list *errors) {
    uint32_t passes = render_passes(&self->document->view.render) | 1u << self->request->awaited.pass;
    render_override *overrides = arena_alloc(&self->memory, self->override_count + 1, sizeof *overrides);
    char *names = arena_alloc(&self->memory, PASS_LIST_BYTES, 1);
    if (!overrides || !names) {
        return error_no_memory(error_list_add(errors));
    }
    size_t count = 0;
    for (size_t i = 0; i < self->override_count; i++) {
        overrides[count] = self->overrides[i];
        count += strcmp(overrides[count].key, "passes") != 0;
    }
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        if (passes_have(passes, pass)) {
            size_t length = strlen(names);
            (void)snprintf(names + length, PASS_LIST_BYTES - length, "%s%s", length ? "," : "", PASS_NAMES[pass]);
        }
    }
    overrides[count] = (render_override){"passes", names};
    self->overrides = overrides;
    self->override_count = count + 1;
    document_free(self->document);
    self->document = document_parse(self->text, self->overrides, self->override_count, errors);
    return self->document != NULL;
}

static bool has_awaited_pass(const submission *self) {
    pass_kind awaited = self->request->needs_awaited ? self->request->awaited.pass : PASS_UNNAMED;
    return awaited == PASS_UNNAMED || passes_have(render_passes(&self->document->view.render), awaited);
}

static bool read_whole(submission *self, error_list *errors) {
    self->document = document_parse(self->text, self->overrides, self->override_count, errors);
    bool ok =
        self->document && (has_awaited_pass(self) || add_awaited_pass(self, errors)) && bind_files(self, 0, errors) &&
        (self->document->frames.kind != FRAMES_FILE || read_frames(self, errors)) && formulas_take_images(self, errors);
    if (ok) {
        self->scene = document_scene_digest(self->document);
    }
    return ok;
}

static void add_uploads(struct sha256_ctx *hash, const submission *self) {
    for (size_t i = 0; i < self->upload_count; i++) {
        digest_add_text(hash, self->files[i].name);
        digest_add_text(hash, self->files[i].sha256.hex);
    }
}

/* Texts and scenes are remembered for each user apart, as scenes are cached. */
static struct sha256_ctx begin_key(const submission *self, const digest *text) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    digest_add_text(&hash, self->who->user);
    digest_add_text(&hash, text->hex);
    return hash;
}

/* A text that comes again, with other overrides, is not gone through twice. */
static bool part_text(submission *self, byte_span *abridged) {
    known_text *parts = &self->parts;
    struct sha256_ctx hash = begin_key(self, &self->text_digest);
    const digest key = digest_finish(&hash);
    known_text *slot = &self->daemon->known_texts[digest_slot(&key, KNOWN_TEXT_SLOTS)];
    pthread_mutex_lock(&self->daemon->lock);
    *parts = *slot;
    pthread_mutex_unlock(&self->daemon->lock);
    *abridged = (byte_span){parts->abridged, parts->size};
    if (strcmp(parts->key.hex, key.hex) == 0) {
        return true;
    }
    sha256_init(&hash);
    if (!document_abridge(self->text, &self->memory, abridged, &hash)) {
        return false;
    }
    *parts = (known_text){.key = key, .rest = digest_finish(&hash), .size = abridged->size};
    if (parts->size <= sizeof parts->abridged) {
        memcpy(parts->abridged, abridged->data, parts->size);
        pthread_mutex_lock(&self->daemon->lock);
        *slot = *parts;
        pthread_mutex_unlock(&self->daemon->lock);
    }
    return true;
}

static digest scene_key(const submission *self) {
    struct sha256_ctx hash = begin_key(self, &self->parts.rest);
    add_uploads(&hash, self);
    return digest_finish(&hash);
}

static known_scene *slot_for(const submission *self) {
    return &self->daemon->known_scenes[digest_slot(&self->files_key, KNOWN_SCENE_SLOTS)];
}

static known_assets *assets_slot_for(const submission *self) {
    return &self->daemon->asset_lists[digest_slot(&self->files_key, KNOWN_ASSET_LIST_SLOTS)];
}

/* Assets have to be found and held each time. This holds all of them or none. */
static bool take_known_assets(submission *self, size_t count) {
    sent_file *files = copy_files(self, count);
    char(*names)[sizeof ASSET_PREFIX + sizeof(digest)] = arena_alloc(&self->memory, count, sizeof *names);
    pthread_mutex_lock(&self->daemon->lock);
    const known_assets *known = assets_slot_for(self);
    bool ok = files && names && known->count == count && strcmp(known->key.hex, self->files_key.hex) == 0;
    for (size_t i = 0; ok && i < count; i++) {
        memcpy(stpcpy(names[i], ASSET_PREFIX), known->assets[i].hex, sizeof(digest));
        files[self->upload_count + i] = (sent_file){names[i], known->assets[i]};
    }
    pthread_mutex_unlock(&self->daemon->lock);
    kiln_error ignored;
    if (ok && add_assets(self, files, count, &ignored) && self->file_count == self->upload_count + count) {
        return true;
    }
    release_assets(self);
    return false;
}

/* Errors are left for the whole document to give, with their lines. */
static bool read_known(submission *self, byte_span abridged) {
    pthread_mutex_lock(&self->daemon->lock);
    const known_scene known = *slot_for(self);
    pthread_mutex_unlock(&self->daemon->lock);
    if (strcmp(known.key.hex, self->files_key.hex) != 0) {
        return false;
    }
    self->scene = known.scene;
    self->document = document_parse(abridged, self->overrides, self->override_count, &(error_list){0});
    if (self->document && document_has_plain_view(self->document) && has_awaited_pass(self) &&
        (!known.asset_count || take_known_assets(self, known.asset_count))) {
        return true;
    }
    document_free(self->document);
    self->document = NULL;
    return false;
}

static void remember(const submission *self) {
    size_t count = self->file_count - self->upload_count;
    digest *assets = count && count <= MOST_KNOWN_ASSETS ? calloc(count, sizeof *assets) : NULL;
    for (size_t i = 0; assets && i < count; i++) {
        assets[i] = self->files[self->upload_count + i].sha256;
    }
    pthread_mutex_lock(&self->daemon->lock);
    *slot_for(self) = (known_scene){self->files_key, self->scene, count};
    if (assets) {
        free(assets_slot_for(self)->assets);
        *assets_slot_for(self) = (known_assets){self->files_key, assets, count};
    }
    pthread_mutex_unlock(&self->daemon->lock);
}

bool submission_read_document(submission *self, error_list *errors) {
    byte_span abridged;
    bool is_abridged = part_text(self, &abridged);
    self->files_key = is_abridged ? scene_key(self) : (digest){0};
    if (is_abridged && read_known(self, abridged)) {
        return true;
    }
    if (!read_whole(self, errors)) {
        return false;
    }
    if (is_abridged && document_has_plain_view(self->document)) {
        remember(self);
    }
    return true;
}

void submission_free(submission *self) {
    release_assets(self);
    document_free(self->document);
    file_unmap(&self->mapped_text);
    upload_free(self->unpacked);
    arena_free(&self->memory);
}

digest submission_key(const submission *self) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    digest_add_text(&hash, access_scope(self->who).visitor);
    digest_add_text(&hash, self->request->idempotency_key);
    return digest_finish(&hash);
}

digest submission_fingerprint(const submission *self) {
    const job_request *request = self->request;
    const int64_t numbers[] = {request->priority, request->expires_in, (int64_t)request->override_count};
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, sizeof numbers, (const uint8_t *)numbers);
    digest_add_text(&hash, self->text_digest.hex);
    digest_add_text(&hash, request->devices);
    digest_add_text(&hash, request->channel);
    for (size_t i = 0; i < request->override_count; i++) {
        digest_add_text(&hash, request->overrides[i].key);
        digest_add_text(&hash, request->overrides[i].value);
    }
    add_uploads(&hash, self);
    return digest_finish(&hash);
}
