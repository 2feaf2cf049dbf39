#include "daemon/config/options.h"

#include "core/scene/names.h"
#include "daemon/config/file.h"
#include "daemon/config/table.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* The options that are not settings, in the order of kilnd_action. */
static const struct {
    const char *name, *placeholder, *help;
} commands[] = {
    [ACTION_SERVE] = {"config", "FILE", "Read settings from this file, and again on SIGHUP."},
    [ACTION_CHECK_CONFIG] = {"check-config", NULL, "Check the settings, print them and exit."},
    [ACTION_HELP] = {"help", NULL, "Print this and exit."},
    [ACTION_VERSION] = {"version", NULL, "Print the version and exit."},
};

enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands,
    FIRST_ID = 256, /* Above what getopt returns for itself. */
};

typedef struct {
    char text[32];
} option_name;

/* For getopt: the commands and then the settings. */
typedef struct {
    struct option items[COMMAND_COUNT + MOST_SETTINGS + 1];
    option_name names[MOST_SETTINGS];
} option_list;

static option_name name_of(const setting *which) {
    option_name name;
    (void)snprintf(name.text, sizeof name.text, "%s", which->key);
    for (char *at = name.text; (at = strchr(at, '_'));) {
        *at = '-';
    }
    return name;
}

void options_print_help(FILE *stream) {
    (void)fputs("Usage: kilnd [OPTION]...\nRenders scenes that it is sent over HTTP.\n\n", stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        (void)fprintf(stream, "  --%s %-*s%s\n", commands[i].name, 15 - (int)strlen(commands[i].name),
                      commands[i].placeholder ? commands[i].placeholder : "", commands[i].help);
    }
    (void)fputs("\nThe other options override the file's keys, as --idle-exit 90s does idle_exit = 90s.\n"
                "A SIZE is such as 512MiB or 4GiB. Defaults are in brackets.\n",
                stream);
    for (const setting *which = setting_table; which < setting_table + setting_count; which++) {
        if (which->heading) {
            (void)fprintf(stream, "\n%s:\n", which->heading);
        }
        const char *placeholder = which->type->placeholder;
        (void)fprintf(stream, "  --%s%s%s  (%s)\n      %s\n", name_of(which).text, placeholder ? " " : "[=no]",
                      placeholder ? placeholder : "", which->fallback, which->help);
    }
}

static void list_options(option_list *list) {
    *list = (option_list){0};
    int count = 0;
    for (size_t i = 0; i < COMMAND_COUNT; i++, count++) {
        int argument = commands[i].placeholder ? required_argument : no_argument;
        list->items[count] = (struct option){commands[i].name, argument, NULL, FIRST_ID + count};
    }
    for (size_t i = 0; i < setting_count; i++, count++) {
        int argument = setting_table[i].type->placeholder ? required_argument : optional_argument;
        list->names[i] = name_of(&setting_table[i]);
        list->items[count] = (struct option){list->names[i].text, argument, NULL, FIRST_ID + count};
    }
}

static bool refuse_unknown(const option_list *list, const char *word, kiln_error *error) {
    option_name written;
    const char *name = word + strspn(word, "-");
    (void)snprintf(written.text, sizeof written.text, "%.*s", (int)strcspn(name, "="), name);
    near_miss miss = {.written = written.text};
    for (const struct option *known = list->items; known->name; known++) {
        near_miss_offer(&miss, known->name);
    }
    return miss.meant ? error_set(error, ERROR_INVALID, "%s is not an option; did you mean --%s?", word, miss.meant)
                      : error_set(error, ERROR_INVALID, "%s is not an option; see kilnd --help", word);
}

static bool apply(int index, const char *value, kilnd_options *out, kiln_error *error) {
    if (index >= COMMAND_COUNT) {
        const setting *which = &setting_table[index - COMMAND_COUNT];
        return setting_assign(which, value ? value : "yes", &out->values, error) ||
               error_prefix(error, "--%s", name_of(which).text);
    }
    if (index == ACTION_SERVE) {
        out->config_path = value;
    } else {
        out->action = (kilnd_action)index;
    }
    return true;
}

static bool apply_all(int argc, char **argv, kilnd_options *out, kiln_error *error) {
    option_list list;
    list_options(&list);
    optind = 0;
    for (int word = 1, id = 0; (id = getopt_long(argc, argv, "+:h", list.items, NULL)) != -1; word = optind) {
        if (id == ':') {
            return error_set(error, ERROR_INVALID, "%s needs a value", argv[word]);
        }
        if (id == '?') {
            return refuse_unknown(&list, argv[word], error);
        }
        if (!apply(id == 'h' ? ACTION_HELP : id - FIRST_ID, optarg, out, error)) {
            return false;
        }
    }
    return optind == argc || refuse_unknown(&list, argv[optind], error);
}

/* Follows the XDG Base Directory Specification. */
static bool use_default_data_folder(store_settings *store, kiln_error *error) {
    const char *state = getenv("XDG_STATE_HOME");
    bool has_state = state && state[0] == '/';
    const char *base = has_state ? state : getenv("HOME");
    if (!base || !*base ||
        snprintf(store->data_folder, PATH_MAX, "%s%s/raykiln", base, has_state ? "" : "/.local/state") >= PATH_MAX) {
        return error_set(error, ERROR_INVALID, "HOME names no folder; choose a data folder with --data");
    }
    return true;
}

bool options_parse(int argc, char **argv, kilnd_options *out, kiln_error *error) {
    *out = (kilnd_options){.values = settings_defaults()};
    if (!apply_all(argc, argv, out, error)) {
        return false;
    }
    if (out->action == ACTION_HELP || out->action == ACTION_VERSION) {
        return true;
    }
    /* The options name the file, and then override it. */
    if (out->config_path &&
        !(config_file_read(out->config_path, &out->values, error) && apply_all(argc, argv, out, error))) {
        return false;
    }
    if (!*out->values.http.tls_certificate != !*out->values.http.tls_key) {
        return error_set(error, ERROR_INVALID, "set both tls_certificate and tls_key, or neither");
    }
    const slurm_settings *pool = &out->values.engine.slurm;
    if (pool->workers && (*pool->spool != '/' || (*pool->program && *pool->program != '/'))) {
        return error_set(error, ERROR_INVALID,
                         "slurm_workers needs slurm_spool; that and slurm_program are absolute paths");
    }
    return *out->values.store.data_folder || use_default_data_folder(&out->values.store, error);
}
