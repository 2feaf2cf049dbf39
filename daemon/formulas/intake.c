#include "daemon/formulas/intake.h"

#include "core/formulas/tapes.h"
#include "daemon/queue/accounts.h"
#include "daemon/queue/errand.h"

#include <stdio.h>
#include <stdlib.h>

static bool receive_size(void *context, const void *data, size_t size, kiln_error *error) {
    if (size != sizeof(image_size)) {
        return error_set(error, ERROR_SYSTEM, "the image's size came cut off");
    }
    memcpy(context, data, size);
    return true;
}

static bool ask_converter(const submission *sent, const document_file *file, image_size *out, kiln_error *error) {
    service *daemon = sent->daemon;
    bool is_embedded = file->embedded.data != NULL;
    if (is_embedded && !(disk_has_room(daemon, file->embedded.size, error) &&
                         files_put(&daemon->files, file->embedded, &file->sha256, error))) {
        return false;
    }
    const file_sink sink = {.write = receive_size, .context = out};
    bool ok =
        errand_run(daemon, sent->who, (convert_order){.task = CONVERT_MEASURE, .file = file->sha256}, &sink, error);
    if (is_embedded) {
        files_release(&daemon->files, &file->sha256);
    }
    return ok || document_file_blame(file, error);
}

/* Sizes are remembered for each user apart, as scenes are. */
static bool measure(const submission *sent, const document_file *file, image_size *out, kiln_error *error) {
    service *daemon = sent->daemon;
    digest key = scene_cache_key(&file->sha256, sent->who->user, false);
    known_size *slot = &daemon->known_sizes[digest_slot(&key, KNOWN_SIZE_SLOTS)];
    pthread_mutex_lock(&daemon->lock);
    bool is_known = strcmp(slot->key.hex, key.hex) == 0;
    *out = slot->size;
    pthread_mutex_unlock(&daemon->lock);
    if (is_known || !ask_converter(sent, file, out, error)) {
        return is_known;
    }
    pthread_mutex_lock(&daemon->lock);
    *slot = (known_size){key, *out};
    pthread_mutex_unlock(&daemon->lock);
    return true;
}

static bool add_override(submission *sent, const char *key, uint32_t value, kiln_error *error) {
    render_override *all = arena_alloc(&sent->memory, sent->override_count + 1, sizeof *all);
    char digits[16];
    (void)snprintf(digits, sizeof digits, "%u", value);
    const char *text = arena_strdup(&sent->memory, digits);
    if (!all || !text) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < sent->override_count; i++) {
        all[i] = sent->overrides[i];
    }
    all[sent->override_count++] = (render_override){key, text};
    sent->overrides = all;
    return true;
}

static bool take_images(submission *sent, kiln_error *error) {
    job_document *document = sent->document;
    formula_spec *spec = &document->formulas;
    const formula_settings *kind = &document->view.formulas;
    if (!kind->has_images) {
        return true;
    }
    image_size size;
    for (uint32_t i = 0; i < spec->input_count; i++) {
        if (!measure(sent, &document->files[spec->input_files[i]], &size, error)) {
            return false;
        }
        spec->grey_inputs |= (uint64_t)(size.channels == 1) << i;
    }
    const document_file *file = &document->files[kind->is_scored ? spec->target_file : spec->input_files[0]];
    const render_settings *render = &document->view.render;
    return measure(sent, file, &size, error) && formula_job_fit(document, file, size, error) &&
           (spec->has_width || add_override(sent, "width", render->width, error)) &&
           (spec->has_height || add_override(sent, "height", render->height, error));
}

bool formulas_take_images(submission *sent, error_list *errors) {
    kiln_error error;
    if (take_images(sent, &error)) {
        return true;
    }
    *error_list_add(errors) = error;
    return false;
}

static bool store_tapes(const submission *sent, const tape_set *set, job_entry *job, kiln_error *error) {
    service *daemon = sent->daemon;
    uint64_t cost = 0, bytes = 0;
    for (const expr_tape *tape = set->tapes; tape < set->tapes + set->count; tape++) {
        cost += tape->cost;
        bytes += sizeof *tape + tape->word_count * sizeof *tape->words;
    }
    sent->document->view.formulas.mean_cost = (uint32_t)(cost / sent->document->view.formulas.count);
    job->record.bytes += bytes;
    /* Hashing them would cost more than writing them, so they get a random name, which no upload can have. */
    job_id secret = job_id_generate();
    digest name = digest_of((byte_span){(const uint8_t *)secret.text, sizeof secret.text});
    file_draft draft = {.fd = -1};
    bool ok = disk_has_room(daemon, bytes, error) && files_draft(&daemon->files, &draft, error) &&
              tape_set_write(set, &draft, error) && files_adopt(&daemon->files, &draft, &name, error);
    file_draft_discard(&draft);
    if (ok) {
        job->tapes = name;
    }
    return ok;
}

bool formulas_take_tapes(const submission *sent, job_entry *job, error_list *errors) {
    uint32_t count = sent->document->view.formulas.count;
    tape_set set = {0};
    kiln_error error;
    bool ok = !count || tape_set_compile(sent->document, &set, errors);
    if (ok && count && !store_tapes(sent, &set, job, &error)) {
        *error_list_add(errors) = error;
        ok = false;
    }
    tape_set_free(&set);
    return ok;
}
