/* A manifest is a series of entries of three strings, each ended by a NUL:
 * "override", a key and its value; or "file", a name and its digest. */
#include "daemon/store/recipe.h"

#include "core/json/json.h"
#include "core/scene/frames.h"
#include "daemon/store/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    render_override *overrides;
    sent_file *sent;
    size_t override_count, sent_count;
} manifest;

static bool write_entry(FILE *stream, const char *kind, const char *key, const char *value) {
    return fprintf(stream, "%s%c%s%c%s%c", kind, 0, key, 0, value ? value : "", 0) >= 0;
}

bool recipe_write_manifest(const render_override *overrides, size_t override_count, const sent_file *sent,
                           size_t sent_count, arena *memory, byte_span *out, kiln_error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream) {
        return error_no_memory(error);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < override_count; i++) {
        ok = write_entry(stream, "override", overrides[i].key, overrides[i].value);
    }
    for (size_t i = 0; ok && i < sent_count; i++) {
        ok = write_entry(stream, "file", sent[i].name, sent[i].sha256.hex);
    }
    /* If its last allocation fails, fclose still succeeds, and leaves NULL. */
    uint8_t *copy = fclose(stream) == 0 && text && ok ? arena_alloc(memory, size, 1) : NULL;
    if (copy) {
        *out = (byte_span){memcpy(copy, text, size), size};
    }
    free(text);
    return copy || error_no_memory(error);
}

bool recipe_put(file_store *files, const recipe_text *text, const recipe *names, kiln_error *error) {
    if (!files_put(files, text->document, &names->document, error)) {
        return false;
    }
    if (!files_put(files, text->manifest, &names->manifest, error)) {
        files_release(files, &names->document);
        return false;
    }
    return true;
}

void recipe_release(file_store *files, const recipe *names) {
    files_release(files, &names->document);
    files_release(files, &names->manifest);
}

static const char *next_string(const char **at) {
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

/* The strings of `out` point into `file`. */
static bool read_manifest(byte_span file, arena *memory, manifest *out, kiln_error *error) {
    size_t strings = 0;
    for (size_t i = 0; i < file.size; i++) {
        strings += file.data[i] == 0;
    }
    size_t entries = strings / 3;
    out->overrides = arena_alloc(memory, entries, sizeof *out->overrides);
    out->sent = arena_alloc(memory, entries, sizeof *out->sent);
    if (!out->overrides || !out->sent) {
        return error_no_memory(error);
    }
    const char *at = (const char *)file.data;
    for (size_t i = 0; i < entries; i++) {
        const char *kind = next_string(&at);
        const char *key = next_string(&at);
        const char *value = next_string(&at);
        if (strcmp(kind, "override") == 0) {
            out->overrides[out->override_count++] = (render_override){key, value};
        } else if (digest_parse(value, &out->sent[out->sent_count].sha256)) {
            out->sent[out->sent_count++].name = key;
        }
    }
    return true;
}

bool recipe_read_frames(const char *root, job_document *document, error_list *errors) {
    const document_file *file = &document->files[document->frames.file];
    FILE *lines = file->embedded.data ? fmemopen((void *)file->embedded.data, file->embedded.size, "r")
                                      : fopen(path_of_file(root, &file->sha256).text, "re");
    return lines ? document_read_frames(document, lines, errors)
                 : error_from_errno(error_list_add(errors), "cannot open the file of frames");
}

static job_document *parse_and_bind(const char *root, byte_span text, const manifest *list, kiln_error *error) {
    error_list errors = {0};
    job_document *document = document_parse(text, list->overrides, list->override_count, &errors);
    if (document && document_bind_files(document, list->sent, list->sent_count, &errors) &&
        (document->frames.kind != FRAMES_FILE ||
         (recipe_read_frames(root, document, &errors) &&
          document_bind_files(document, list->sent, list->sent_count, &errors)))) {
        return document;
    }
    document_free(document);
    *error = errors.items[0];
    return NULL;
}

static job_document *load(const char *root, const recipe *source, const uint32_t *formula, kiln_error *error) {
    byte_span text = {0}, manifest_file = {0};
    arena memory = {0};
    manifest list = {0};
    job_document *document = NULL;
    if (file_map(path_of_file(root, &source->document).text, &text, error) &&
        file_map(path_of_file(root, &source->manifest).text, &manifest_file, error) &&
        read_manifest(manifest_file, &memory, &list, error)) {
        byte_span wanted = text;
        if (!formula || json_keep_item(text, "expressions", *formula, &memory, &wanted) || error_no_memory(error)) {
            document = parse_and_bind(root, wanted, &list, error);
        }
    } else if (error->code == ERROR_NOT_FOUND) {
        error->code = ERROR_SYSTEM;
    }
    arena_free(&memory);
    file_unmap(&manifest_file);
    file_unmap(&text);
    return document;
}

job_document *recipe_load(const char *root, const recipe *source, kiln_error *error) {
    return load(root, source, NULL, error);
}

job_document *recipe_load_formula(const char *root, const recipe *source, uint32_t formula, kiln_error *error) {
    return load(root, source, &formula, error);
}
