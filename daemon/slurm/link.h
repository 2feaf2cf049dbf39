/* Messages through srun, each as a line of text.
 *
 * Slurm holds back output until a line ends, and its --unbuffered puts a terminal in the way instead. Lines also let
 * whatever a site's prolog prints be told apart. */
#pragma once

#include "daemon/children/protocol.h"

#include <nettle/base64.h>

#define LINK_MARK "kiln:"
/* A worker's first line is this, a space and link_build. No version may change that. */
#define LINK_GREETING "raykiln-worker"

enum {
    LINK_LINE_BYTES = sizeof LINK_MARK + BASE64_ENCODE_RAW_LENGTH(sizeof(message)) + 1,
    LINK_BEATS_PER_SILENCE = 8, /* Each end sends this many beats in the time for which the other waits. */
};

typedef struct {
    size_t length;
    char text[LINK_LINE_BYTES];
} link_line;

link_line link_encode(const message *content);
/* False if the line, which lacks its newline, is no message. */
bool link_decode(const char *line, message *out);

/* The version and the linker's hash of this program. Both ends must have the same: they share structs and pixels. */
link_line link_build(void);

/* Start from {0} with a descriptor. */
typedef struct {
    int fd;
    size_t begin, end;
    char text[4 * LINK_LINE_BYTES];
} line_reader;

/* Reads once. False at the end of the stream. */
bool lines_fill(line_reader *self);
/* The next whole line, valid until the next lines_fill, or NULL. One that is too long comes in pieces. */
const char *lines_next(line_reader *self);
