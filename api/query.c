#include "api/query.h"

#include "api/links.h"
#include "api/parameters.h"
#include "core/base/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const FORMATS[] = {[RESULT_PNG] = "png", [RESULT_NPY] = "npy", NULL};

static bool store_format(parameter_value value, request_query *query) {
    query->format = value.choice;
    return true;
}

static bool store_wait(parameter_value value, request_query *query) {
    query->wait = (usec)(value.number * USEC_PER_SECOND);
    return true;
}

static bool store_expiry(parameter_value value, request_query *query) {
    query->expires_in = (usec)(value.number * USEC_PER_SECOND);
    return true;
}

static bool store_priority(parameter_value value, request_query *query) {
    query->priority = value.choice;
    return true;
}

static bool store_devices(parameter_value value, request_query *query) {
    query->devices = value.text;
    return true;
}

static bool store_channel(parameter_value value, request_query *query) {
    query->channel = value.text;
    return true;
}

static bool store_owner(parameter_value value, request_query *query) {
    query->listing.owner = value.text;
    return true;
}

static bool store_width(parameter_value value, request_query *query) {
    query->width = (uint32_t)value.number;
    return true;
}

static bool store_after_asset(parameter_value value, request_query *query) {
    return digest_parse(value.text, &query->after_asset);
}

static bool store_state(parameter_value value, request_query *query) {
    query->listing.has_state = true;
    query->listing.state = value.choice;
    return true;
}

static bool store_limit(parameter_value value, request_query *query) {
    query->listing.limit = (size_t)value.number;
    return true;
}

static bool store_after(parameter_value value, request_query *query) {
    query->listing.after = (int64_t)value.number;
    return true;
}

#define CURSOR "the \"next\" of the page before"
#define CURSOR_HELP "The `next` of the page before."

const parameter parameters[] = {
    {PARAMETER_FORMAT, store_format,
     .about = {"format", .shape = A_CHOICE, .choices = FORMATS, .fallback = JSON_STRING("png"),
               .help = "The picture's file format."}},
    {PARAMETER_WAIT, store_wait,
     .about = {"wait", .shape = A_NUMBER, .range = {0, 86400},
               .help = "Holds the answer until the job has ended, for at most this many seconds."},
     .expected = "seconds from 0 to 86400"},
    {PARAMETER_RUN, store_priority,
     .about = {"priority", .shape = A_CHOICE, .choices = JOB_PRIORITY_NAMES, .fallback = JSON_STRING("normal"),
               .help = "Which jobs it goes before."}},
    {PARAMETER_RUN,
     store_devices,
     {"devices", .shape = TEXT_OF(1, 0), .help = "The only devices to use, with commas between them."},
     "names with commas between them, such as cuda:0,cuda:1"},
    {PARAMETER_RUN,
     store_channel,
     {"channel", .shape = TEXT_OF(1, LIMIT_LABEL_BYTES),
      .help = "The job cancels this token's last one with the same name, and is transient."},
     "a name of 1 to 255 bytes"},
    {PARAMETER_RUN, store_expiry,
     .about = {"expires_in", .shape = A_NUMBER, .range = {1, (double)LIMIT_LIFETIME / USEC_PER_SECOND},
               .help = "Seconds from the job's end until it is removed."},
     .expected = "seconds, from 1 to a hundred years"},
    {PARAMETER_JOB_FILTER, store_state,
     .about = {"state", .shape = A_CHOICE, .choices = JOB_STATE_NAMES, .help = "Only jobs in this state."}},
    {PARAMETER_JOB_FILTER,
     store_owner,
     {"owner", .shape = TEXT_OF(1, 0), .help = "Only this user's jobs."},
     "a user's name"},
    {PARAMETER_LIMIT, store_limit,
     .about = {"limit", .shape = A_WHOLE, .range = {1, 1000}, .fallback = JSON_NUMBER(100),
               .help = "The most items on a page."}},
    {PARAMETER_JOB_FILTER,
     store_after,
     {"after", .shape = A_WHOLE, .range = {1, 0x1p53 - 1}, .help = CURSOR_HELP},
     CURSOR},
    {PARAMETER_AFTER_ASSET,
     store_after_asset,
     {"after", .shape = TEXT_LIKE("^[0-9a-fA-F]{64}$"), .help = CURSOR_HELP},
     CURSOR},
    {PARAMETER_PREVIEW, store_width,
     .about = {"width", .shape = A_WHOLE, .range = {1, LIMIT_IMAGE_SIDE},
               .help = "The most pixels across; by default 640."}},
    {PARAMETER_PREVIEW,
     .about = {"v", .shape = TEXT_OF(0, 0), .help = "Ignored. It makes each preview's URL a new one to a browser."}},
    {PARAMETER_SIGNATURE, .about = {SIGNATURE_PARAMETER, .shape = TEXT_OF(0, 0),
                                    .help = "From one of the job's `links`, in place of a token."}},
    {0},
};

