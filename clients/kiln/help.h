/* The tables of options.h, written out for people and for shells. */
#pragma once

#include "clients/kiln/options.h"

/* Of one command, or with COMMAND_COUNT of the program. */
void help_print(command_id id);
bool help_print_completion(const char *shell);
