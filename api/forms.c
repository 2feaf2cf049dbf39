#include "api/forms.h"

#include "api/reply.h"
#include "core/scene/read/values.h"

#include <string.h>

#define MOST_SECONDS ((double)LIMIT_LIFETIME / USEC_PER_SECOND)
/* clang-format off */
#define RANGE_SECONDS {.min = 1, .max = MOST_SECONDS}
/* clang-format on */

/* From CALLER_VISITOR on. */
const char *const SCOPE_NAMES[] = {"render", "user", "admin", NULL};

const char *form_scope_name(caller_kind kind) {
    return SCOPE_NAMES[kind - CALLER_VISITOR];
}

/* A usec, which stays 0 for null. */
static bool read_lifetime(reader *r, const field *f, cJSON *json, void *out) {
    double seconds = 0;
    bool valid = cJSON_IsNull(json) || read_number(r, f, json, &seconds);
    *(usec *)out = (usec)(seconds * USEC_PER_SECOND);
    return valid;
}

static bool read_scope(reader *r, const field *f, cJSON *json, void *out) {
    unsigned index = 0;
    bool valid = read_choice(r, f, json, &index);
    *(caller_kind *)out = CALLER_VISITOR + index;
    return valid;
}

static bool read_pixels(reader *r, const field *f, cJSON *json, void *out) {
    uint32_t count = 0;
    bool valid = read_whole(r, f, json, &count);
    *(uint64_t *)out = count;
    return valid;
}

static bool read_digest(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    static const char prefix[] = "sha256:";
    const char *text = cJSON_IsString(json) ? json->valuestring : "";
    return digest_parse(text + (strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0), out) ||
           reader_expected(r, "a SHA-256 of 64 hexadecimal digits", json, NULL);
}

static bool read_assets(reader *r, const field *f, cJSON *json, void *out) {
    visitor_limits *limits = out;
    limits->assets = read_list(r, f, json, read_digest, sizeof(digest), LIMIT_TOKEN_ASSETS, &limits->asset_count);
    return limits->assets != NULL;
}

static const field token_fields[] = {
    {"user", read_name, offsetof(token_request, user), .aliases = {"name", "owner"},
     .help = "Whose token it is; by default the caller's. A new name creates the user."},
    {"scope", read_scope, offsetof(token_request, kind), JSON_STRING("user"), .choices = SCOPE_NAMES, .shape = A_CHOICE,
     .help = "What the token may do."},
    {"expires_in", read_lifetime, offsetof(token_request, expires_in), .range = RANGE_SECONDS,
     .shape = EITHER(A_NUMBER, SHAPE(SHAPE_NULL)), .help = "Seconds until the token ends; by default, never."},
    {"assets", read_assets, .offset = offsetof(token_request, limits),
     .shape = LIST_OF(TEXT_LIKE("^(sha256:)?[0-9a-fA-F]{64}$"), 0, LIMIT_TOKEN_ASSETS),
     .help = "For `render`: the digests of the issuer's assets that its jobs may name."},
    {"max_pixels", read_pixels, offsetof(token_request, limits.max_pixels), .range = {1, LIMIT_IMAGE_PIXELS},
     .shape = A_WHOLE, .help = "For `render`: the most pixels in a picture."},
    {"max_seconds", read_number, offsetof(token_request, limits.max_seconds), .range = {0.001, MOST_SECONDS},
     .help = "For `render`: the most device time for a job."},
    {0},
};

static bool finish_patch(reader *r, cJSON *json, void *out) {
    job_patch *patch = out;
    patch->has_priority = json_member(json, "priority") != NULL;
    patch->has_expiry = json_member(json, "expires_in") != NULL;
    return json->child || reader_fail(r, "a change to a job needs one of these keys: priority, expires_in, samples");
}

static const field patch_fields[] = {
    {"priority", read_choice, offsetof(job_patch, priority), .choices = JOB_PRIORITY_NAMES,
     .help = "Which jobs it goes before."},
    {"expires_in", read_lifetime, offsetof(job_patch, expires_in), .range = RANGE_SECONDS,
     .shape = EITHER(A_NUMBER, SHAPE(SHAPE_NULL)),
     .help = "Seconds from its end, or from now if it has ended; null for the default."},
    {"samples", read_whole, offsetof(job_patch, samples), .range = {1, LIMIT_SAMPLES}, .aliases = {"spp"},
     .help = "A higher count for each pixel. A job that has ended renders on."},
    {0},
};

static const field drain_fields[] = {
    {"drain", read_boolean, .required = true, .help = "True takes the device out of use, and false brings it back."},
    {0}};

#define ONE_FORM(name, ...)                                                                                            \
    {                                                                                                                  \
        .noun = (name), .forms = (const form[]) {                                                                      \
            {(name), __VA_ARGS__}, {                                                                                   \
                0                                                                                                      \
            }                                                                                                          \
        }                                                                                                              \
    }
const family TOKEN_FAMILY = ONE_FORM("a token request", .fields = token_fields);
const family PATCH_FAMILY = ONE_FORM("a change to a job", .fields = patch_fields, .finish = finish_patch);
const family DRAIN_FAMILY = ONE_FORM("a change to a device", .fields = drain_fields);

static bool read_body(exchange *call, const family *kinds, void *out) {
    error_list errors = {0};
    job_document holder = {.memory = call->memory}; /* The reader allocates from a document. */
    reader r = {.document = &holder, .errors = &errors};
    kiln_error error;
    cJSON *root = json_parse((byte_span){call->body.document, call->body.document_size}, &r.value_count, &error);
    if (!root) {
        return reply_error(call, &error);
    }
    bool valid = read_family(&r, kinds, root, out);
    cJSON_Delete(root);
    call->memory = holder.memory;
    return valid || reply_job_errors(call, errors.items, errors.count);
}

bool form_read_token(exchange *call, token_request *out) {
    *out = (token_request){0};
    return read_body(call, &TOKEN_FAMILY, out);
}

bool form_read_patch(exchange *call, job_patch *out) {
    *out = (job_patch){0};
    return read_body(call, &PATCH_FAMILY, out);
}

bool form_read_drain(exchange *call, bool *out) {
    return read_body(call, &DRAIN_FAMILY, out);
}
