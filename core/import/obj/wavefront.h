/* The statements of OBJ and MTL files. */
#pragma once

#include "core/import/text.h"

/* Whether it ends in a backslash, and is no comment. */
bool wavefront_is_continued(byte_span line);

/* Takes a statement off the front of `rest`: a line, with those that a last backslash joins to it. */
byte_span wavefront_next_statement(byte_span *rest);

/* Takes a word off the front of a statement. Empty at its end, or at a comment. */
byte_span wavefront_next_word(byte_span *statement);

/* Takes up to `most` numbers off the front of a statement, and returns how many. */
size_t wavefront_next_numbers(byte_span *statement, double *out, size_t most);

/* The rest of a statement as one name, which may hold spaces and "#", less any quotes around it. */
byte_span wavefront_name(byte_span statement);
