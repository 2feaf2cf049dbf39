#include "core/json/json.h"

#include "core/base/limits.h"
#include "core/json/syntax.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cJSON *parse(byte_span text, bool is_line, size_t *value_count, kiln_error *error) {
    if (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0) {
        text = (byte_span){text.data + 3, text.size - 3};
    }
    if (!json_check_syntax(text, is_line, value_count, error)) {
        return NULL;
    }
    /* Checked text can fail only for memory, so the error pointer that cJSON shares between threads is never read. */
    cJSON *root = cJSON_ParseWithLength((const char *)text.data, text.size);
    if (!root) {
        error_no_memory(error);
    }
    return root;
}

cJSON *json_parse(byte_span text, size_t *value_count, kiln_error *error) {
    return parse(text, false, value_count, error);
}

cJSON *json_parse_line(byte_span text, kiln_error *error) {
    return parse(text, true, &(size_t){0}, error);
}

/* A string is one token, and so is every other byte. */
static size_t token_size(const uint8_t *token) {
    if (*token != '"') {
        return 1;
    }
    for (const uint8_t *quote = token;;) {
        quote = rawmemchr(quote + 1, '"');
        size_t backslashes = 0;
        while (*(quote - 1 - backslashes) == '\\') {
            backslashes++;
        }
        if (backslashes % 2 == 0) {
            return (size_t)(quote - token) + 1;
        }
    }
}

static bool token_is(const uint8_t *token, const char *text) {
    cJSON *string = cJSON_ParseWithLength((const char *)token, token_size(token));
    bool is_same = cJSON_IsString(string) && strcmp(string->valuestring, text) == 0;
    cJSON_Delete(string);
    return is_same;
}

bool json_keep_item(byte_span text, const char *key, size_t index, arena *memory, byte_span *out) {
    const uint8_t *at = text.data, *end = text.data + text.size, *string = NULL;
    for (int depth = 0; at < end && !(depth == 1 && *at == '[' && string && token_is(string, key));
         at += token_size(at)) {
        string = *at == '"' ? at : string;
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    }
    const uint8_t *opening = at, *item = NULL;
    for (size_t count = 0; at < end && *at != ']'; at += token_size(at)) {
        item = *at == '"' && count++ == index ? at : item;
    }
    if (!item) {
        return false;
    }
    size_t before = (size_t)(opening - text.data) + 1, size = token_size(item), after = (size_t)(end - at);
    uint8_t *copy = arena_alloc(memory, before + size + after, 1);
    if (copy) {
        memcpy(mempcpy(mempcpy(copy, text.data, before), item, size), at, after);
        *out = (byte_span){copy, before + size + after};
    }
    return copy != NULL;
}

size_t json_copy_member(byte_span text, const cJSON *root, const cJSON *member, char *out, size_t size) {
    size_t colons_left = 1;
    for (const cJSON *earlier = root->child; earlier != member; earlier = earlier->next) {
        colons_left++;
    }
    size_t length = 0;
    int depth = 0;
    for (const uint8_t *at = text.data; colons_left > 0 || depth > 1 || (*at != ',' && *at != '}');) {
        size_t token = token_size(at);
        if (colons_left == 0 && !isspace(*at)) {
            if (length + token < size) {
                memcpy(out + length, at, token);
                out[length + token] = '\0';
            }
            length += token;
        }
        colons_left -= depth == 1 && *at == ':';
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at += token;
    }
    return length;
}

json_number json_format_number(double value) {
    json_number number;
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtod(number.text, NULL) == value) {
            break;
        }
    }
    return number;
}

char *json_print(cJSON *root) {
    cJSON *resume[LIMIT_DOCUMENT_DEPTH];
    size_t depth = 0;
    for (cJSON *item = root; item || depth > 0;) {
        if (!item) {
            item = resume[--depth];
        } else if (item->child && depth == LIMIT_DOCUMENT_DEPTH) {
            return NULL;
        } else if (item->child) {
            resume[depth++] = item->next;
            item = item->child;
        } else {
            if (cJSON_IsNumber(item)) {
                item->type = cJSON_Raw | (item->type & cJSON_StringIsConst);
                item->valuestring = strdup(json_format_number(item->valuedouble).text);
            }
            item = item->next;
        }
    }
    /* This also fails on a raw item that got no text. */
    return cJSON_PrintUnformatted(root);
}
