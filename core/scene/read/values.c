#include "core/scene/read/values.h"

#include "core/base/srgb.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool json_is_list_of(const cJSON *json, int count) {
    return cJSON_IsArray(json) && cJSON_GetArraySize(json) == count;
}

double sine_between(dvec3 a, dvec3 b) {
    if (dvec3_length(a) < SHORTEST_LENGTH || dvec3_length(b) < SHORTEST_LENGTH) {
        return 0;
    }
    return dvec3_length(dvec3_cross(dvec3_unit(a), dvec3_unit(b)));
}

static bool in_range(const number_range *range, const cJSON *json) {
    double value = json->valuedouble;
    return cJSON_IsNumber(json) && (range->above_min ? value > range->min : value >= range->min) &&
           (range->below_max ? value < range->max : value <= range->max);
}

static const char *number_hint(const reader *r, const cJSON *json) {
    const char *text = cJSON_GetStringValue(json);
    if (text && (isdigit((unsigned char)text[0]) || text[0] == '-') && !text[strspn(text, "0123456789-.eE")]) {
        return "write it without quotes";
    }
    bool in_list = !r->path[r->depth - 1].key;
    return in_list && cJSON_IsArray(json) ? "write one flat list of numbers" : NULL;
}

static bool expected_number(reader *r, const char *noun, const number_range *range, const cJSON *json,
                            const char *hint) {
    char expected[160];
    const char *upper = range->above_min ? "and at most" : "to";
    (void)snprintf(expected, sizeof expected, "%s %s %.12g %s %.12g", noun, range->above_min ? "above" : "from",
                   range->min, range->below_max ? "and below" : upper, range->max);
    return reader_expected(r, expected, json, hint ? hint : number_hint(r, json));
}

bool read_number(reader *r, const field *f, cJSON *json, void *out) {
    if (!in_range(&f->range, json)) {
        return expected_number(r, "a number", &f->range, json, NULL);
    }
    *(double *)out = json->valuedouble;
    return true;
}

bool read_float(reader *r, const field *f, cJSON *json, void *out) {
    double value = 0;
    bool valid = read_number(r, f, json, &value);
    *(float *)out = (float)value;
    return valid;
}

bool read_whole(reader *r, const field *f, cJSON *json, void *out) {
    if (!in_range(&f->range, json) || json->valuedouble != floor(json->valuedouble)) {
        return expected_number(r, "a whole number", &f->range, json, NULL);
    }
    *(uint32_t *)out = (uint32_t)json->valuedouble;
    return true;
}

bool read_boolean(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    *(bool *)out = cJSON_IsTrue(json);
    return cJSON_IsBool(json) || reader_expected(r, "true or false", json, NULL);
}

bool read_choice(reader *r, const field *f, cJSON *json, void *out) {
    const char *text = cJSON_GetStringValue(json);
    near_miss miss = {.written = text ? text : ""};
    name_list known = {0};
    for (unsigned i = 0; f->choices[i]; i++) {
        if (strcmp(f->choices[i], miss.written) == 0) {
            memcpy(out, &i, sizeof i);
            return true;
        }
        near_miss_offer(&miss, f->choices[i]);
        name_list_add(&known, f->choices[i]);
    }
    if (text) {
        return reader_unknown(r, f->key, &miss, &known);
    }
    char expected[sizeof known.text + 32];
    (void)snprintf(expected, sizeof expected, "one of the strings %s", known.text);
    return reader_expected(r, expected, json, NULL);
}

/* Takes three numbers, or one that stands for all three. */
static bool read_components(reader *r, const field *f, cJSON *json, value_reader *read, const char *expected,
                            dvec3 *out) {
    double parts[3] = {0};
    if (cJSON_IsNumber(json)) {
        bool valid = read(r, f, json, parts);
        *out = (dvec3){parts[0], parts[0], parts[0]};
        return valid;
    }
    if (!json_is_list_of(json, 3)) {
        return reader_expected(r, expected, json, NULL);
    }
    bool valid = read_items(r, f, json, read, parts, sizeof *parts);
    *out = (dvec3){parts[0], parts[1], parts[2]};
    return valid;
}

bool read_vector(reader *r, const field *f, cJSON *json, void *out) {
    const char *expected = "three numbers [x, y, z]";
    return cJSON_IsNumber(json) ? reader_expected(r, expected, json, NULL)
                                : read_components(r, f, json, read_number, expected, out);
}

bool read_direction(reader *r, const field *f, cJSON *json, void *out) {
    return read_vector(r, f, json, out) && (dvec3_length(*(dvec3 *)out) >= SHORTEST_LENGTH ||
                                            reader_fail(r, "expected a direction, found a vector of zero length"));
}

bool read_number_or_vector(reader *r, const field *f, cJSON *json, void *out) {
    return read_components(r, f, json, read_number, "a number, or a list of three", out);
}

static bool read_channel(reader *r, const field *f, cJSON *json, void *out) {
    if (cJSON_IsNumber(json) && json->valuedouble > f->range.max && json->valuedouble <= 255) {
        return expected_number(r, "a number", &f->range, json, "write a colour of 0 to 255 as \"#rrggbb\"");
    }
    return read_number(r, f, json, out);
}

bool read_color(reader *r, const field *f, cJSON *json, void *out) {
    const char *text = cJSON_GetStringValue(json);
    if (!text || text[0] != '#' || strspn(text + 1, "0123456789abcdefABCDEF") != 6 || text[7]) {
        return read_components(r, f, json, read_channel, "a colour: [r, g, b], one number or \"#rrggbb\"", out);
    }
    unsigned long bits = strtoul(text + 1, NULL, 16);
    *(dvec3 *)out = (dvec3){srgb_to_linear((bits >> 16) / 255.0), srgb_to_linear((bits >> 8 & 255) / 255.0),
                            srgb_to_linear((bits & 255) / 255.0)};
    return true;
}

bool read_color_pair(reader *r, const field *f, cJSON *json, void *out) {
    return json_is_list_of(json, 2) ? read_items(r, f, json, read_color, out, sizeof(dvec3))
                                    : reader_expected(r, "a list of two colours", json, NULL);
}

bool check_name(reader *r, const field *f, cJSON *json, void *out) {
    (void)f;
    (void)out;
    if (!cJSON_IsString(json)) {
        return reader_expected(r, "a string", json, NULL);
    }
    size_t size = strlen(json->valuestring);
    return size <= LIMIT_NAME_BYTES ||
           reader_fail(r, "expected at most %d bytes of text, found %zu", LIMIT_NAME_BYTES, size);
}

bool read_name(reader *r, const field *f, cJSON *json, void *out) {
    if (!check_name(r, f, json, out)) {
        return false;
    }
    const char *copy = reader_strdup(r, json->valuestring);
    *(const char **)out = copy;
    return copy != NULL;
}
