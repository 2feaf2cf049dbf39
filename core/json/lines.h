/* A JSON Lines file, read in any order in memory that does not grow with its length. Blank lines are not entries. */
#pragma once

#include "core/base/file.h"

#include <stdio.h>

enum {
    LINE_MARKS = 4096
};

/* Just before an entry, or the blank lines ahead of it. */
typedef struct {
    int64_t offset;
    uint64_t lines_passed;
    uint32_t entry;
} line_place;

/* Start from {.file = file}. */
typedef struct {
    FILE *file;
    line_place place; /* Its `lines_passed` is the line number of the entry that was read last. */
    uint8_t *text;
    size_t capacity;
    line_place marks[LINE_MARKS]; /* Of every entry whose number is a multiple of 1 << `spacing`, as far as is known. */
    size_t mark_count;
    unsigned spacing;
} json_lines;

/* The text lasts until the next call. Its size is 0 if the file has no such entry. */
bool json_lines_read(json_lines *lines, uint32_t entry, byte_span *out, kiln_error *error);
/* Closes the file too, if there is one. */
void json_lines_close(json_lines *lines);
