/* The compiled formulas of an expression job, in memory and as the file that carries them to its workers. */
#pragma once

#include "core/scene/document.h"

/* Start from {0}. */
typedef struct {
    expr_tape *tapes;
    size_t count;
    arena *arenas; /* These or the file hold the words. */
    size_t arena_count;
    byte_span file;
} tape_set;

/* Compiles the document's formulas on several threads. Errors come in the formulas' order, each with its
 * pointer. Free the set after a failure too. */
bool tape_set_compile(const job_document *document, tape_set *out, error_list *errors);

bool tape_set_write(const tape_set *set, file_draft *draft, kiln_error *error);
/* For a file that this run of the daemon wrote. One that is missing or damaged is ERROR_NOT_FOUND. Free the set
 * after a failure too. */
bool tape_set_map(const char *path, tape_set *out, kiln_error *error);

/* Leaves it as {0}. */
void tape_set_free(tape_set *set);
