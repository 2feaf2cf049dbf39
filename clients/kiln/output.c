#include "clients/kiln/output.h"

#include "clients/kiln/lookup.h"
#include "clients/kiln/terminal.h"
#include "core/scene/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stream(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static const char *known_format(const char *text) {
    static const char *const formats[] = {"png", "exr", "npy", "zip", "tar"};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        if (strcasecmp(text, formats[i]) == 0) {
            return formats[i];
        }
    }
    return NULL;
}

static bool is_archive(const char *format) {
    return format && lookup_is_named(format, "@(zip|tar)");
}

static bool make_folders(const char *path) {
    char partial[PATH_MAX];
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        (void)snprintf(partial, sizeof partial, "%.*s", (int)(end - path), path);
        if (mkdir(partial, 0777) != 0 && errno != EEXIST) {
            return fail(STATUS_FAULT, "cannot make the folder %s: %m", partial);
        }
    }
    return true;
}

static bool read_frames(const char *text, output *out) {
    out->has_frames = text != NULL;
    out->last_frame = UINT32_MAX;
    if (!text) {
        return true;
    }
    const char *dash = strchr(text, '-');
    out->first_frame = strtoul(text, NULL, 10);
    if (!dash || dash[1]) {
        out->last_frame = strtoul(dash ? dash + 1 : text, NULL, 10);
    }
    return (lookup_is_named(text, "+([0-9])?(-*([0-9]))") && out->first_frame <= out->last_frame) ||
           fail(STATUS_USAGE, "--frames takes a frame or a range, as in 7, 0-99 or 100-");
}

static bool check_writable(const char *folder, const char *path) {
    char inside[PATH_MAX + 2];
    (void)snprintf(inside, sizeof inside, "%s/.", folder);
    return access(inside, W_OK | X_OK) == 0 || fail(STATUS_FAULT, "cannot write %s: %m", path);
}

static bool plan_path(const char *path, output *out) {
    struct stat status;
    const char *dot = strrchr(base_name(path), '.');
    if (!*path || snprintf(out->path, sizeof out->path, "%s", path) >= PATH_MAX - 64) {
        return fail(STATUS_USAGE, "the name of the output is empty or too long");
    }
    if (!is_stream(path) && (!dot || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))) {
        out->kind = OUTPUT_FOLDER;
        return make_folders(path) && check_writable(path, path);
    }
    const char *extension = dot ? known_format(dot + 1) : NULL;
    out->kind = is_archive(extension) ? OUTPUT_ARCHIVE : OUTPUT_PICTURE;
    if (out->kind == OUTPUT_PICTURE && extension) {
        if (out->format && out->format != extension) {
            return fail(STATUS_USAGE, "--format %s does not fit %s", out->format, path);
        }
        out->format = extension;
    }
    char folder[PATH_MAX];
    lookup_folder(path, folder);
    return is_stream(path) ||
           (extension
                ? check_writable(folder, path)
                : fail(STATUS_USAGE, "%s must end in .png, .exr, .npy, .zip or .tar, or in / for a folder", path));
}

bool output_plan(const command_line *line, output *out) {
    const char *path = line->values[OPTION_OUTPUT], *format = line->values[OPTION_FORMAT];
    const char *pass = line->values[OPTION_PASS];
    *out = (output){.format = format ? known_format(format) : NULL, .pass = pass && !strchr(pass, ',') ? pass : NULL};
    if (format && (!out->format || is_archive(format))) {
        return fail(STATUS_USAGE, "--format takes png, exr or npy");
    }
    if (pass && !out->pass && line->command == COMMAND_GET) {
        return fail(STATUS_USAGE, "kiln get takes one pass; without --pass, a folder gets them all");
    }
    if (path && strcmp(path, "-") == 0 && (line->values[OPTION_JSON] || isatty(STDOUT_FILENO))) {
        return fail(STATUS_USAGE, "-o - needs a pipe or a file as standard output, and cannot share it with --json");
    }
    if (pass && !out->pass && path && lookup_is_named(path, "*.@(png|npy)")) {
        return fail(STATUS_USAGE, "%s holds one pass; name a folder, a .zip or an .exr", path);
    }
    return read_frames(line->values[OPTION_FRAMES], out) && (!path || plan_path(path, out));
}

