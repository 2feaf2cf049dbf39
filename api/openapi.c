/* The API's description. openapi.json has the prose and the answers. The rest is added here from the tables that
 * requests are read by: parameters, bodies, who may ask, and the errors that follow from those. */
#include "api/forms.h"
#include "api/parameters.h"
#include "api/reply.h"
#include "api/routes.h"
#include "core/json/build.h"
#include "core/scene/read/parts.h"
#include "core/scene/read/schema.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

__asm__(".pushsection .rodata\n"
        "openapi_outline: .incbin \"" OPENAPI_OUTLINE_PATH "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char openapi_outline[] __attribute__((visibility("hidden")));

static bool has_parameter(const cJSON *list, const char *key) {
    const cJSON *each = NULL;
    cJSON_ArrayForEach(each, list) {
        const char *name = cJSON_GetStringValue(json_member(each, "name"));
        if (name && strcmp(name, key) == 0) {
            return true;
        }
    }
    return false;
}

/* Returns its schema, which is still empty. */
static cJSON *add_parameter(cJSON *operation, const char *name, const char *description) {
    cJSON *entry = json_add(json_ensure(operation, "parameters", cJSON_CreateArray), NULL, cJSON_CreateObject());
    cJSON_AddStringToObject(entry, "name", name);
    cJSON_AddStringToObject(entry, "in", "query");
    cJSON_AddStringToObject(entry, "description", description);
    return cJSON_AddObjectToObject(entry, "schema");
}

/* It has no default, since a client that sent one would override the document. */
static void add_override(const schema_library *library, const field *key, cJSON *operation) {
    bool is_plain =
        key->read == read_whole || key->read == read_number || key->read == read_boolean || key->read == read_choice;
    char description[512];
    (void)snprintf(description, sizeof description, "Overrides the document's `render.%s`%s. %s", key->key,
                   is_plain ? "" : ", as JSON or as a string without quotes", key->help ? key->help : "");
    cJSON *schema = add_parameter(operation, key->key, description);
    if (is_plain) {
        field value = *key;
        value.help = NULL;
        value.fallback = NULL;
        schema_of_field(library, &value, schema);
    } else {
        cJSON_AddStringToObject(schema, "type", "string");
    }
}

static void add_overrides(const schema_library *library, cJSON *operation) {
    for (const form *job = JOB_FAMILY.forms; job->noun; job++) {
        const field *render = job->fields;
        while (strcmp(render->key, "render") != 0) {
            render++;
        }
        for (const field *key = render->family->forms->fields; key->key; key++) {
            if (!has_parameter(json_member(operation, "parameters"), key->key)) {
                add_override(library, key, operation);
            }
        }
    }
}

static void add_parameters(const schema_library *library, unsigned accepted, cJSON *operation) {
    for (const parameter *entry = parameters; entry->flag; entry++) {
        if (accepted & entry->flag) {
            field value = entry->about;
            value.help = NULL;
            schema_of_field(library, &value, add_parameter(operation, value.key, entry->about.help));
        }
    }
    if (accepted & PARAMETER_RENDER_KEYS) {
        add_overrides(library, operation);
    }
}

static void add_reference(cJSON *parent, const char *key, const char *section, const char *name) {
    char reference[96];
    (void)snprintf(reference, sizeof reference, "#/components/%s/%s", section, name);
    if (!json_member(parent, key)) {
        cJSON_AddStringToObject(cJSON_AddObjectToObject(parent, key), "$ref", reference);
    }
}

static void add_errors(const route *entry, cJSON *responses) {
    bool has_body = entry->body != BODY_IGNORED;
    const struct {
        const char *status, *name;
        bool is_possible;
    } errors[] = {
        {"400", "BadRequest", true},
        {"401", "Unauthorized", !entry->is_public},
        {"403", "Forbidden", true},
        {"404", "NotFound", strchr(entry->path, '{') || entry->body == BODY_JOB},
        {"413", "TooLarge", has_body},
        {"422", "Unprocessable", has_body && entry->body != BODY_DRAKE},
        {"429", "TooMany", !entry->is_public},
        {"500", "Fault", true},
        {"503", "Unavailable", true},
        {"507", "NoSpace", strcmp(entry->method, "GET") != 0},
    };
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        if (errors[i].is_possible) {
            add_reference(responses, errors[i].status, "responses", errors[i].name);
        }
    }
}

