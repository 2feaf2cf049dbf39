/* The frames of a batch. Each is the document with one change, and is read when it is asked for. */
#pragma once

#include "core/scene/document.h"

#include <stdio.h>

/* Reads the file that FRAMES_FILE names, which document_parse cannot: checks every change, completes `frames`, and adds
 * the files that changes name to `files`, so the document must be bound again. It takes `lines` even if it fails, and
 * keeps them open. Memory does not grow with their number. */
bool document_read_frames(job_document *document, FILE *lines, error_list *errors);

/* A frame of a bound batch, as the document that gives the same picture alone. It belongs to the batch, and lasts until
 * the next call. Any order of numbers below `frames.count` is quick. */
const job_document *document_frame(job_document *batch, uint32_t number, kiln_error *error);
/* The same with only the objects, materials and environment that its change touches, in time that follows the size of
 * the change. With the base, these use every file and mesh that any frame does. */
const job_document *document_frame_changes(job_document *batch, uint32_t number, kiln_error *error);

/* Makes an error or a warning about the frame that was last asked for name its line, and point into its change. */
void document_frame_blame(const job_document *batch, kiln_error *error);
