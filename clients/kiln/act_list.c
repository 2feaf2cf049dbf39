/* The commands that list jobs, devices, tokens and assets, and that make and remove the last two. */
#include "clients/kiln/actions.h"
#include "clients/kiln/terminal.h"

#include <stdlib.h>

typedef struct {
    const char *key; /* Of the list in the reply. */
    const char *heading;
    void (*print_row)(const cJSON *item);
} listing;

static bool list(connection *link, const command_line *line, target path, listing kind) {
    target_add(&path, "limit", line->values[OPTION_LIMIT]);
    target_add(&path, "after", line->values[OPTION_AFTER]);
    reply answer = {0};
    bool ok = http_call(link, &path, (request){0}, &answer);
    if (ok && line->values[OPTION_JSON]) {
        print_json(answer.text);
    } else if (ok) {
        print_line("%s", kind.heading);
        const cJSON *item = NULL;
        cJSON_ArrayForEach(item, cJSON_GetObjectItem(answer.json, kind.key)) {
            kind.print_row(item);
        }
        if (*json_text(answer.json, "next")) {
            note("There are more: add --after %s", json_text(answer.json, "next"));
        }
    }
    reply_free(&answer);
    return ok;
}

static void print_job(const cJSON *job) {
    const char *created = json_text(job, "created");
    print_line("%-8.8s  %-9s %3d%%  %.19s%s  %-10s  %s", json_text(job, "id"), json_text(job, "state"),
               (int)(100 * json_amount(job, "progress")), created, *created ? "Z" : "", json_text(job, "owner"),
               json_text(job, "name"));
}

bool act_jobs(connection *link, const command_line *line) {
    target path = {"/v1/jobs"};
    target_add(&path, "state", line->values[OPTION_STATE]);
    target_add(&path, "owner", line->values[OPTION_OWNER]);
    return list(link, line, path,
                (listing){"jobs", "ID        STATE     DONE  CREATED               OWNER       NAME", print_job});
}

static void print_device(const cJSON *device) {
    const char *error = json_text(device, "error");
    print_line("%-9s %-14s %4d  %7.1f GiB  %s%s%s", json_text(device, "name"), json_text(device, "state"),
               cJSON_GetArraySize(cJSON_GetObjectItem(device, "jobs")), json_amount(device, "memory_bytes") / 0x1p30,
               json_text(device, "model"), *error ? ": " : "", error);
}

bool act_devices(connection *link, const command_line *line) {
    return list(link, line, (target){"/v1/devices"},
                (listing){"devices", "NAME      STATE          JOBS       MEMORY  MODEL", print_device});
}

static bool remove_each(connection *link, const command_line *line, const char *collection) {
    reply answer = {0};
    bool ok = true;
    for (size_t i = 1; ok && i < line->operand_count; i++) {
        const char *id = line->operands[i];
        const target path = target_of("/v1/%s/%s", collection, id);
        ok = *id && !id[strspn(id, "0123456789abcdefABCDEF-")]
                 ? http_call(link, &path, (request){.method = "DELETE"}, &answer)
                 : fail(STATUS_USAGE, "\"%s\" is not an id; kiln %s lists them", id, collection);
    }
    if (ok) {
        print_json("{}");
    }
    reply_free(&answer);
    return ok;
}

static bool create_token(connection *link, const command_line *line) {
    double lifetime = 0;
    if (!command_line_number(line, OPTION_EXPIRES_IN, &lifetime)) {
        return false;
    }
    cJSON *wanted = cJSON_CreateObject();
    bool ok = (line->operand_count < 2 || cJSON_AddStringToObject(wanted, "user", line->operands[1])) &&
              (!line->values[OPTION_SCOPE] || cJSON_AddStringToObject(wanted, "scope", line->values[OPTION_SCOPE])) &&
              (!line->values[OPTION_EXPIRES_IN] || cJSON_AddNumberToObject(wanted, "expires_in", lifetime));
    char *body = ok ? cJSON_PrintUnformatted(wanted) : NULL;
    reply answer = {0};
    ok = body ? http_call(link, &(target){"/v1/tokens"},
                          (request){.body = {(uint8_t *)body, strlen(body)}, .only_once = true}, &answer)
              : fail_for_memory();
    if (ok && line->values[OPTION_JSON]) {
        print_json(answer.text);
    } else if (ok) {
        note("Token %s of %s, shown only this once:", json_text(answer.json, "id"), json_text(answer.json, "user"));
        print_line("%s", json_text(answer.json, "token"));
    }
    reply_free(&answer);
    free(body);
    cJSON_Delete(wanted);
    return ok;
}

static bool asks_for(const command_line *line, const char *word, size_t least_operands) {
    return line->operand_count >= least_operands && strcmp(line->operands[0], word) == 0;
}

static bool refuse_operands(const command_line *line) {
    return fail(STATUS_USAGE, "usage: kiln %s %s", commands[line->command].name, commands[line->command].operands);
}

static void print_token(const cJSON *token) {
    const char *expires = json_text(token, "expires");
    print_line("%-16s  %-6s  %-24s  %s", json_text(token, "id"), json_text(token, "scope"),
               *expires ? expires : "never", json_text(token, "user"));
}

bool act_tokens(connection *link, const command_line *line) {
    if (line->operand_count == 0) {
        return list(link, line, (target){"/v1/tokens"},
                    (listing){"tokens", "ID                SCOPE   EXPIRES                   USER", print_token});
    }
    if (asks_for(line, "create", 1)) {
        return create_token(link, line);
    }
    return asks_for(line, "revoke", 2) ? remove_each(link, line, "tokens") : refuse_operands(line);
}

static void print_asset(const cJSON *asset) {
    print_line("%-64s  %10.1f  %.10s", json_text(asset, "sha256"), json_amount(asset, "bytes") / 0x1p20,
               json_text(asset, "used"));
}

bool act_assets(connection *link, const command_line *line) {
    if (line->operand_count == 0) {
        const target heading = target_of("%-64s  %10s  USED", "SHA256", "MiB");
        return list(link, line, (target){"/v1/assets"}, (listing){"assets", heading.text, print_asset});
    }
    return asks_for(line, "delete", 2) ? remove_each(link, line, "assets") : refuse_operands(line);
}
