#include "clients/kiln/lookup.h"

#include "clients/kiln/terminal.h"
#include "core/scene/paths.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* With images that the server cannot read, so that it can say so. */
#define COMPANION_NAMES "*.@(png|jpg|jpeg|exr|hdr|webp|ktx2|dds|tga|bmp|gif|tif|tiff|mtl|bin|glbin|glbuf)"

bool lookup_is_named(const char *path, const char *pattern) {
    return fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool lookup_is_inside(const char *path, const char *folder) {
    char real[PATH_MAX], root[PATH_MAX];
    if (!realpath(path, real) || !realpath(folder, root)) {
        return false;
    }
    size_t length = root[1] ? strlen(root) : 0;
    return strncmp(real, root, length) == 0 && real[length] == '/' && !strstr(real + length, "/.");
}

void lookup_folder(const char *path, char out[PATH_MAX]) {
    (void)snprintf(out, PATH_MAX, "%.*s.", (int)folder_length(path), path);
}

static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* NULL if it may be sent. */
static const char *objection(const char *path, const char *model_folder, allowed_folders allowed) {
    bool is_inside = lookup_is_inside(path, model_folder);
    for (size_t i = 0; !is_inside && i < allowed.count; i++) {
        is_inside = lookup_is_inside(path, allowed.folders[i]);
    }
    if (!is_inside) {
        return "it is hidden or outside the model's folder; name its folder with --allow";
    }
    char real[PATH_MAX];
    return realpath(path, real) && lookup_is_named(real, COMPANION_NAMES)
               ? NULL
               : "it is not named like a texture, a buffer or an MTL file; name it after the model";
}

static bool append(char path[PATH_MAX], const char *part) {
    size_t length = strlen(path);
    return (size_t)snprintf(path + length, PATH_MAX - length, "/%s", part) < PATH_MAX - length;
}

static bool append_in_any_case(char path[PATH_MAX], const char *part) {
    size_t length = strlen(path);
    if (append(path, part) && access(path, F_OK) == 0) {
        return true;
    }
    path[length] = 0;
    DIR *folder = opendir(path);
    bool found = false;
    for (const struct dirent *entry = NULL; folder && !found && (entry = readdir(folder));) {
        found = strcasecmp(entry->d_name, part) == 0 && append(path, entry->d_name);
    }
    if (folder) {
        closedir(folder);
    }
    return found;
}

static bool find_below(const char *folder, const char *prefix, const char *name, char out[PATH_MAX]) {
    char parts[PATH_MAX];
    bool ok = snprintf(parts, sizeof parts, "%s%s", prefix, name) < PATH_MAX;
    (void)snprintf(out, PATH_MAX, "%s", folder);
    char *rest = NULL;
    for (const char *part = strtok_r(parts, "/", &rest); ok && part; part = strtok_r(NULL, "/", &rest)) {
        ok = append_in_any_case(out, part);
    }
    return ok && is_file(out);
}

bool lookup_companion(const char *model_path, const char *name, allowed_folders allowed, char out[PATH_MAX]) {
    char folder[PATH_MAX], written[PATH_MAX];
    lookup_folder(model_path, folder);
    (void)snprintf(written, sizeof written, "%s", name);
    for (char *c = written; (c = strchr(c, '\\'));) {
        *c = '/';
    }
    const char *refusal = NULL;
    if (find_below(*written == '/' ? "/" : folder, "", written, out) && !(refusal = objection(out, folder, allowed))) {
        return true;
    }
    for (const char *ending = written; ending; ending = strchr(ending + 1, '/')) {
        if (!*ending) {
            break;
        }
        if ((find_below(folder, "", ending, out) && !objection(out, folder, allowed)) ||
            (find_below(folder, "textures/", ending, out) && !objection(out, folder, allowed))) {
            return true;
        }
    }
    if (refusal) {
        warn("%s names \"%s\", which is not sent: %s", model_path, name, refusal);
    }
    return false;
}
