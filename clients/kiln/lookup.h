/* Finds on this machine the files that a model names, and decides which of them may leave it. A model is often
 * somebody else's work, so it reaches only textures, buffers and material libraries in folders that the user chose. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *const *folders; /* Beside the model's own. */
    size_t count;
} allowed_folders;

/* Whether the file, with its links followed, is below the folder and in nothing hidden there. */
bool lookup_is_inside(const char *path, const char *folder);
/* The folder of a file, as a path that can be opened. */
void lookup_folder(const char *path, char out[PATH_MAX]);
bool lookup_is_named(const char *path, const char *pattern);

/* Tries the name as it is written. Then, since exporters write their own machine's paths, it tries each ending of the
 * name in any letter case, beside the model and in "textures". Warns of a file that exists but may not be sent. */
bool lookup_companion(const char *model_path, const char *name, allowed_folders allowed, char out[PATH_MAX]);
