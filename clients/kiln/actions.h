/* What each command does. Each has reported its failure when it returns false. */
#pragma once

#include "clients/kiln/http.h"
#include "clients/kiln/options.h"

typedef bool command_action(connection *link, const command_line *line);

command_action act_render, act_submit;
command_action act_watch, act_get, act_control, act_delete;
command_action act_jobs, act_devices, act_tokens, act_assets;
