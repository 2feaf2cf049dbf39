/* Matches the files that a document names to those that came with it.
 *
 * Paths are matched first. Base names then pair up only what is left, and only one to one, so that a/wood.png and
 * b/wood.png never become the same picture because one of them was forgotten. */
#include "core/scene/paths.h"
#include "core/scene/read/parts.h"

#include <stdlib.h>
#include <string.h>

/* In an index, for a name that files with different contents share. */
#define SEVERAL (NAME_ABSENT - 1)

typedef struct {
    const char *path;
    bool matched_by_path;
    bool is_model;
    const char *borrower; /* The document's path that took it by base name. */
} offer;

typedef struct {
    const sent_file *sent;
    size_t sent_count;
    offer *offers;             /* One for each sent file. */
    const char **wanted_paths; /* One for each of the document's files. */
    name_index by_path, by_digest;
    name_index by_base_name; /* Also by the path less its top folder, which a zip of a folder adds. */
    arena memory;
    arena *lasting; /* The document's. */
} binder;

static bool index_sent(const binder *b, name_index *index, const char *name, uint32_t number) {
    uint32_t *slot = name_index_slot(index, name);
    if (!slot) {
        return false;
    }
    if (*slot == NAME_ABSENT) {
        *slot = number;
    } else if (*slot != SEVERAL && strcmp(b->sent[*slot].sha256.hex, b->sent[number].sha256.hex) != 0) {
        *slot = SEVERAL;
    }
    return true;
}

static bool index_paths(binder *b) {
    b->offers = arena_alloc(&b->memory, b->sent_count, sizeof *b->offers);
    if (!b->offers) {
        return false;
    }
    for (size_t i = 0; i < b->sent_count; i++) {
        b->offers[i].path = canonical_path(b->lasting, b->sent[i].name ? b->sent[i].name : "");
        if (!b->offers[i].path || !index_sent(b, &b->by_path, b->offers[i].path, i) ||
            !index_sent(b, &b->by_digest, b->sent[i].sha256.hex, i)) {
            return false;
        }
    }
    return true;
}

static bool index_spare_base_names(binder *b, const job_document *document) {
    b->wanted_paths = arena_alloc(&b->memory, document->file_count, sizeof *b->wanted_paths);
    if (!b->wanted_paths) {
        return false;
    }
    for (size_t i = 0; i < document->file_count; i++) {
        b->wanted_paths[i] = canonical_path(&b->memory, document->files[i].name);
        if (!b->wanted_paths[i]) {
            return false;
        }
        uint32_t match = name_index_find(&b->by_path, b->wanted_paths[i]);
        if (match < SEVERAL) {
            b->offers[match].matched_by_path = true;
        }
    }
    for (size_t i = 0; i < b->sent_count; i++) {
        uint32_t first = name_index_find(&b->by_path, b->offers[i].path);
        bool spare = first >= SEVERAL || !b->offers[first].matched_by_path;
        const char *top_end = strchr(b->offers[i].path, '/');
        if (spare && (!index_sent(b, &b->by_base_name, base_name(b->offers[i].path), i) ||
                      (top_end && !index_sent(b, &b->by_base_name, top_end + 1, i)))) {
            return false;
        }
    }
    return true;
}

static bool report_missing(const binder *b, const char *name, const char *path, kiln_error *error) {
    near_miss miss = {.written = base_name(path)};
    for (size_t i = 0; i < b->sent_count; i++) {
        if (!b->offers[i].matched_by_path && !b->offers[i].borrower) {
            near_miss_offer(&miss, base_name(b->offers[i].path));
        }
    }
    bool is_close = miss.meant && miss.distance <= 1;
    return error_set(error, ERROR_INVALID,
                     "the file \"%.120s\" was not sent with the job%s%s%s; send it as in "
                     "`curl -F job=@scene.json -F 'file=@%s'`",
                     name, is_close ? " (\"" : "", is_close ? miss.meant : "", is_close ? "\" was)" : "",
                     path_for_command(path));
}

static bool report_ambiguous(const char *name, const char *reason, const char *path, kiln_error *error) {
    return error_set(error, ERROR_INVALID,
                     "the file \"%.100s\" is ambiguous: %s; send each under its relative path, as in "
                     "`curl -F 'file=@%s;filename=%s'`",
                     name, reason, path_for_command(path), path_for_command(path));
}

static bool bind_to(binder *b, document_file *file, uint32_t match) {
    file->sha256 = b->sent[match].sha256;
    file->path = b->offers[match].path;
    b->offers[match].is_model |= file->is_model;
    return true;
}

