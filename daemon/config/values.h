/* The types of the settings' values, and how each is written. */
#pragma once

#include "core/base/error.h"
#include "daemon/config/settings.h"

#include <stdio.h>

typedef struct {
    const char *name; /* NULL ends a list. */
    uint64_t factor;
} setting_unit;

typedef struct {
    const char *placeholder; /* For help; NULL for a switch. */
    const char *expected;    /* Completes "expected ...". */
    /* A number has units, from small to large. Any other type but the switch is a text. */
    const setting_unit *units;
    uint64_t most;
    bool (*tidy)(char *text); /* Optional. Puts a text in its usual form, or finds it wrong. */
} setting_type;

extern const setting_type SETTING_SWITCH, SETTING_COUNT, SETTING_SIZE, SETTING_DURATION;
extern const setting_type SETTING_ADDRESS, SETTING_LIST, SETTING_PATH, SETTING_URL, SETTING_ORIGINS;
extern const setting_type SETTING_TEXT, SETTING_OPTIONS;

bool setting_read_switch(const char *text, bool *out);
/* Such as "1.5 GiB". A number past 64 bits reads as UINT64_MAX. */
bool setting_read_number(const setting_type *type, const char *text, uint64_t *out);

typedef struct {
    char text[32];
} number_text;

/* In the largest unit that divides it. */
number_text setting_write_number(const setting_type *type, uint64_t value);
