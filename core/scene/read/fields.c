#include "core/scene/read/fields.h"

#include <assert.h>
#include <string.h>

enum {
    MOST_FIELDS = 24
};

/* The keys that an object may have, and what it gives for each. */
typedef struct {
    const field *fields[MOST_FIELDS];
    cJSON *values[MOST_FIELDS];
    bool misspelt[MOST_FIELDS]; /* Suggested already, so not reported as missing too. */
    size_t count;
} key_set;

static const field TYPE_FIELD[] = {{.key = "type", .aliases = {"kind", "shape"}}, {0}};

/* `count` if there is none. */
static size_t find_key(const key_set *keys, const char *key) {
    size_t i = 0;
    while (i < keys->count && strcmp(keys->fields[i]->key, key) != 0) {
        i++;
    }
    return i;
}

static void add_keys(key_set *keys, const field *table) {
    for (const field *f = table; f && f->key; f++) {
        assert(keys->count < MOST_FIELDS);
        keys->fields[keys->count++] = f;
    }
}

static key_set keys_of(const family *kinds, const form *chosen) {
    key_set keys = {0};
    add_keys(&keys, chosen->type ? TYPE_FIELD : NULL);
    add_keys(&keys, chosen->fields);
    add_keys(&keys, kinds->shared_fields);
    return keys;
}

static void offer_keys(const key_set *keys, near_miss *miss, name_list *known) {
    for (size_t i = 0; i < keys->count; i++) {
        const field *f = keys->fields[i];
        name_list_add(known, f->key);
        near_miss_offer(miss, f->key);
        for (size_t a = 0; a < sizeof f->aliases / sizeof *f->aliases && f->aliases[a]; a++) {
            if (strcasecmp(f->aliases[a], miss->written) == 0) {
                *miss = (near_miss){.written = miss->written, .meant = f->key};
            }
        }
    }
}

static const form *form_with_key(const family *kinds, const char *key) {
    for (const form *candidate = kinds->forms; candidate->noun; candidate++) {
        key_set keys = keys_of(kinds, candidate);
        if (find_key(&keys, key) < keys.count) {
            return candidate;
        }
    }
    return NULL;
}

/* The field whose object takes a key that was written one level too high, such as "samples" beside "render". */
static const field *field_holding_key(const key_set *keys, const char *key) {
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->fields[i]->family && form_with_key(keys->fields[i]->family, key)) {
            return keys->fields[i];
        }
    }
    return NULL;
}

static void report_unknown_key(reader *r, const family *kinds, const form *chosen, key_set *keys, const char *key) {
    near_miss miss = {.written = key};
    name_list known = {0};
    offer_keys(keys, &miss, &known);
    /* A form with no marker is also where an object lands whose marker is misspelt. */
    for (const form *earlier = kinds->forms; !chosen->type && !chosen->markers[0] && earlier < chosen; earlier++) {
        near_miss_offer(&miss, earlier->markers[0]);
    }
    const form *other = form_with_key(kinds, key);
    const field *holder = field_holding_key(keys, key);
    if (other && other->type && chosen->type && strcmp(other->type, chosen->type) != 0) {
        reader_fail(r, "\"%s\" goes with \"type\": \"%s\", not with %s, which takes: %s", key, other->type,
                    chosen->noun, known.text);
    } else if (other) {
        reader_fail(r, "\"%s\" is a key of %s, not of %s, which takes: %s", key, other->noun, chosen->noun, known.text);
    } else if (holder && (!miss.meant || miss.distance > 1)) {
        reader_fail(r, "unknown key \"%s\"; it belongs inside \"%s\"", key, holder->key);
    } else {
        reader_unknown(r, "key", &miss, &known);
        if (miss.meant) {
            keys->misspelt[find_key(keys, miss.meant)] = true;
        }
    }
}

static bool collect_members(reader *r, const family *kinds, const form *chosen, cJSON *json, key_set *keys) {
    bool valid = true;
    for (cJSON *member = json->child; member && !reader_gave_up(r); member = member->next) {
        size_t i = find_key(keys, member->string);
        if (i < keys->count && !keys->values[i]) {
            keys->values[i] = member;
            continue;
        }
        valid = false;
        reader_enter(r, member->string);
        if (i < keys->count) {
            reader_duplicate(r);
        } else {
            report_unknown_key(r, kinds, chosen, keys, member->string);
        }
        reader_leave(r);
    }
    return valid;
}

static bool read_field(reader *r, const field *f, cJSON *object, cJSON *value, void *out) {
    bool writes_defaults = r->writes_defaults;
    if (!value && f->fallback && writes_defaults && !f->unstated) {
        value = reader_write_default(r, object, f->key, f->fallback);
        if (!value) {
            return false;
        }
    }
    if (!f->read || (!value && !f->fallback)) {
        return true;
    }
    reader_enter(r, f->key);
    bool valid = false;
    if (value) {
        valid = f->read(r, f, value, (char *)out + f->offset);
    } else {
        /* Every parse shares the fallback, so nothing may be written into it. */
        r->writes_defaults = false;
        valid = f->read(r, f, f->fallback, (char *)out + f->offset);
        r->writes_defaults = writes_defaults;
    }
    reader_leave(r);
    return valid;
}

