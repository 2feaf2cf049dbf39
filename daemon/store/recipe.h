/* What it takes to read a job again, in a converter or after a restart: the document as it was sent, and a manifest of
 * the overrides and the names of its files. Converters read both as stored files. */
#pragma once

#include "core/scene/document.h"
#include "daemon/store/files.h"

typedef struct {
    digest document, manifest;
} recipe;

typedef struct {
    byte_span document, manifest;
} recipe_text;

/* The manifest lives in `memory`. */
bool recipe_write_manifest(const render_override *overrides, size_t override_count, const sent_file *sent,
                           size_t sent_count, arena *memory, byte_span *out, kiln_error *error);
/* Stores and holds both files, or neither. */
bool recipe_put(file_store *files, const recipe_text *text, const recipe *names, kiln_error *error);
void recipe_release(file_store *files, const recipe *names);
/* For a bound document with FRAMES_FILE, which must then be bound again. */
bool recipe_read_frames(const char *root, job_document *document, error_list *errors);
/* The document, bound to its files, for the caller to free. */
job_document *recipe_load(const char *root, const recipe *source, kiln_error *error);
/* The same for a population, as if it had only this formula. */
job_document *recipe_load_formula(const char *root, const recipe *source, uint32_t formula, kiln_error *error);
