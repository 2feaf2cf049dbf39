/* Copies kiln.1.in from standard input, with the commands and options in place of the lines that ask for them. */
#include "clients/kiln/options.h"

#include <stdio.h>

static void print_commands(void) {
    for (const command *each = commands; each < commands + COMMAND_COUNT; each++) {
        printf(".TP\n.BI \"kiln %s\" \" %s\"\n%s.\n", each->name, each->operands, each->help);
    }
}

static void print_option(const option *each) {
    printf(each->letter ? ".TP\n.BI \"\\-%c, \\-\\-" : ".TP\n.BI \"\\-\\-", each->letter);
    for (const char *c = each->name; *c; c++) {
        printf(*c == '-' ? "\\%c" : "%c", *c);
    }
    printf("\" \" %s\"\n%s.\n", each->value ? each->value : "", each->help);
    if (each->words) {
        printf("Values: %s.\n", each->words);
    }
    if (!option_is_for(each, COMMAND_DEVICES)) {
        const char *before = "For";
        for (command_id id = 0; id < COMMAND_COUNT; id++) {
            if (option_is_for(each, id)) {
                printf("%s \\fB%s\\fR", before, commands[id].name);
                before = ",";
            }
        }
        puts(".");
    }
}

int main(void) {
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "@commands@\n") == 0) {
            print_commands();
        } else if (strcmp(line, "@options@\n") == 0) {
            for (option_id id = 0; id < OPTION_COUNT; id++) {
                print_option(&options[id]);
            }
        } else {
            printf("%s", line);
        }
    }
    return fflush(stdout) != 0;
}
