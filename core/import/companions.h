/* The files that a model names, for a client that must send them. It reads no geometry and decodes no image, so a
 * program that links it loads none of the importers' libraries. */
#pragma once

#include "core/import/model.h"

/* Calls the source's `open` for each, perhaps more than once. Files that are not found are passed over, and so is what
 * cannot be read in the model: importing it reports both. */
bool companions_open(byte_span model, const model_source *source, kiln_error *error);
