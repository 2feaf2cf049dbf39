/* Strict JSON (RFC 8259), checked before cJSON sees it. cJSON allocates with no limit, says little about a fault, and
 * lets through trailing text, invalid UTF-8, loose numbers and \u0000. */
#pragma once

#include "core/base/file.h"

/* Checks the grammar and the limits on a document, and allocates nothing. The text has no byte-order mark.
 * An error gives the column, the likely cause and, unless the text is one line of a file, the line. */
bool json_check_syntax(byte_span text, bool is_line, size_t *value_count, kiln_error *error);
