/* The inputs and the target of an expression job. They are decoded once into a folder of the scene cache, as planes
 * that a canvas reads where they are mapped. */
#pragma once

#include "core/base/limits.h"
#include "core/device/formulas.h"
#include "core/scene/document.h"

typedef struct {
    uint32_t width, height;
    uint32_t channels; /* As a formula_image has them. */
} image_size;

/* Decodes the file, so it is for a converter, as is the next. */
bool formula_image_measure(byte_span file, image_size *out, kiln_error *error);

/* Fills in the width and height that the document leaves out, from `file`, which has this size. A target must then be
 * of the job's size. */
bool formula_job_fit(job_document *document, const document_file *file, image_size size, kiln_error *error);

/* For a bound document. `files_folder` has the stored files. */
bool formula_images_import(const job_document *document, const char *files_folder, const char *folder,
                           error_list *warnings, kiln_error *error);

/* `spec` points into the struct, so keep it in place. */
typedef struct {
    canvas_spec spec;
    formula_image images[LIMIT_FORMULA_INPUTS + 1]; /* The target comes after the inputs. */
    byte_span files[LIMIT_FORMULA_INPUTS + 1];
} mapped_canvas;

/* A file that is missing or damaged is ERROR_NOT_FOUND. Unmap it after a failure too. */
bool formula_images_map(const char *folder, const job_view *view, mapped_canvas *out, kiln_error *error);
/* The same with no planes, and nothing to unmap. */
bool formula_images_describe(const char *folder, const job_view *view, mapped_canvas *out, kiln_error *error);
/* Takes one of {0} too. */
void formula_images_unmap(mapped_canvas *mapped);
