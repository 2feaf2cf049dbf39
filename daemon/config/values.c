#include "daemon/config/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define USEC_PER_DAY (86400 * USEC_PER_SECOND)

/* As in systemd, a bare letter is a power of 1024. Of equal units, the last is the one that is written. */
static const setting_unit SIZE_UNITS[] = {
    {"B", 1},
    {"kB", 1000},
    {"K", 1 << 10},
    {"KiB", 1 << 10},
    {"MB", 1000000},
    {"M", 1 << 20},
    {"MiB", 1 << 20},
    {"GB", 1000000000},
    {"G", 1 << 30},
    {"GiB", 1 << 30},
    {"TB", UINT64_C(1000000000000)},
    {"T", UINT64_C(1) << 40},
    {"TiB", UINT64_C(1) << 40},
    {0},
};
static const setting_unit DURATION_UNITS[] = {
    {"us", 1},
    {"ms", USEC_PER_MS},
    {"s", USEC_PER_SECOND},
    {"min", 60 * USEC_PER_SECOND},
    {"h", 3600 * USEC_PER_SECOND},
    {"d", USEC_PER_DAY},
    {0},
};
static const setting_unit NO_UNIT[] = {{"", 1}, {0}};

bool setting_read_switch(const char *text, bool *out) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2;
            return true;
        }
    }
    return false;
}

bool setting_read_number(const setting_type *type, const char *text, uint64_t *out) {
    const char *end = text + strspn(text, DIGITS);
    if (end == text) {
        return false;
    }
    if (*end == '.' && type->units != NO_UNIT) {
        end += 1 + strspn(end + 1, DIGITS);
    }
    const char *name = end + strspn(end, " \t");
    for (const setting_unit *unit = type->units; unit->name; unit++) {
        if (strcasecmp(name, unit->name) == 0) {
            long double value = roundl(strtold(text, NULL) * unit->factor);
            *out = value < 0x1p64L ? (uint64_t)value : UINT64_MAX;
            return true;
        }
    }
    return false;
}

number_text setting_write_number(const setting_type *type, uint64_t value) {
    const setting_unit *best = type->units;
    for (const setting_unit *unit = best + 1; unit->name; unit++) {
        if (value % unit->factor == 0) {
            best = unit;
        }
    }
    number_text result;
    (void)snprintf(result.text, sizeof result.text, "%" PRIu64 "%s%s", value / best->factor, *best->name ? " " : "",
                   best->name);
    return result;
}

/* The length of the "http://HOST:PORT" at the start, which it puts in lower case as browsers do; or 0. */
static size_t tidy_origin(char *text) {
    size_t scheme = strncasecmp(text, "https://", 8) == 0 ? 8 : 7;
    if (scheme == 7 && strncasecmp(text, "http://", 7) != 0) {
        return 0;
    }
    size_t length = scheme;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("-._:[]", text[length]))) {
        length++;
    }
    for (size_t i = 0; i < length; i++) {
        text[i] = (char)tolower((unsigned char)text[i]);
    }
    return length > scheme ? length : 0;
}

static bool tidy_url(char *text) {
    char *path = text + tidy_origin(text);
    if (path == text || (*path && *path != '/')) {
        return false;
    }
    char *end = path;
    while (isalnum((unsigned char)*end) || (*end && strchr("/-._~%+", *end))) {
        end++;
    }
    if (*end) {
        return false;
    }
    while (end > path && end[-1] == '/') {
        *--end = '\0';
    }
    return true;
}

static bool tidy_origins(char *text) {
    char *kept = text;
    char *rest = NULL;
    for (char *origin = strtok_r(text, ", \t", &rest); origin; origin = strtok_r(NULL, ", \t", &rest)) {
        size_t length = tidy_origin(origin);
        if (!length || (origin[length] && strcmp(origin + length, "/") != 0)) {
            return false;
        }
        if (kept != text) {
            *kept++ = ' ';
        }
        memmove(kept, origin, length);
        kept += length;
    }
    *kept = '\0';
    return kept != text;
}

/* A word that is no option would be taken for srun's program. */
static bool tidy_options(char *text) {
    char *at = text + strspn(text, " \t");
    while (*at == '-') {
        at += strcspn(at, " \t");
        at += strspn(at, " \t");
    }
    return !*at && !strpbrk(text, "\"'");
}

const setting_type SETTING_SWITCH = {.expected = "yes or no"};
const setting_type SETTING_COUNT = {"N", "a whole number", NO_UNIT, UINT32_MAX, NULL};
const setting_type SETTING_SIZE = {"SIZE", "a size in B, KiB, MiB, GiB or TiB", SIZE_UNITS, UINT64_C(1) << 60, NULL};
const setting_type SETTING_DURATION = {"TIME", "a time in ms, s, min, h or d", DURATION_UNITS, 36500 * USEC_PER_DAY,
                                       NULL};
const setting_type SETTING_ADDRESS = {.placeholder = "HOST:PORT", .expected = "HOST:PORT"};
const setting_type SETTING_LIST = {.placeholder = "LIST", .expected = "names with commas between them"};
const setting_type SETTING_PATH = {.placeholder = "PATH", .expected = "a path"};
const setting_type SETTING_URL = {
    .placeholder = "URL", .expected = "a URL such as https://lab.example.org/render", .tidy = tidy_url};
const setting_type SETTING_ORIGINS = {
    .placeholder = "LIST", .expected = "origins with no path, such as https://lab.example.org", .tidy = tidy_origins};
const setting_type SETTING_TEXT = {.placeholder = "NAME", .expected = "a name"};
const setting_type SETTING_OPTIONS = {
    .placeholder = "OPTIONS", .expected = "options such as --mem=32G, with no quotes", .tidy = tidy_options};
