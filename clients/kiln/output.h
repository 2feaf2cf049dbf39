/* Where results go. A file appears whole or not at all, and no name comes from the server unchecked. */
#pragma once

#include "clients/kiln/options.h"

#include <stdio.h>

typedef enum {
    OUTPUT_UNDECIDED, /* The user gave no path. */
    OUTPUT_PICTURE,
    OUTPUT_ARCHIVE,
    OUTPUT_FOLDER,
} output_kind;

typedef struct {
    output_kind kind;
    char path[PATH_MAX]; /* "-" for standard output. */
    const char *format;  /* The extension; NULL for all that the job stores. */
    const char *pass;    /* NULL for colour in a picture, and for all of them otherwise. */
    char only_pass[32];  /* Holds `pass` for a job that has no other. */
    bool has_frames;
    unsigned long first_frame, last_frame;
} output;

/* Checks what it can before the job is sent, so that no render is wasted on a path that cannot be written. */
bool output_plan(const command_line *line, output *out);
/* Settles the rest. Without a path it takes a new name in the current folder, made from `source`. */
bool output_decide(output *plan, const char *source, unsigned long frame_count, bool has_several_passes);

/* A file on its way to `path`. */
typedef struct {
    FILE *stream;
    file_draft draft; /* Unused if `is_direct`. */
    bool is_direct;   /* Standard output, a pipe or a device. */
    char path[PATH_MAX];
} output_file;

bool output_file_open(output_file *file, const char *path);
/* Gives it its name if `is_whole`, and returns that. Takes one that is closed, or {0}. */
bool output_file_close(output_file *file, bool is_whole);
/* Opens an entry of the server's archive, such as "depth/000012.npy", in a folder that it makes if need be. */
bool output_entry_open(output_file *file, const char *folder, const char *name);