static bool read_value(const field *about, parameter_value *value) {
    const char *text = value->text;
    if (about->shape->kind == SHAPE_TEXT) {
        return *text && (!about->shape->most || strlen(text) <= about->shape->most);
    }
    if (about->shape->kind == SHAPE_CHOICE) {
        while (about->choices[value->choice] && strcmp(about->choices[value->choice], text) != 0) {
            value->choice++;
        }
        return about->choices[value->choice];
    }
    char *end = NULL;
    value->number = strtod(text, &end);
    const char *characters = about->shape->kind == SHAPE_WHOLE ? "0123456789" : "0123456789.eE+-";
    return end != text && !*end && !text[strspn(text, characters)] && value->number >= about->range.min &&
           value->number <= about->range.max;
}

static bool refuse_value(const parameter *entry, const char *text, kiln_error *error) {
    const field *about = &entry->about;
    name_list others = {0};
    const char *const *last = about->choices;
    for (; last && last[1]; last++) {
        name_list_add(&others, *last);
    }
    if (last) {
        error_set(error, ERROR_SYNTAX, "expected %s or %s, got \"%.64s\"", others.text, *last, text);
    } else if (entry->expected) {
        error_set(error, ERROR_SYNTAX, "expected %s, got \"%.64s\"", entry->expected, text);
    } else {
        error_set(error, ERROR_SYNTAX, "expected a %snumber from %.12g to %.12g, got \"%.64s\"",
                  about->shape->kind == SHAPE_WHOLE ? "whole " : "", about->range.min, about->range.max, text);
    }
    return error_prefix(error, "query parameter \"%s\"", about->key);
}

typedef struct {
    unsigned accepted;
    const char *names[LIMIT_QUERY_PARAMETERS];
    size_t count;
    request_query query;
    kiln_error error;
} query_reader;

static bool refuse_unknown(query_reader *reading, const char *name) {
    char known[128] = "none";
    int length = 0;
    for (const parameter *entry = parameters; entry->flag; entry++) {
        if (reading->accepted & entry->flag) {
            length += snprintf(known + length, sizeof known - length, "%s%s", length ? ", " : "", entry->about.key);
        }
    }
    return error_set(&reading->error, ERROR_SYNTAX, "unknown query parameter \"%.64s\": this request takes %s", name,
                     known);
}

static bool read_parameter(query_reader *reading, const char *name, const char *value) {
    if (reading->count == LIMIT_QUERY_PARAMETERS) {
        return error_set(&reading->error, ERROR_SYNTAX, "more than %d query parameters", LIMIT_QUERY_PARAMETERS);
    }
    for (size_t i = 0; i < reading->count; i++) {
        if (strcmp(reading->names[i], name) == 0) {
            return error_set(&reading->error, ERROR_SYNTAX, "the query parameter \"%.64s\" is given twice", name);
        }
    }
    reading->names[reading->count++] = name;
    for (const parameter *entry = parameters; entry->flag; entry++) {
        if ((reading->accepted & entry->flag) && strcmp(entry->about.key, name) == 0) {
            parameter_value read = {.text = value};
            return !entry->store || (read_value(&entry->about, &read) && entry->store(read, &reading->query)) ||
                   refuse_value(entry, value, &reading->error);
        }
    }
    if (!(reading->accepted & PARAMETER_RENDER_KEYS)) {
        return refuse_unknown(reading, name);
    }
    reading->query.overrides[reading->query.override_count++] = (render_override){name, value};
    return true;
}

static enum MHD_Result on_parameter(void *context, enum MHD_ValueKind kind, const char *name, size_t name_size,
                                    const char *value, size_t value_size) {
    (void)kind;
    query_reader *reading = context;
    if (name_size == 0 && !value) { /* A stray "&". */
        return MHD_YES;
    }
    value = value ? value : "";
    if (strlen(name) != name_size || strlen(value) != value_size) {
        error_set(&reading->error, ERROR_SYNTAX, "the query contains %%00");
        return MHD_NO;
    }
    return read_parameter(reading, name, value) ? MHD_YES : MHD_NO;
}

bool query_read(struct MHD_Connection *connection, unsigned accepted, request_query *out, kiln_error *error) {
    query_reader reading = {.accepted = accepted,
                            .query = {.format = RESULT_PNG, .priority = PRIORITY_NORMAL, .listing.limit = 100}};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, on_parameter, &reading);
    if (reading.error.code != ERROR_NONE) {
        *error = reading.error;
        return false;
    }
    *out = reading.query;
    return true;
}
