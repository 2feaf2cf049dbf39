/* Finds the files that a model names, among those that came with the job.
 *
 * Exporters write their own machine's paths, in any letter case, and curl sends base names. So every file with the base
 * name is a candidate, and the one whose path ends most like the wanted one is taken, if there is only one such. */
#include "core/scene/document.h"
#include "core/scene/paths.h"

#include <unicase.h>

enum {
    WHOLE_PATH = 1 << 20 /* More than any count of folders. */
};

static bool equal_in_any_case(const char *a, size_t a_size, const char *b, size_t b_size) {
    bool is_ascii = true;
    for (size_t i = 0; i < a_size + b_size; i++) {
        is_ascii &= (unsigned char)(i < a_size ? a[i] : b[i - a_size]) < 0x80;
    }
    int order = 1;
    return is_ascii
               ? a_size == b_size && strncasecmp(a, b, a_size) == 0
               : u8_casecmp((const uint8_t *)a, a_size, (const uint8_t *)b, b_size, NULL, NULL, &order) == 0 && !order;
}

static const char *part_before(const char *path, const char *end) {
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    return slash ? slash + 1 : path;
}

/* How many names at the ends of the two paths agree, in any case. */
static size_t shared_ending(const char *a, const char *b) {
    const char *a_end = a + strlen(a);
    const char *b_end = b + strlen(b);
    for (size_t count = 0;; count++) {
        const char *a_part = part_before(a, a_end);
        const char *b_part = part_before(b, b_end);
        if (!equal_in_any_case(a_part, (size_t)(a_end - a_part), b_part, (size_t)(b_end - b_part))) {
            return count;
        }
        if (a_part == a || b_part == b) {
            return a_part == a && b_part == b ? WHOLE_PATH : count + 1;
        }
        a_end = a_part - 1;
        b_end = b_part - 1;
    }
}

/* 0 for a file that cannot be meant. Between paths that end alike, one within the model's folder wins, and then one
 * with the letter case as written. */
static size_t likeness(const char *sent, const char *wanted, const char *model_path) {
    size_t shared = shared_ending(sent, wanted);
    if (!shared) {
        return 0;
    }
    bool is_within = strncmp(sent, model_path, folder_length(model_path)) == 0;
    bool has_case = strcmp(base_name(sent), base_name(wanted)) == 0;
    return strcmp(sent, wanted) == 0 ? SIZE_MAX : 4 * shared + 2 * (size_t)is_within + has_case;
}

static bool choose(const job_document *document, const char *model_path, const char *name, const char *wanted,
                   digest *out, kiln_error *error) {
    const sent_file *best = NULL;
    const sent_file *rival = NULL;
    size_t best_likeness = 0;
    for (size_t i = 0; i < document->companion_count; i++) {
        const sent_file *each = &document->companions[i];
        size_t found = likeness(each->name, wanted, model_path);
        if (found > best_likeness) {
            best = each;
            rival = NULL;
            best_likeness = found;
        } else if (best && found == best_likeness && strcmp(each->sha256.hex, best->sha256.hex) != 0) {
            rival = each;
        }
    }
    if (!best) {
        return error_set(error, ERROR_NOT_FOUND,
                         "it names the file \"%.160s\", which was not sent; add it as in `curl -F 'file=@%s'`, or send "
                         "a zip of the folder",
                         name, path_for_command(base_name(wanted)));
    }
    if (rival) {
        return error_set(
            error, ERROR_INVALID,
            "it names the file \"%.100s\", which could be \"%.100s\" or another file, \"%.100s\"; send only "
            "one, or each under its relative path",
            name, best->name, rival->name);
    }
    *out = best->sha256;
    return true;
}

bool document_find_companion(const job_document *document, uint32_t model, const char *name, digest *out,
                             kiln_error *error) {
    const char *model_path = document->files[model].path;
    arena memory = {0};
    const char *wanted = path_beside(&memory, model_path, name);
    bool ok = wanted ? choose(document, model_path, name, wanted, out, error) : error_no_memory(error);
    arena_free(&memory);
    return ok;
}
