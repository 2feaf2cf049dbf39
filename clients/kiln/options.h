/* kiln's commands and options, as the tables from which the parser, the help, the man page and the shells' completions
 * all come. */
#pragma once

#include "core/scene/document.h"

typedef enum {
    COMMAND_RENDER,
    COMMAND_SUBMIT,
    COMMAND_JOBS,
    COMMAND_WATCH,
    COMMAND_GET,
    COMMAND_CANCEL,
    COMMAND_PAUSE,
    COMMAND_RESUME,
    COMMAND_DELETE,
    COMMAND_DEVICES,
    COMMAND_TOKENS,
    COMMAND_ASSETS,
    COMMAND_COMPLETION,
    COMMAND_COUNT,
} command_id;

typedef struct {
    const char *name, *operands, *help;
    size_t least, most; /* Operands. */
    const char *words;  /* What its first operand can be, with spaces between; NULL if it is a file or an id. */
} command;

typedef enum {
    OPTION_OUTPUT,
    OPTION_FORMAT,
    OPTION_PASS,
    OPTION_FRAMES,
    OPTION_WIDTH, /* From here to OPTION_TRANSPARENT, each is a key of `render`. */
    OPTION_HEIGHT,
    OPTION_SAMPLES,
    OPTION_SEED,
    OPTION_EXPOSURE,
    OPTION_BACKGROUND,
    OPTION_DENOISE,
    OPTION_TRANSPARENT,
    OPTION_SET,
    OPTION_PRIORITY,
    OPTION_DEVICES,
    OPTION_EXPIRES_IN,
    OPTION_ALLOW,
    OPTION_NO_STORE,
    OPTION_PRIVATE,
    OPTION_STATE,
    OPTION_OWNER,
    OPTION_LIMIT,
    OPTION_AFTER,
    OPTION_SCOPE,
    OPTION_URL,
    OPTION_PATIENCE,
    OPTION_JSON,
    OPTION_QUIET,
    OPTION_HELP,
    OPTION_COUNT,
} option_id;

typedef struct {
    const char *name;
    const char *value; /* What the help calls it; NULL for a switch. */
    const char *help;  /* With no quotes or square brackets, which the shells would read. */
    const char *words; /* The values that it can have, with spaces between, or NULL. */
    unsigned commands; /* A bit for each that takes it. */
    char letter;
} option;

extern const command commands[COMMAND_COUNT];
extern const option options[OPTION_COUNT];

static inline bool option_is_for(const option *each, command_id id) {
    return id == COMMAND_COUNT || (each->commands >> id & 1);
}

enum {
    MOST_REPEATS = 32 /* Of --set and of --allow. */
};

/* It points into argv. */
typedef struct {
    command_id command;               /* COMMAND_COUNT if there is none, which only --help and --version allow. */
    const char *values[OPTION_COUNT]; /* NULL if absent, and "true" for a switch. */
    char **operands;
    size_t operand_count;
    render_override overrides[OPTION_COUNT + MOST_REPEATS];
    size_t override_count;
    const char *allowed[MOST_REPEATS];
    size_t allowed_count;
    bool wants_version;
} command_line;

bool command_line_parse(int argc, char **argv, command_line *out);
/* Leaves `out` as it is if the option is absent. */
bool command_line_number(const command_line *line, option_id id, double *out);
