/* What the targets of documents and models share. A sent file's digest is its name, in the working folder. */
#pragma once

#include "core/scene/document.h"

/* A valid image of 2 x 1 pixels. */
extern const byte_span FUZZ_IMAGE;

/* Flattens a bound document, and checks that its shapes are finite. */
void fuzz_flatten(const job_document *document, bool with_bvh);
/* Imports a model, where each file that it names is `other` or an image, and then flattens it. */
void fuzz_model(byte_span file, byte_span other, arena *memory);
