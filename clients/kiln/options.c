#include "clients/kiln/options.h"

#include "clients/kiln/terminal.h"
#include "core/scene/names.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

const command commands[COMMAND_COUNT] = {
    [COMMAND_RENDER] = {"render", "FILE [FILE...]", "Render a job document, model or archive, and save the result", 1,
                        .most = SIZE_MAX},
    [COMMAND_SUBMIT] = {"submit", "FILE [FILE...]", "Queue a job and print its id", 1, .most = SIZE_MAX},
    [COMMAND_JOBS] = {"jobs", "", .help = "List jobs, newest first"},
    [COMMAND_WATCH] = {"watch", "ID", "Show the progress of a job until it ends", 1, .most = 1},
    [COMMAND_GET] = {"get", "ID", "Save the result of a job, as soon as there is one", 1, .most = 1},
    [COMMAND_CANCEL] = {"cancel", "ID", "Stop a job, and keep what it has rendered", 1, .most = 1},
    [COMMAND_PAUSE] = {"pause", "ID", "Take a job off the devices until it is resumed", 1, .most = 1},
    [COMMAND_RESUME] = {"resume", "ID", "Queue a paused job again", 1, .most = 1},
    [COMMAND_DELETE] = {"delete", "ID [ID...]", "Remove jobs and their results", 1, .most = SIZE_MAX},
    [COMMAND_DEVICES] = {"devices", "", .help = "List the devices"},
    [COMMAND_TOKENS] = {"tokens", "[create [USER] | revoke ID]", "List, make or end tokens", 0, 2, "create revoke"},
    [COMMAND_ASSETS] = {"assets", "[delete SHA256...]", "List or remove your stored files", 0, SIZE_MAX, "delete"},
    [COMMAND_COMPLETION] = {"completion", "SHELL", "Print the completion script for a shell", 1, 1, "bash zsh fish"},
};

enum {
    SENDING = 1 << COMMAND_RENDER | 1 << COMMAND_SUBMIT,
    SAVING = 1 << COMMAND_RENDER | 1 << COMMAND_GET,
    PAGING = 1 << COMMAND_JOBS | 1 << COMMAND_ASSETS,
    ONLINE = (1 << COMMAND_COMPLETION) - 1,
};

const option options[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", "PATH", "A .png, .exr, .npy, .zip or .tar file, a folder, or - for standard output",
                       NULL, SAVING, 'o'},
    [OPTION_FORMAT] = {"format", "FORMAT", "The format, where the name of the output does not give it", "png exr npy",
                       .commands = SAVING},
    [OPTION_PASS] = {"pass", "NAMES", "The passes to render, with commas between, or the one to get",
                     "color depth normal albedo position object_id instance_id material_id", SENDING | SAVING, 'p'},
    [OPTION_FRAMES] = {"frames", "FIRST[-LAST]", "Save only these frames", .commands = SAVING},
    [OPTION_WIDTH] = {"width", "PIXELS", "The width of the picture", .commands = SENDING},
    [OPTION_HEIGHT] = {"height", "PIXELS", "The height of the picture", .commands = SENDING},
    [OPTION_SAMPLES] = {"samples", "COUNT", "Paths for each pixel", NULL, SENDING, 's'},
    [OPTION_SEED] = {"seed", "NUMBER", "Another seed gives independent noise", .commands = SENDING},
    [OPTION_EXPOSURE] = {"exposure", "STOPS", "Brighten or darken the PNG", .commands = SENDING},
    [OPTION_BACKGROUND] = {"background", "COLOR", "A colour behind the objects, as #rrggbb", .commands = SENDING},
    [OPTION_DENOISE] = {"denoise", NULL, "Remove the noise that is left", .commands = SENDING},
    [OPTION_TRANSPARENT] = {"transparent", NULL, "Leave the background clear", .commands = SENDING},
    [OPTION_SET] = {"set", "KEY=VALUE", "Any other key of render; can be repeated", .commands = SENDING},
    [OPTION_PRIORITY] = {"priority", "LEVEL", "The priority", "interactive normal background", .commands = SENDING},
    [OPTION_DEVICES] = {"devices", "NAMES", "The only devices to use, with commas between", .commands = SENDING},
    [OPTION_EXPIRES_IN] = {"expires-in", "SECONDS", "How long the server keeps the ended job, or the token lasts",
                           .commands = SENDING | 1 << COMMAND_TOKENS},
    [OPTION_ALLOW] = {"allow", "FOLDER", "Let models name files in this folder too; can be repeated",
                      .commands = SENDING},
    [OPTION_NO_STORE] = {"no-store", NULL, "Send every file with the job, and store none for later ones",
                         .commands = SENDING},
    [OPTION_PRIVATE] = {"private", NULL, "Start a daemon for this render alone", .commands = 1 << COMMAND_RENDER},
    [OPTION_STATE] = {"state", "STATE", "Only jobs in this state", "queued running paused done failed cancelled",
                      .commands = 1 << COMMAND_JOBS},
    [OPTION_OWNER] = {"owner", "USER", "Only the jobs of this user", .commands = 1 << COMMAND_JOBS},
    [OPTION_LIMIT] = {"limit", "COUNT", "How many to list, up to 1000 (100)", NULL, PAGING, 'n'},
    [OPTION_AFTER] = {"after", "CURSOR", "Go on from the end of an earlier list", .commands = PAGING},
    [OPTION_SCOPE] = {"scope", "SCOPE", "What a new token may do", "user admin render",
                      .commands = 1 << COMMAND_TOKENS},
    [OPTION_URL] = {"url", "URL", "The server, in place of RAYKILN_URL", .commands = ONLINE},
    [OPTION_PATIENCE] = {"patience", "SECONDS", "How long to wait for a server that has gone away or is busy (300)",
                         .commands = ONLINE},
    [OPTION_JSON] = {"json", NULL, "Print the answer of the server, or the error, as JSON", .commands = ONLINE},
    [OPTION_QUIET] = {"quiet", NULL, "Show no progress and no remarks", NULL, ONLINE, 'q'},
    [OPTION_HELP] = {"help", NULL, "Describe the command", NULL, ONLINE | 1 << COMMAND_COMPLETION, 'h'},
};

