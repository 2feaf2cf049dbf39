#include "daemon/queue/bare_job.h"

#include "core/json/json.h"
#include "core/scene/names.h"
#include "core/scene/paths.h"

#include <fnmatch.h>
#include <stdlib.h>

#define MODEL_NAMES "*.@(glb|gltf|obj|ply|stl)"

static bool is_named(const sent_file *file, const char *pattern) {
    return fnmatch(pattern, file->name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

typedef struct {
    const sent_file *first;
    size_t count;
    name_list names;
} candidates;

static void candidates_add(candidates *found, const sent_file *file) {
    found->first = found->count++ ? found->first : file;
    name_list_add(&found->names, file->name);
}

static candidates find_named(const sent_file *files, size_t count, const char *pattern) {
    candidates found = {0};
    for (size_t i = 0; i < count; i++) {
        if (is_named(&files[i], pattern)) {
            candidates_add(&found, &files[i]);
        }
    }
    return found;
}

static bool map_file(const submission *self, const sent_file *file, byte_span *out, kiln_error *error) {
    return file_map(path_of_file(self->daemon->root.text, &file->sha256).text, out, error);
}

/* Models come with other JSON, such as a shop's description. It is not parsed, so that a broken job is still found. */
static bool find_documents(const submission *self, const sent_file *files, size_t count, candidates *found,
                           kiln_error *error) {
    static const char MARK[] = "\"objects\"";
    for (size_t i = 0; i < count; i++) {
        byte_span text = {0};
        if (is_named(&files[i], "*.json") && !map_file(self, &files[i], &text, error)) {
            return false;
        }
        if (text.size && memmem(text.data, text.size, MARK, strlen(MARK))) {
            candidates_add(found, &files[i]);
        }
        file_unmap(&text);
    }
    return true;
}

static const char *relative_path(arena *memory, const char *path, const char *document_path) {
    size_t shared = 0;
    for (size_t i = 0; path[i] && path[i] == document_path[i]; i++) {
        shared = path[i] == '/' ? i + 1 : shared;
    }
    size_t depth = 0;
    for (const char *c = document_path + shared; *c; c++) {
        depth += *c == '/';
    }
    char *result = arena_alloc(memory, 3 * depth + strlen(path + shared) + 1, 1);
    for (size_t i = 0; result && i <= depth; i++) {
        stpcpy(result + 3 * i, i < depth ? "../" : path + shared);
    }
    return result;
}

static bool take_document(submission *self, sent_file document, sent_file *files, size_t count, kiln_error *error) {
    if (!map_file(self, &document, &self->mapped_text, error)) {
        return false;
    }
    self->text = self->mapped_text;
    if (self->text.size > caller_document_bytes(self->who)) {
        return error_set(error, ERROR_TOO_LARGE, "the job document \"%.200s\" is larger than %zu MiB", document.name,
                         caller_document_bytes(self->who) >> 20);
    }
    for (size_t i = 0; i < count; i++) {
        files[i].name = relative_path(&self->memory, files[i].name, document.name);
        if (!files[i].name) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool write_document(submission *self, const sent_file *model, kiln_error *error) {
    cJSON *root = cJSON_CreateObject();
    cJSON *object = cJSON_CreateObject();
    if (!cJSON_AddItemToArray(cJSON_AddArrayToObject(root, "objects"), object)) {
        cJSON_Delete(object);
        object = NULL;
    }
    bool ok = object && cJSON_AddStringToObject(root, "name", base_name(model->name)) &&
              cJSON_AddStringToObject(object, "type", "mesh") && cJSON_AddStringToObject(object, "file", model->name);
    char *text = ok ? json_print(root) : NULL;
    const char *kept = text ? arena_strdup(&self->memory, text) : NULL;
    free(text);
    cJSON_Delete(root);
    if (!kept) {
        return error_no_memory(error);
    }
    self->text = (byte_span){(const uint8_t *)kept, strlen(kept)};
    return true;
}

bool bare_job_find(submission *self, sent_file *files, size_t count, kiln_error *error) {
    for (size_t i = 0; i < count; i++) {
        files[i].name = canonical_path(&self->memory, files[i].name);
        if (!files[i].name) {
            return error_no_memory(error);
        }
    }
    candidates documents = {0};
    if (!find_documents(self, files, count, &documents, error)) {
        return false;
    }
    if (documents.count) {
        return documents.count == 1 ? take_document(self, *documents.first, files, count, error)
                                    : error_set(error, ERROR_INVALID,
                                                "%zu of the files are job documents (%s); send the one that you mean "
                                                "as `-F job=@scene.json`, beside the rest",
                                                documents.count, documents.names.text);
    }
    candidates models = find_named(files, count, MODEL_NAMES);
    if (!models.count) {
        /* A lone file is told by its contents, and the importer says what it is if it is no model. */
        models = find_named(files, count, count == 1 ? "*" : "*.npy");
    }
    if (models.count > 1) {
        return error_set(error, ERROR_INVALID,
                         "%zu of the files are models (%s); send only one, or add a document that names it, as in "
                         "`-F 'job={\"objects\": [{\"type\": \"mesh\", \"file\": \"%s\"}]}'`",
                         models.count, models.names.text, path_for_command(models.first->name));
    }
    return models.count ? write_document(self, models.first, error)
                        : error_set(error, ERROR_INVALID,
                                    "there is no job document or model among the files (%s); send a document as `-F "
                                    "job=@scene.json`, or a glTF, GLB, OBJ, PLY, STL or NPY file",
                                    count ? find_named(files, count, "*").names.text : "there are none");
}
