/* What of a user's text may be shown as it is, in the log or on a terminal. */
#pragma once

#include <stdbool.h>
#include <unictype.h>

/* False for what ends a line, drives a terminal or reorders text, and for U+FFFD, as which wrong UTF-8 is read. */
static inline bool is_printable(ucs4_t character) {
    return character != 0xfffd && !uc_is_cntrl(character) && !uc_is_property_bidi_control(character);
}
