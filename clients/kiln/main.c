/* kiln: the command-line client. It knows the daemon only through the public API. */
#include "clients/kiln/actions.h"
#include "clients/kiln/help.h"
#include "clients/kiln/terminal.h"

#include <signal.h>

static command_action *const actions[COMMAND_COUNT] = {
    [COMMAND_RENDER] = act_render,   [COMMAND_SUBMIT] = act_submit,  [COMMAND_JOBS] = act_jobs,
    [COMMAND_WATCH] = act_watch,     [COMMAND_GET] = act_get,        [COMMAND_CANCEL] = act_control,
    [COMMAND_PAUSE] = act_control,   [COMMAND_RESUME] = act_control, [COMMAND_DELETE] = act_delete,
    [COMMAND_DEVICES] = act_devices, [COMMAND_TOKENS] = act_tokens,  [COMMAND_ASSETS] = act_assets,
};

static void run(const command_line *line) {
    if (line->wants_version) {
        puts("kiln " RAYKILN_VERSION);
    } else if (line->values[OPTION_HELP]) {
        help_print(line->command);
    } else if (line->command == COMMAND_COMPLETION) {
        help_print_completion(line->operands[0]);
    } else {
        connection link = {.patience_seconds = 300};
        if (command_line_number(line, OPTION_PATIENCE, &link.patience_seconds) &&
            address_find(line->values[OPTION_URL], &link.server) && connection_open(&link) &&
            !actions[line->command](&link, line) && terminal_status() == STATUS_DONE) {
            fail(STATUS_INTERRUPTED, "interrupted");
        }
        connection_close(&link);
    }
}

int main(int argc, char **argv) {
    command_line line;
    if (command_line_parse(argc, argv, &line)) {
        terminal_open(line.values[OPTION_QUIET], line.values[OPTION_JSON]);
        run(&line);
    }
    exit_status status = terminal_close();
    if (status == STATUS_INTERRUPTED) { /* A shell stops its loop only if the command died of the signal. */
        (void)signal(SIGINT, SIG_DFL);
        (void)raise(SIGINT);
    }
    return (int)status;
}
