#include "clients/kiln/help.h"

#include "clients/kiln/terminal.h"

#include <stdio.h>

#define FOR_EACH_OPTION(each, id)                                                                                      \
    for (const option *each = options; each < options + OPTION_COUNT; each++) /* NOLINT(bugprone-macro-parentheses) */ \
        if (option_is_for(each, id))

static void print_overview(void) {
    puts("Usage: kiln COMMAND [OPTION...]\n\n  kiln render chair.glb -o chair.png\n");
    for (command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("  %-12s%s\n", commands[id].name, commands[id].help);
    }
    puts("\nkiln COMMAND --help lists its options. RAYKILN_URL and RAYKILN_TOKEN name the server and your token.\n"
         "Without them kiln uses this machine's daemon, and render starts one if none is running.");
}

void help_print(command_id id) {
    if (id == COMMAND_COUNT) {
        print_overview();
        return;
    }
    printf("Usage: kiln %s [OPTION...] %s\n%s.\n\n", commands[id].name, commands[id].operands, commands[id].help);
    FOR_EACH_OPTION(each, id) {
        int width = each->letter ? printf("  -%c, ", each->letter) : printf("      ");
        width += printf("--%s %s", each->name, each->value ? each->value : "");
        printf("%*s%s\n", 29 - width, "", each->help);
        if (each->words) {
            printf("%29s(%s)\n", "", each->words);
        }
    }
}

static bool takes_files(command_id id) {
    return strncmp(commands[id].operands, "FILE", 4) == 0;
}

static bool takes_path(const option *each) {
    return each == &options[OPTION_OUTPUT] || each == &options[OPTION_ALLOW];
}

static const char *or_nothing(const char *text) {
    return text ? text : "";
}

static void print_bash_commands(void) {
    for (command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("    %s) words='%s' files=%s options='", commands[id].name, or_nothing(commands[id].words),
               takes_files(id) ? "yes" : "");
        FOR_EACH_OPTION(each, id) {
            printf("--%s ", each->name);
        }
        puts("' ;;");
    }
    printf("    *) options='--help --version' words='");
    for (command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("%s ", commands[id].name);
    }
    puts("' ;;");
}

static void print_bash(void) {
    puts("_kiln() {\n    local words='' options='' files='' command=''\n"
         "    ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}\n    case $command in");
    print_bash_commands();
    puts("    esac\n    [[ $2 == -* ]] && words=$options files=''\n    case $3 in");
    FOR_EACH_OPTION(each, COMMAND_COUNT) {
        if (each->value) {
            printf(each->letter ? "    --%s | -%c" : "    --%s", each->name, each->letter);
            printf(") words='%s' files=%s ;;\n", or_nothing(each->words), takes_path(each) ? "yes" : "");
        }
    }
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
         "    if [[ $files ]]; then compopt -o default; fi\n}\ncomplete -F _kiln kiln");
}

static void print_zsh_option(const option *each, const char *dashes, const char *name) {
    printf(" \\\n        '*%s%s[%s]", dashes, name, each->help);
    if (each->words) {
        printf(":%s:(%s)", each->name, each->words);
    } else if (each->value) {
        printf(":%s:%s", each->name, takes_path(each) ? "_files" : " ");
    }
    putchar('\'');
}

static void print_zsh(void) {
    puts("#compdef kiln\n_kiln() {\n    if ((CURRENT == 2)); then\n        local -a names=(");
    for (command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("            '%s:%s'\n", commands[id].name, commands[id].help);
    }
    puts("        )\n        _describe command names\n        return\n    fi\n"
         "    shift words\n    ((CURRENT--))\n    case $words[1] in");
    for (command_id id = 0; id < COMMAND_COUNT; id++) {
        printf("    %s) _arguments", commands[id].name);
        FOR_EACH_OPTION(each, id) {
            print_zsh_option(each, "--", each->name);
            if (each->letter) {
                print_zsh_option(each, "-", (char[]){each->letter, 0});
            }
        }
        if (commands[id].words) {
            printf(" '1:word:(%s)'", commands[id].words);
        }
        puts(takes_files(id) ? " '*:file:_files' ;;" : " '*: : ' ;;");
    }
    puts("    esac\n}\nif [[ $funcstack[1] == _kiln ]]; then _kiln \"$@\"; else compdef _kiln kiln; fi");
}

static void print_fish_option(const char *command_name, const option *each) {
    printf("complete -c kiln -n '__fish_seen_subcommand_from %s' -l %s -d '%s'", command_name, each->name, each->help);
    if (each->letter) {
        printf(" -s %c", each->letter);
    }
    if (each->value) {
        printf(takes_path(each) ? " -rF" : " -xa '%s'", or_nothing(each->words));
    }
    putchar('\n');
}

static void print_fish(void) {
    puts("complete -c kiln -f");
    for (command_id id = 0; id < COMMAND_COUNT; id++) {
        const command *chosen = &commands[id];
        printf("complete -c kiln -n __fish_use_subcommand -a %s -d '%s'\n", chosen->name, chosen->help);
        printf("complete -c kiln -n '__fish_seen_subcommand_from %s' -a '%s'%s\n", chosen->name,
               or_nothing(chosen->words), takes_files(id) ? " -F" : "");
        FOR_EACH_OPTION(each, id) {
            print_fish_option(chosen->name, each);
        }
    }
}

bool help_print_completion(const char *shell) {
    if (strcmp(shell, "bash") == 0) {
        print_bash();
    } else if (strcmp(shell, "zsh") == 0) {
        print_zsh();
    } else if (strcmp(shell, "fish") == 0) {
        print_fish();
    } else {
        return fail(STATUS_USAGE, "there are completions for bash, zsh and fish");
    }
    return true;
}