static bool bind_by_name(binder *b, document_file *file, const char *path, kiln_error *error) {
    uint32_t match = name_index_find(&b->by_path, path);
    bool by_base_name = match == NAME_ABSENT;
    if (by_base_name) {
        match = name_index_find(&b->by_base_name, path);
    }
    if (match == NAME_ABSENT) {
        match = name_index_find(&b->by_base_name, base_name(path));
    }
    if (match == NAME_ABSENT) {
        return report_missing(b, file->name, path, error);
    }
    if (match == SEVERAL) {
        return report_ambiguous(file->name, "different files were sent with that base name", path, error);
    }
    offer *found = &b->offers[match];
    if (by_base_name) {
        if (found->borrower && strcmp(found->borrower, path) != 0) {
            return report_ambiguous(file->name, "the document has that base name in another folder too", path, error);
        }
        found->borrower = path;
    }
    return bind_to(b, file, match);
}

static bool bind_by_digest(binder *b, document_file *file, const char *hex, kiln_error *error) {
    digest wanted = {{0}};
    if (!digest_parse_any_case(hex, &wanted) || name_index_find(&b->by_digest, wanted.hex) == NAME_ABSENT) {
        return error_set(error, ERROR_INVALID,
                         "no file with the digest \"%s\" was sent with the job or is among your assets; PUT it to "
                         "/v1/assets, or send it as in "
                         "`curl -F job=@scene.json -F file=@model.ply`",
                         file->name);
    }
    return bind_to(b, file, name_index_find(&b->by_digest, wanted.hex));
}

void document_bind_embedded(document_file *file) {
    file->sha256 = digest_of(file->embedded);
    file->path = "";
}

static bool bind_file(binder *b, document_file *file, const char *path, kiln_error *error) {
    if (file->embedded.data) {
        document_bind_embedded(file);
        return true;
    }
    return strncmp(file->name, "sha256:", 7) == 0 ? bind_by_digest(b, file, file->name + 7, error)
                                                  : bind_by_name(b, file, path, error);
}

static bool bind_all(binder *b, job_document *document, error_list *errors) {
    size_t failures = 0;
    for (size_t i = 0; i < document->file_count && failures < ERROR_LIST_CAPACITY; i++) {
        kiln_error error;
        if (!bind_file(b, &document->files[i], b->wanted_paths[i], &error)) {
            error_locate(&error, "%s", document->files[i].pointer);
            if (document->files[i].line) {
                error_prefix(&error, "line %llu of %.100s", (unsigned long long)document->files[i].line,
                             document->files[document->frames.file].name);
            }
            *error_list_add(errors) = error;
            failures++;
        }
    }
    return failures == 0;
}

static int compare_sent(const void *a, const void *b) {
    const sent_file *first = a;
    const sent_file *second = b;
    int order = strcmp(first->name, second->name);
    return order ? order : strcmp(first->sha256.hex, second->sha256.hex);
}

/* No model names another, so a job of models alone has no companions, and its digest does not depend on names. */
static bool keep_companions(const binder *b, job_document *document, error_list *errors) {
    bool has_model = false;
    for (size_t i = 0; i < document->file_count; i++) {
        has_model |= document->files[i].is_model;
    }
    document->companion_count = 0;
    if (!has_model) {
        return true;
    }
    document->companions = arena_alloc(b->lasting, b->sent_count, sizeof *document->companions);
    if (!document->companions) {
        return error_no_memory(error_list_add(errors));
    }
    for (size_t i = 0; i < b->sent_count; i++) {
        bool is_frames =
            document->frames.kind == FRAMES_FILE && b->offers[i].path == document->files[document->frames.file].path;
        if (!b->offers[i].is_model && !is_frames) {
            document->companions[document->companion_count++] = (sent_file){b->offers[i].path, b->sent[i].sha256};
        }
    }
    qsort(document->companions, document->companion_count, sizeof *document->companions, compare_sent);
    return true;
}

bool document_bind_files(job_document *document, const sent_file *sent, size_t sent_count, error_list *errors) {
    binder b = {.sent = sent, .sent_count = sent_count, .lasting = &document->memory};
    bool bound = index_paths(&b) && index_spare_base_names(&b, document)
                     ? bind_all(&b, document, errors) && keep_companions(&b, document, errors)
                     : error_no_memory(error_list_add(errors));
    name_index_free(&b.by_path);
    name_index_free(&b.by_base_name);
    name_index_free(&b.by_digest);
    arena_free(&b.memory);
    return bound;
}
