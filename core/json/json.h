/* JSON text to and from cJSON's tree, with nothing lost either way. Any thread may call these. */
#pragma once

#include "core/base/arena.h"
#include "core/base/file.h"

#include <cJSON.h>

/* Takes strict JSON, with or without a byte-order mark. Duplicate keys stay in the tree, and a number too large for a
 * double is infinite there. The caller frees the tree with cJSON_Delete. */
cJSON *json_parse(byte_span text, size_t *value_count, kiln_error *error);
/* The same for one line of a JSON Lines file, whose number the caller adds to an error. */
cJSON *json_parse_line(byte_span text, kiln_error *error);

/* Copies the value of a top-level member as `text` spells it, less the space between tokens, so that 64-bit integers
 * survive. `root` is the tree of `text`. Returns its length, and writes at most `size` bytes, the terminator included.
 */
size_t json_copy_member(byte_span text, const cJSON *root, const cJSON *member, char *out, size_t size);

/* Copies valid text, with just one of the strings in the top-level list `key`, far sooner than it could be parsed.
 * False if there is no such string, or memory is short. */
bool json_keep_item(byte_span text, const char *key, size_t index, arena *memory, byte_span *out);

typedef struct {
    char text[32];
} json_number;

/* Reads back as the same double. */
json_number json_format_number(double value);

/* Text for the caller to free, or NULL if memory is short or the tree is deeper than a document may be. Leaves the
 * tree's numbers as raw text. */
char *json_print(cJSON *root);
