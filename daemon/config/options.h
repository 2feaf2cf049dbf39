/* kilnd's command line, and the configuration file that it names. */
#pragma once

#include "core/base/error.h"
#include "daemon/config/settings.h"

#include <stdio.h>

typedef enum {
    ACTION_SERVE,
    ACTION_CHECK_CONFIG,
    ACTION_HELP,
    ACTION_VERSION,
} kilnd_action;

typedef struct {
    kilnd_action action;
    const char *config_path; /* Points into `argv`, or is NULL. */
    settings values;
} kilnd_options;

/* The defaults, under the file, under the options. Call it again to read the file again. */
bool options_parse(int argc, char **argv, kilnd_options *out, kiln_error *error);
void options_print_help(FILE *stream);