enum {
    FIRST_LONG = 256, /* getopt's number for options[0]. */
    VERSION = FIRST_LONG + OPTION_COUNT,
};

/* The last value of a key wins. */
static bool add_override(command_line *line, const char *key, const char *value) {
    size_t at = 0;
    while (at < line->override_count && strcmp(line->overrides[at].key, key) != 0) {
        at++;
    }
    if (at == MOST_REPEATS) {
        return fail(STATUS_USAGE, "at most %d keys can be set", MOST_REPEATS);
    }
    line->overrides[at] = (render_override){key, value};
    line->override_count += at == line->override_count;
    return true;
}

static bool take_option(command_line *line, option_id id, char *value) {
    line->values[id] = value ? value : "true";
    if (id >= OPTION_WIDTH && id <= OPTION_TRANSPARENT) {
        return add_override(line, options[id].name, line->values[id]);
    }
    if (id == OPTION_SET) {
        char *mark = value ? strchr(value, '=') : NULL;
        if (!mark) {
            return fail(STATUS_USAGE, "--set takes KEY=VALUE, as in bounces=4");
        }
        *mark = 0;
        return add_override(line, value, mark + 1);
    }
    if (id == OPTION_ALLOW) {
        if (line->allowed_count == MOST_REPEATS) {
            return fail(STATUS_USAGE, "at most %d folders can be allowed", MOST_REPEATS);
        }
        line->allowed[line->allowed_count++] = value;
    }
    return true;
}

static bool refuse_option(const char *written) {
    near_miss miss = {.written = written + strspn(written, "-")};
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        near_miss_offer(&miss, options[id].name);
    }
    return miss.meant ? fail(STATUS_USAGE, "cannot use the option %s; did you mean --%s?", written, miss.meant)
                      : fail(STATUS_USAGE, "cannot use the option %s; kiln COMMAND --help lists them", written);
}

static bool read_options(int argc, char **argv, command_line *line) {
    struct option known[OPTION_COUNT + 2] = {[OPTION_COUNT] = {"version", no_argument, NULL, VERSION}};
    char letters[2 * OPTION_COUNT + 2] = ":";
    option_id of_letter[FIRST_LONG] = {0};
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option *each = &options[id];
        known[id] = (struct option){each->name, each->value ? required_argument : no_argument, NULL, FIRST_LONG + id};
        if (each->letter) {
            (void)snprintf(strchr(letters, 0), 3, each->value ? "%c:" : "%c", each->letter);
            of_letter[(unsigned char)each->letter] = id;
        }
    }
    for (int found = 0; (found = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (found == ':') {
            return fail(STATUS_USAGE, "%s needs a value", argv[optind - 1]);
        }
        if (found == '?') {
            return refuse_option(optopt && optopt < FIRST_LONG ? (char[]){'-', optopt, 0} : argv[optind - 1]);
        }
        if (found == VERSION) {
            line->wants_version = true;
        } else if (!take_option(line, found < FIRST_LONG ? of_letter[found] : (option_id)found - FIRST_LONG, optarg)) {
            return false;
        }
    }
    return true;
}

static bool find_command(const char *name, command_id *out) {
    near_miss miss = {.written = name};
    for (*out = 0; *out < COMMAND_COUNT; ++*out) {
        if (strcmp(commands[*out].name, name) == 0) {
            return true;
        }
        near_miss_offer(&miss, commands[*out].name);
    }
    return miss.meant ? fail(STATUS_USAGE, "there is no command \"%s\"; did you mean \"%s\"?", name, miss.meant)
                      : fail(STATUS_USAGE, "there is no command \"%s\"; kiln --help lists them", name);
}

bool command_line_parse(int argc, char **argv, command_line *out) {
    *out = (command_line){.command = COMMAND_COUNT};
    if (!read_options(argc, argv, out)) {
        return false;
    }
    if (optind < argc && strcmp(argv[optind], "help") == 0) {
        out->values[OPTION_HELP] = argv[optind++];
    }
    if (optind == argc) {
        return out->values[OPTION_HELP] || out->wants_version ||
               fail(STATUS_USAGE, "name a command, as in `kiln render chair.glb`; kiln --help lists them");
    }
    if (!find_command(argv[optind], &out->command)) {
        return false;
    }
    const command *chosen = &commands[out->command];
    out->operands = argv + optind + 1;
    out->operand_count = (size_t)(argc - optind - 1);
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (out->values[id] && !option_is_for(&options[id], out->command)) {
            return fail(STATUS_USAGE, "kiln %s takes no --%s", chosen->name, options[id].name);
        }
    }
    return out->values[OPTION_HELP] || (out->operand_count >= chosen->least && out->operand_count <= chosen->most) ||
           fail(STATUS_USAGE, "usage: kiln %s [OPTION...] %s", chosen->name, chosen->operands);
}

bool command_line_number(const command_line *line, option_id id, double *out) {
    const char *text = line->values[id];
    char *end = NULL;
    if (text) {
        *out = strtod(text, &end);
    }
    return !text || (end != text && !*end && *out >= 0 && *out <= 1e12) ||
           fail(STATUS_USAGE, "--%s takes a number, not \"%s\"", options[id].name, text);
}
