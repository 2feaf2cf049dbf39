/* Drake's render-server protocol. */
#include "api/forms.h"
#include "api/handlers.h"
#include "api/links.h"
#include "api/reply.h"
#include "core/json/build.h"
#include "core/scene/read/values.h"
#include "daemon/service/drake.h"

/* A simulation asks for many images a second, and never for one twice. */
#define DEFAULT_LIFETIME (30 * USEC_PER_SECOND)

static const char *const IMAGE_TYPES[] = {
    [DRAKE_COLOR] = "color", [DRAKE_DEPTH] = "depth", [DRAKE_LABEL] = "label", NULL};

#define OPTIONAL(member, reader) .key = #member, .read = (reader), .offset = offsetof(drake_request, member)
#define REQUIRED(member, reader) OPTIONAL(member, reader), .required = true
static const field DRAKE_FIELDS[] = {
    {REQUIRED(image_type, read_choice), .choices = IMAGE_TYPES, .help = "Which image is wanted."},
    {REQUIRED(width, read_whole), .range = {1, LIMIT_IMAGE_SIDE}, .help = "In pixels."},
    {REQUIRED(height, read_whole), .range = {1, LIMIT_IMAGE_SIDE}, .help = "In pixels."},
    {REQUIRED(near, read_number), .range = {0, LIMIT_COORDINATE}, .help = "What is nearer is cut away, in metres."},
    {REQUIRED(far, read_number), .range = RANGE_POSITIVE, .help = "What is further is cut away, in metres."},
    {REQUIRED(focal_x, read_number), .range = RANGE_POSITIVE, .help = "The focal length across, in pixels."},
    {REQUIRED(focal_y, read_number), .range = RANGE_POSITIVE, .help = "The focal length down, in pixels."},
    {REQUIRED(center_x, read_number), .range = RANGE_COORDINATE, .help = "The axis, in pixels from the left edge."},
    {REQUIRED(center_y, read_number), .range = RANGE_COORDINATE, .help = "The axis, in pixels from the top edge."},
    {OPTIONAL(min_depth, read_number), .range = {0, LIMIT_COORDINATE}, .help = "For depth: the least that is sensed."},
    {OPTIONAL(max_depth, read_number), .range = RANGE_POSITIVE, .help = "For depth: the most that is sensed."},
    {0},
};

static bool finish_request(reader *r, cJSON *json, void *out) {
    const drake_request *request = out;
    if (request->image_type == DRAKE_DEPTH &&
        !(json_member(json, "min_depth") && request->min_depth < request->max_depth)) {
        return reader_fail(r, "a depth image needs a \"min_depth\" and a greater \"max_depth\"");
    }
    return request->near < request->far || reader_fail_at(r, "far", "expected more than \"near\"");
}

const family DRAKE_FAMILY = {
    .noun = "a Drake request",
    .forms = (const form[]){{"a Drake request", .fields = DRAKE_FIELDS, .finish = finish_request}, {0}},
};

/* The others are redundant, and real clients' values for them can disagree with these. */
static cJSON *known_fields(const request_body *body) {
    cJSON *root = cJSON_CreateObject();
    for (const field *f = DRAKE_FIELDS; f->key; f++) {
        const char *text = body_field(body, f->key);
        if (text) {
            cJSON *value = cJSON_ParseWithOpts(text, NULL, true);
            json_add(root, f->key, value ? value : cJSON_CreateString(text));
        }
    }
    return root;
}

/* The protocol has one status for all that is wrong with a request, and Drake shows only a short body. */
static bool refuse(exchange *call, kiln_error error) {
    error.code = error.code == ERROR_INVALID || error.code == ERROR_NOT_FOUND ? ERROR_SYNTAX : error.code;
    return reply_error(call, &error);
}

static bool read_request(exchange *call, drake_request *out) {
    static const char *const fixed[] = {"width", "height", "passes", "formats"};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) {
        if (MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, fixed[i])) {
            return reply_problem(call, MHD_HTTP_BAD_REQUEST, "the query cannot set \"%s\": Drake's form does",
                                 fixed[i]);
        }
    }
    error_list errors = {0};
    cJSON *root = known_fields(&call->body);
    if (!root) {
        return reply_no_memory(call);
    }
    bool valid = read_family(&(reader){.errors = &errors}, &DRAKE_FAMILY, root, out);
    cJSON_Delete(root);
    if (!valid && errors.items->pointer[0]) {
        kiln_error first = errors.items[0];
        error_prefix(errors.items, "field \"%s\"", first.pointer + 1);
    }
    return valid || refuse(call, errors.items[0]);
}

static void send_image(exchange *call, const drake_job *job) {
    if (job->request.image_type == DRAKE_COLOR) {
        send_result(call, job->receipt.id.text, RESULT_PNG);
        return;
    }
    size_t size = 0;
    kiln_error error;
    char *bytes = service_drake_answer(call->jobs, &call->who, job, &size, &error);
    if (bytes) {
        reply_text(call, MHD_HTTP_OK, bytes, size, drake_needs_tiff(&job->request) ? "image/tiff" : "image/png");
    } else {
        refuse(call, error);
    }
}

void handle_drake(exchange *call) {
    drake_job job = {0};
    if (!read_request(call, &job.request)) {
        return;
    }
    const request_query *query = &call->query;
    const job_request how = {.files = call->body.files,
                             .overrides = query->overrides,
                             .override_count = job.request.image_type == DRAKE_COLOR ? query->override_count : 0,
                             .priority = query->priority,
                             .devices = query->devices,
                             .channel = query->channel,
                             .expires_in = query->expires_in ? query->expires_in : DEFAULT_LIFETIME,
                             .caller_waits = true};
    kiln_error error;
    job_snapshot ended;
    if (!service_drake_submit(call->jobs, &call->who, &how, &job, &error)) {
        refuse(call, error);
        return;
    }
    if (await_rendered(call, &how, job.receipt.id.text, &ended)) {
        if (ended.state != JOB_DONE) {
            refuse(call, *ended.error);
        } else {
            send_image(call, &job);
        }
    }
    link_add_location(call, "jobs", job.receipt.id.text);
}