/* Never one that exists: beside chair.obj, chair.png may be its texture. */
static void choose_name(output *plan, const char *source) {
    const char *stem = strcmp(source, "-") == 0 ? "render" : base_name(source);
    const char *dot = strrchr(stem, '.');
    int length = (int)(dot && dot != stem ? (size_t)(dot - stem) : strlen(stem));
    bool is_file = plan->kind == OUTPUT_PICTURE;
    struct stat status;
    for (unsigned number = 1; number == 1 || lstat(plan->path, &status) == 0; number++) {
        char suffix[16] = "";
        if (number > 1) {
            (void)snprintf(suffix, sizeof suffix, "-%u", number);
        }
        (void)snprintf(plan->path, sizeof plan->path, "%.*s%s%s%s", length, stem, suffix, is_file ? "." : "",
                       is_file ? plan->format : "");
    }
}

bool output_decide(output *plan, const char *source, unsigned long frame_count, bool has_several_passes) {
    if (plan->first_frame >= frame_count) {
        return fail(STATUS_USAGE, "the job's last frame is %lu", frame_count - 1);
    }
    plan->last_frame = plan->last_frame < frame_count ? plan->last_frame : frame_count - 1;
    bool has_several_frames = plan->last_frame > plan->first_frame;
    if (plan->kind == OUTPUT_PICTURE && has_several_frames) {
        return fail(STATUS_USAGE, "the job has %lu frames; name a folder or a .zip, or choose one with --frames",
                    frame_count);
    }
    bool needs_name = plan->kind == OUTPUT_UNDECIDED;
    if (needs_name) {
        plan->kind = has_several_frames || (has_several_passes && !plan->pass) ? OUTPUT_FOLDER : OUTPUT_PICTURE;
    }
    if (plan->kind == OUTPUT_PICTURE && !plan->format) {
        plan->format = "png";
    }
    if (needs_name) {
        choose_name(plan, source);
    }
    return true;
}

static mode_t new_file_mode;

/* The mask can only be read by changing it, which no thread may see. */
__attribute__((constructor)) static void read_mask(void) {
    mode_t mask = umask(0);
    umask(mask);
    new_file_mode = 0666 & ~mask;
}

bool output_file_open(output_file *file, const char *path) {
    *file = (output_file){.is_direct = is_stream(path)};
    kiln_error error;
    if (!realpath(path, file->path)) { /* A link is written through. */
        (void)snprintf(file->path, sizeof file->path, "%s", path);
    }
    if (file->is_direct) {
        file->stream = strcmp(path, "-") == 0 ? fdopen(dup(STDOUT_FILENO), "w") : fopen(path, "we");
    } else if (file_draft_open(&file->draft, file->path, &error)) {
        struct stat old;
        (void)fchmod(file->draft.fd, stat(file->path, &old) == 0 ? old.st_mode & 0777 : new_file_mode);
        file->stream = fdopen(dup(file->draft.fd), "w");
    }
    if (file->stream) {
        (void)setvbuf(file->stream, NULL, _IONBF, 0); /* A buffer would split each large piece into two writes. */
    }
    return file->stream || fail(STATUS_FAULT, "cannot write %s: %m", path);
}

bool output_file_close(output_file *file, bool is_whole) {
    if (!file->stream) {
        return is_whole;
    }
    if (fclose(file->stream) != 0 && is_whole) {
        is_whole = fail(STATUS_FAULT, "cannot write %s: %m", file->path);
    }
    file->stream = NULL;
    kiln_error error;
    if (!file->is_direct) {
        is_whole = is_whole && (file_draft_commit(&file->draft, file->path, false, &error) ||
                                fail(STATUS_FAULT, "%s: %s", file->path, error.message));
        file_draft_discard(&file->draft);
    }
    return is_whole;
}

bool output_entry_open(output_file *file, const char *folder, const char *name) {
    if (strlen(name) > 48 || !lookup_is_named(name, "+([a-z_])/+([0-9]).@(png|exr|npy|json)")) {
        return fail(STATUS_FAULT, "the server's archive has the unexpected name \"%s\"", name);
    }
    char path[PATH_MAX + 64], parent[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    lookup_folder(path, parent);
    return (access(parent, F_OK) == 0 || make_folders(parent)) && output_file_open(file, path);
}
