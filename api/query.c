#include "api/query.h"

#include "api/links.h"
#include "api/parameters.h"
#include "core/base/limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const IMAGE_FORMATS[] = {"png", "npy", "exr", NULL};
static const char *const RENDER_FORMATS[] = {"png", "npy", "exr", "zip", "tar", "json", NULL};

static bool store_format(parameter_value value, request_query *query) {
    static const image_format images[] = {FORMAT_PNG, FORMAT_NPY, FORMAT_EXR};
    query->has_format = value.choice < sizeof images / sizeof *images;
    if (query->has_format) {
        query->result.format = images[value.choice];
    } else if (strcmp(value.text, "json") == 0) {
        query->wants_job = true;
    } else {
        query->archive = strcmp(value.text, "zip") == 0 ? ARCHIVE_OF_ZIP : ARCHIVE_OF_TAR;
    }
    return true;
}

static bool store_frame(parameter_value value, request_query *query) {
    query->has_frame = true;
    query->result.frame = (uint32_t)value.number;
    return true;
}

static bool store_pass(parameter_value value, request_query *query) {
    query->result.pass = value.choice;
    return true;
}

static bool store_passes(parameter_value value, request_query *query) {
    for (const char *at = value.text;; at++) {
        size_t length = strcspn(at, ",");
        pass_kind pass = 0;
        while (pass < PASS_COUNT && (strncmp(PASS_NAMES[pass], at, length) != 0 || PASS_NAMES[pass][length])) {
            pass++;
        }
        query->passes |= 1u << pass;
        at += length;
        if (pass == PASS_COUNT || !*at) {
            return pass < PASS_COUNT;
        }
    }
}

/* Moves past up to nine digits. */
static bool read_frame_number(const char **at, uint32_t *out) {
    size_t length = strspn(*at, "0123456789");
    *out = (uint32_t)strtoul(*at, NULL, 10);
    *at += length;
    return length >= 1 && length <= 9;
}

static bool store_frames(parameter_value value, request_query *query) {
    const char *at = value.text;
    if (!read_frame_number(&at, &query->first_frame)) {
        return false;
    }
    if (!*at) {
        query->last_frame = query->first_frame;
        return true;
    }
    return *at++ == '-' && (!*at || (read_frame_number(&at, &query->last_frame) && !*at)) &&
           query->first_frame <= query->last_frame;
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
     .about = {"format", .shape = A_CHOICE, .choices = RENDER_FORMATS, .fallback = JSON_STRING("png"),
               .help = "The picture's file format, that of an archive of every frame, or `json` for the finished job "
                       "with any scores."}},
    {PARAMETER_FRAME, store_frame,
     .about = {"frame", .shape = A_WHOLE, .range = {0, 999999999}, .help = "Which frame, counted from 0."}},
    {PARAMETER_PASS, store_pass,
     .about = {"pass", .shape = A_CHOICE, .choices = PASS_NAMES,
               .help = "Which pass. By default it is the colour, and an EXR has every pass as a layer."}},
    {PARAMETER_ARCHIVE,
     store_frames,
     {"frames", .shape = TEXT_LIKE("^[0-9]{1,9}(-[0-9]{0,9})?$"),
      .help = "Which frames: 7, 0-999, or 500- for the rest."},
     "a frame or a rising range, such as 7, 0-999 or 500-"},
    {PARAMETER_ARCHIVE,
     store_passes,
     {"pass", .shape = TEXT_OF(1, 0), .help = "Only these passes, with commas between them."},
     "names of passes with commas between them, such as color,depth"},
    {PARAMETER_ARCHIVE, store_format,
     .about = {"format", .shape = A_CHOICE, .choices = IMAGE_FORMATS,
               .help = "The format of every pass. By default each is as it is stored."}},
    {PARAMETER_WAIT_FOR_FRAME, store_wait,
     .about = {"wait", .shape = A_NUMBER, .range = {0, 86400},
               .help = "Waits for a frame that is not done, for at most this many seconds each."},
     .expected = "seconds from 0 to 86400"},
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
                            .query = {.result = {.pass = PASS_UNNAMED, .format = FORMAT_PNG},
                                      .last_frame = UINT32_MAX,
                                      .priority = PRIORITY_NORMAL,
                                      .listing.limit = 100}};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, on_parameter, &reading);
    if (reading.error.code != ERROR_NONE) {
        *error = reading.error;
        return false;
    }
    *out = reading.query;
    return true;
}
