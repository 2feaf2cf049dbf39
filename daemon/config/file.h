/* The configuration file: lines of `key = value`, and comments. */
#pragma once

#include "core/base/error.h"
#include "daemon/config/settings.h"

/* Assigns the settings that the file names. An error begins with "PATH:LINE", and leaves `out` partly assigned. */
bool config_file_read(const char *path, settings *out, kiln_error *error);
