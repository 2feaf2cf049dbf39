#include "daemon/result.h"

#include "core/film/results.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FACTS_BYTES = 1024
};

result_name result_name_of(result_key key) {
    static const char *const names[] = {[CONTENT_LAYERS] = "layers.exr",
                                        [CONTENT_FACTS] = "frame.json",
                                        [CONTENT_THUMBNAIL] = "preview.png",
                                        [CONTENT_SETTINGS] = "settings"};
    result_name name;
    if (key.content == CONTENT_PASS) {
        (void)snprintf(name.text, sizeof name.text, "%s.%s", key.pass == PASS_COLOR ? "image" : PASS_NAMES[key.pass],
                       format_extension(key.format));
    } else {
        (void)snprintf(name.text, sizeof name.text, "%s", names[key.content]);
    }
    return name;
}

const char *result_media_type(result_key key) {
    return key.content == CONTENT_FACTS ? "application/json" : format_media_type(key.format);
}

bool result_equals(result_key a, result_key b) {
    return a.frame == b.frame && a.content == b.content && a.pass == b.pass && a.format == b.format &&
           a.width == b.width;
}

result_key result_source(const render_settings *render, uint32_t frame, pass_kind pass) {
    return (result_key){.frame = frame, .pass = pass, .format = render->formats[pass]};
}

static bool has_facts(const job_view *view) {
    return !view->formulas.count;
}

result_list result_list_stored(const job_view *view, uint32_t frame) {
    const render_settings *render = &view->render;
    result_list list = {0};
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        if (passes_have(render_passes(render), pass)) {
            list.keys[list.count++] = result_source(render, frame, pass);
            if (pass == PASS_COLOR && render->formats[pass] == FORMAT_NPY) {
                list.keys[list.count++] = (result_key){.frame = frame, .format = FORMAT_PNG};
            }
        }
    }
    if (has_facts(view)) {
        list.keys[list.count++] = (result_key){.frame = frame, .content = CONTENT_FACTS};
    }
    return list;
}

/* How well a PNG packs is not known before, and the worst case would refuse batches that fit many times over. */
static uint64_t png_divisor(pass_kind pass) {
    if (passes_have(PASSES_OF_IDS, pass)) {
        return 32;
    }
    return pass == PASS_COLOR ? 2 : 4;
}

uint64_t result_stored_bytes(const job_view *view) {
    result_list list = result_list_stored(view, 0);
    uint64_t bytes = FACTS_BYTES;
    for (const result_key *key = list.keys; key < list.keys + list.count && key->content == CONTENT_PASS; key++) {
        picture shape = results_shape(&view->render, key->pass);
        bool is_png = key->format == FORMAT_PNG || key->format == FORMAT_PNG16;
        bytes += results_file_bytes(&shape, key->pass, key->format) / (is_png ? png_divisor(key->pass) : 1);
    }
    return bytes;
}

bool result_file_read(result_file *file, void *out, size_t size, kiln_error *error) {
    for (uint8_t *at = out, *end = at + size; at < end;) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(file->fd, at, (size_t)(end - at), (off_t)file->offset));
        if (count <= 0) {
            return count ? error_from_errno(error, "cannot read a result")
                         : error_set(error, ERROR_SYSTEM, "a stored result is cut short");
        }
        at += count;
        file->offset += (uint64_t)count;
        file->size -= (uint64_t)count;
    }
    return true;
}

static bool has_layers(const render_settings *render) {
    uint32_t passes = render_passes(render);
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        if (passes_have(passes, pass) && render->formats[pass] != FORMAT_NPY) {
            return false;
        }
    }
    return __builtin_popcount(passes) > 1;
}

static bool resolve_format(const render_settings *render, result_key *key, kiln_error *error) {
    image_format stored = render->formats[key->pass];
    key->format = key->format == FORMAT_PNG && stored == FORMAT_PNG16 ? stored : pass_format(key->pass, key->format);
    if (stored != FORMAT_NPY && key->format != stored) {
        return error_set(error, ERROR_NOT_FOUND, "the job's \"formats\" store the pass \"%s\" only as %s",
                         PASS_NAMES[key->pass], FORMAT_NAMES[stored]);
    }
    if (!pass_check_format(key->pass, key->format, error)) {
        error->code = ERROR_NOT_FOUND;
        return false;
    }
    return true;
}

bool result_resolve(const job_view *view, uint32_t frames, result_key *key, kiln_error *error) {
    const render_settings *render = &view->render;
    if (key->frame >= frames) {
        return error_set(error, ERROR_NOT_FOUND, "there is no frame %" PRIu32 ": the job's last is %" PRIu32,
                         key->frame, frames - 1);
    }
    if (key->content == CONTENT_FACTS) {
        *key = (result_key){.frame = key->frame, .content = CONTENT_FACTS};
        return has_facts(view) || error_set(error, ERROR_NOT_FOUND, "an expression job has no frame.json");
    }
    if (key->pass == PASS_UNNAMED) {
        key->pass = render_first_pass(render);
        key->content = key->format == FORMAT_EXR && has_layers(render) ? CONTENT_LAYERS : key->content;
    }
    if (!passes_have(render_passes(render), key->pass)) {
        return error_set(error, ERROR_NOT_FOUND, "the job has no pass \"%s\"; name it in /render/passes",
                         PASS_NAMES[key->pass]);
    }
    return key->content != CONTENT_PASS || resolve_format(render, key, error);
}