static bool read_form(reader *r, const family *kinds, const form *chosen, cJSON *json, void *out) {
    key_set keys = keys_of(kinds, chosen);
    bool valid = collect_members(r, kinds, chosen, json, &keys);
    if (kinds->tagged) {
        memcpy(out, &chosen->tag, sizeof chosen->tag);
    }
    for (size_t i = 0; i < keys.count; i++) {
        const field *f = keys.fields[i];
        if (keys.values[i] || !f->required) {
            valid &= read_field(r, f, json, keys.values[i], out);
        } else if (!keys.misspelt[i]) {
            valid = reader_fail(r, "%s needs the key \"%s\"", chosen->noun, f->key);
        }
    }
    return valid && !reader_gave_up(r) && (!chosen->finish || chosen->finish(r, json, out));
}

static bool has_type(const form *candidate, const char *type) {
    return !candidate->type || (type && strcmp(candidate->type, type) == 0);
}

static bool has_marker(const form *candidate, const cJSON *json) {
    return !candidate->markers[0] || json_member(json, candidate->markers[0]) ||
           (candidate->markers[1] && json_member(json, candidate->markers[1]));
}

/* When no form fits, the likely cause is a misspelling of the key that selects one. */
static bool check_keys_of_any_form(reader *r, const family *kinds, const cJSON *json) {
    bool valid = true;
    for (const cJSON *member = json->child; member && !reader_gave_up(r); member = member->next) {
        if (form_with_key(kinds, member->string)) {
            continue;
        }
        near_miss miss = {.written = member->string};
        name_list known = {0};
        for (const form *candidate = kinds->forms; candidate->noun; candidate++) {
            key_set keys = keys_of(kinds, candidate);
            offer_keys(&keys, &miss, &known);
        }
        reader_enter(r, member->string);
        valid = reader_unknown(r, "key", &miss, &known);
        reader_leave(r);
    }
    return valid;
}

static bool report_no_form(reader *r, const family *kinds, const cJSON *json, const cJSON *type) {
    const char *type_name = cJSON_GetStringValue(type);
    near_miss miss = {.written = type_name ? type_name : ""};
    name_list types = {0};
    name_list markers = {0};
    for (const form *candidate = kinds->forms; candidate->noun; candidate++) {
        if (has_type(candidate, type_name)) {
            name_list_add(&markers, candidate->markers[0]);
        } else {
            name_list_add(&types, candidate->type);
            near_miss_offer(&miss, candidate->type);
        }
    }
    if (markers.text[0]) {
        return check_keys_of_any_form(r, kinds, json) &&
               reader_fail(r, "%s needs one of these keys: %s", kinds->noun, markers.text);
    }
    if (!type) {
        return check_keys_of_any_form(r, kinds, json) &&
               reader_fail(r, "%s needs the key \"type\", one of: %s", kinds->noun, types.text);
    }
    reader_enter(r, "type");
    if (type_name) {
        reader_unknown(r, "type", &miss, &types);
    } else {
        reader_expected(r, "the name of a type", type, NULL);
    }
    reader_leave(r);
    return false;
}

bool read_family(reader *r, const family *kinds, cJSON *json, void *out) {
    if (!cJSON_IsObject(json)) {
        return reader_expected(r, kinds->noun, json, "write it as keys and values in { }");
    }
    const cJSON *type = json_member(json, "type");
    if (!type && kinds->fallback_type) {
        type = kinds->fallback_type;
        if (r->writes_defaults && !reader_write_default(r, json, "type", type)) {
            return false;
        }
    }
    for (const form *candidate = kinds->forms; candidate->noun; candidate++) {
        if (has_type(candidate, cJSON_GetStringValue(type)) && has_marker(candidate, json)) {
            return read_form(r, kinds, candidate, json, out);
        }
    }
    return report_no_form(r, kinds, json, type);
}

bool read_nested(reader *r, const field *f, cJSON *json, void *out) {
    return read_family(r, f->family, json, out);
}

bool read_items(reader *r, const field *f, cJSON *list, value_reader *read, void *items, size_t size) {
    bool valid = true;
    size_t index = 0;
    for (cJSON *item = list->child; item; item = item->next, index++) {
        if (reader_gave_up(r)) {
            return false;
        }
        reader_enter_index(r, index);
        valid &= read(r, f, item, (char *)items + index * size);
        reader_leave(r);
    }
    return valid;
}

void *read_list(reader *r, const field *f, cJSON *json, value_reader *read, size_t size, size_t limit, size_t *count) {
    if (!cJSON_IsArray(json)) {
        reader_expected(r, "a list in [ ]", json, NULL);
        return NULL;
    }
    size_t length = cJSON_GetArraySize(json);
    if (length > limit) {
        reader_too_many(r, f->key, limit);
        return NULL;
    }
    void *items = reader_alloc(r, length, size);
    if (!items || !read_items(r, f, json, read, items, size)) {
        return NULL;
    }
    *count = length;
    return items;
}