static void add_security(const route *entry, cJSON *operation) {
    cJSON *ways = cJSON_AddArrayToObject(operation, "security");
    if (!entry->is_public && !path_has_token(entry->path)) {
        cJSON_AddArrayToObject(json_add(ways, NULL, cJSON_CreateObject()), "token");
    }
    if (entry->parameters & PARAMETER_SIGNATURE) {
        cJSON_AddArrayToObject(json_add(ways, NULL, cJSON_CreateObject()), "link");
    }
}

static void add_route(const schema_library *library, const route *entry, cJSON *paths) {
    char method[16] = "";
    for (size_t i = 0; entry->method[i]; i++) {
        method[i] = (char)tolower(entry->method[i]);
    }
    cJSON *operation = json_ensure(json_ensure(paths, entry->path, cJSON_CreateObject), method, cJSON_CreateObject);
    add_parameters(library, entry->parameters & ~PARAMETER_SIGNATURE, operation);
    add_security(entry, operation);
    const char *body =
        (const char * [BODY_DRAKE + 1]){[BODY_JOB] = "Job", [BODY_FILE] = "File", [BODY_FILES] = "Files"}[entry->body];
    if (body) {
        add_reference(operation, "requestBody", "requestBodies", body);
    }
    add_errors(entry, json_ensure(operation, "responses", cJSON_CreateObject));
}

static void add_names(cJSON *schemas, const char *name, const char *const *choices) {
    schema_of_field(NULL, &(field){.shape = A_CHOICE, .choices = choices}, cJSON_AddObjectToObject(schemas, name));
}

/* cJSON's own printing can round a bound. */
static void reply_exactly(exchange *call, cJSON *root) {
    reply_json_text(call, MHD_HTTP_OK, json_print(root));
    cJSON_Delete(root);
}

void handle_openapi(exchange *call) {
    static const family *const bodies[] = {&JOB_FAMILY, &TOKEN_FAMILY, &PATCH_FAMILY, &DRAIN_FAMILY, &DRAKE_FAMILY};
    cJSON *root = cJSON_Parse(openapi_outline);
    cJSON_AddStringToObject(json_member(root, "info"), "version", RAYKILN_VERSION);
    cJSON *server = json_add(cJSON_AddArrayToObject(root, "servers"), NULL, cJSON_CreateObject());
    cJSON_AddStringToObject(server, "url", *call->link_base ? call->link_base : "/");
    const schema_library library = {json_member(json_member(root, "components"), "schemas"), "#/components/schemas/"};
    add_names(library.definitions, "JobState", JOB_STATE_NAMES);
    add_names(library.definitions, "Scope", SCOPE_NAMES);
    add_names(library.definitions, "Pass", PASS_NAMES);
    add_names(library.definitions, "Priority", JOB_PRIORITY_NAMES);
    for (size_t i = 0; i < sizeof bodies / sizeof(const family *); i++) {
        schema_of_field(&library, &(field){.shape = AN_OBJECT, .family = bodies[i]}, NULL);
    }
    /* Drake's form has more fields than are read. */
    cJSON_DeleteItemFromObjectCaseSensitive(json_member(library.definitions, "DrakeRequest"), "additionalProperties");
    for (const route *entry = routes; entry < routes + ROUTE_COUNT; entry++) {
        add_route(&library, entry, json_member(root, "paths"));
    }
    reply_exactly(call, root);
}

void handle_schema(exchange *call) {
    reply_exactly(call, schema_of_job());
}
