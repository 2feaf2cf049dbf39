/* The relative paths under which a job's files are sent and named. None of them is ever opened. */
#pragma once

#include "core/base/arena.h"

/* One spelling for a path: composed characters, since macOS decomposes them, forward slashes, and no "." folders.
 * It is valid UTF-8. NULL if memory is short. */
const char *canonical_path(arena *memory, const char *name);
/* The canonical path of what a model names, with each ".." that follows a folder resolved. */
const char *path_beside(arena *memory, const char *model_path, const char *name);
const char *base_name(const char *path);
/* Of what comes before the base name, with its last slash. */
size_t folder_length(const char *path);
/* People paste the commands that messages suggest, so a path enters one only if no shell would act on it. */
const char *path_for_command(const char *path);
