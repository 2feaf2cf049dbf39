/* Finds a job's stored results: files of their own for a single frame, and on its shelf for many. */
#pragma once

#include "daemon/store/folder.h"

/* For a key from result_resolve. A missing file is RESULT_NOT_MADE, and only a shelf can tell RESULT_PENDING. */
result_status results_open(const char *root, const job_id *job, const job_view *view, result_key key, result_file *out,
                           kiln_error *error);
/* All of a file. A missing one is ERROR_NOT_FOUND. */
bool result_file_open(const char *path, result_file *out, kiln_error *error);
