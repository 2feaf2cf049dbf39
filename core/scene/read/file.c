/* The names of files in a document. None of them is ever opened as a path. */
#include "core/base/base64.h"
#include "core/scene/read/values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static bool decode_data_uri(reader *r, cJSON *json, document_file *file) {
    static const char MARK[] = ";base64";
    const char *uri = json->valuestring;
    const char *comma = strchr(uri, ',');
    if (!comma || (size_t)(comma - uri) < strlen(MARK) || strncasecmp(comma - strlen(MARK), MARK, strlen(MARK)) != 0) {
        return reader_expected(r, "a data: URI in base64, such as \"data:image/png;base64,iVBO...\"", json, NULL);
    }
    size_t length = strlen(comma + 1);
    uint8_t *bytes = reader_alloc(r, length, 1);
    if (!bytes) {
        return false;
    }
    size_t size = 0;
    if (base64_decode_all((byte_span){(const uint8_t *)comma + 1, length}, bytes, &size) != BASE64_WHOLE || !size) {
        return reader_fail(r, "the data: URI is empty, cut off or not base64; after the comma, expected only A-Z, "
                              "a-z, 0-9, + and /, padded with =");
    }
    char name[48];
    (void)snprintf(name, sizeof name, "%.40s...", uri);
    file->embedded = (byte_span){bytes, size};
    file->name = reader_strdup(r, name);
    return file->name != NULL;
}

static bool is_slash(char c) {
    return c == '/' || c == '\\';
}

/* Why no file of a job can have this name, or NULL. */
static const char *name_fault(const char *name) {
    if (strncmp(name, "sha256:", 7) == 0) {
        return strspn(name + 7, "0123456789abcdefABCDEF") == 64 && !name[71] ? NULL
                                                                             : "sha256: takes 64 hexadecimal digits";
    }
    if (strstr(name, "://") || strncasecmp(name, "file:", 5) == 0) {
        return "a job cannot fetch a URL, so download the file and send it";
    }
    bool has_drive = isalpha((unsigned char)name[0]) && name[1] == ':' && is_slash(name[2]);
    if (is_slash(name[0]) || has_drive || (name[0] == '~' && is_slash(name[1]))) {
        return "a job cannot read an absolute path, so send the file and give its name or relative path";
    }
    for (const char *c = name; *c; c++) {
        if (iscntrl((unsigned char)*c)) {
            return "it holds a control character, as when \\t or \\n starts a name, so write folders with /";
        }
    }
    return !name[0] || is_slash(name[strlen(name) - 1]) ? "it names no file" : NULL;
}

static bool read_new_file(reader *r, const field *f, cJSON *json, document_file *file) {
    char pointer[sizeof r->errors->overflow.pointer];
    reader_pointer(r, pointer, sizeof pointer);
    file->pointer = reader_strdup(r, pointer);
    if (!file->pointer) {
        return false;
    }
    if (strncasecmp(json->valuestring, "data:", 5) == 0) {
        return decode_data_uri(r, json, file);
    }
    const char *fault = name_fault(json->valuestring);
    return fault ? reader_expected(r, "the name of a file sent with the job", json, fault)
                 : read_name(r, f, json, &file->name);
}

bool read_file(reader *r, const field *f, cJSON *json, void *out) {
    if (!cJSON_IsString(json)) {
        return reader_expected(r, "the name of a file", json, NULL);
    }
    uint32_t known = r->outer ? name_index_find(&r->outer->file_names, json->valuestring) : NAME_ABSENT;
    uint32_t *index = known != NAME_ABSENT ? &known : name_index_slot(&r->file_names, json->valuestring);
    if (!index) {
        return reader_no_memory(r);
    }
    if (*index == NAME_ABSENT) {
        job_document *document = r->document;
        document_file file = {0};
        if (!read_new_file(r, f, json, &file)) {
            return false;
        }
        document_file *files = reader_grow(r, document->files, document->file_count, &r->file_capacity, sizeof file);
        if (!files) {
            return false;
        }
        document->files = files;
        *index = document->file_count++;
        files[*index] = file;
    }
    *(uint32_t *)out = *index;
    return true;
}

bool document_file_blame(const document_file *file, kiln_error *error) {
    error_prefix(error, "%s", file->name);
    return error_locate(error, "%s", file->pointer);
}
