#include "daemon/queue/access.h"

#include "daemon/queue/events.h"
#include "daemon/store/holdings.h"
#include "daemon/store/token.h"

#include <stdlib.h>
#include <string.h>

bool access_refuse(bool is_link, kiln_error *error) {
    return error_set(error, ERROR_UNAUTHORIZED,
                     is_link ? "the link is wrong or has expired; get the job again for a new one"
                             : "the token is wrong, or has expired or been revoked");
}

const token_record *access_find_token(service *daemon, const token_id *id, kiln_error *error) {
    token_record *token = &daemon->token_cache[strtoull(id->text, NULL, 16) % TOKEN_CACHE_SLOTS];
    bool is_cached = token->id.text[0] && strcmp(token->id.text, id->text) == 0;
    if (!is_cached && !token_rows_find(&daemon->db.reader, id, token, error)) {
        if (error->code == ERROR_NOT_FOUND) {
            access_refuse(false, error);
        }
        return NULL;
    }
    if (token->expires && token->expires <= clock_wall()) {
        access_refuse(false, error);
        return NULL;
    }
    return token;
}

void access_tokens_ended(service *daemon) {
    memset(daemon->token_cache, 0, sizeof daemon->token_cache);
    events_wake_all(daemon);
}

bool access_check(service *daemon, const caller *who, caller_kind least, kiln_error *error) {
    static const char *const refusals[] = {
        [CALLER_LINK] = "a link can only read its job; send a token",
        [CALLER_VISITOR] = "a visitor's token can only submit, read and cancel its own jobs",
        [CALLER_USER] = "only an administrator may do this",
    };
    bool is_link = who->kind == CALLER_LINK;
    if (!access_find_token(daemon, &who->token, error)) {
        return error->code == ERROR_UNAUTHORIZED && access_refuse(is_link, error);
    }
    if (is_link && who->link_expires <= clock_wall()) {
        return access_refuse(true, error);
    }
    return who->kind >= least || error_set(error, ERROR_FORBIDDEN, "%s", refusals[who->kind]);
}

bool access_check_unlocked(service *daemon, const caller *who, caller_kind least, kiln_error *error) {
    pthread_mutex_lock(&daemon->lock);
    bool ok = access_check(daemon, who, least, error);
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

bool access_may_see(const caller *who, const job_record *job) {
    switch (who->kind) {
    case CALLER_LINK:
        return strcmp(who->job.text, job->shown.id.text) == 0;
    case CALLER_VISITOR:
        return strcmp(who->token.text, job->visitor.text) == 0;
    case CALLER_USER:
        return strcmp(who->user, job->shown.owner) == 0;
    case CALLER_ADMINISTRATOR:
        break;
    }
    return true;
}

job_scope access_scope(const caller *who) {
    return (job_scope){.owner = who->user, .visitor = who->kind == CALLER_VISITOR ? who->token.text : NULL};
}

bool access_may_use_asset(service *daemon, const caller *who, const digest *name) {
    sql *in = &daemon->db.reader;
    return (who->kind != CALLER_VISITOR || token_rows_lists_asset(in, &who->token, name)) &&
           assets_include(in, who->user, name);
}

bool access_find_asset(service *daemon, const caller *who, const digest *name, asset_snapshot *out, kiln_error *error) {
    sql *in = &daemon->db.reader;
    if (!access_may_use_asset(daemon, who, name)) {
        return sql_end(in, error) && asset_not_found(error);
    }
    return assets_find(in, who->user, name, out, error);
}

bool access_load_first_token(service *daemon, kiln_error *error) {
    token_record token = {.kind = CALLER_ADMINISTRATOR, .user = FIRST_USER, .created = clock_wall()};
    pthread_mutex_lock(&daemon->write_lock);
    bool ok = token_load(daemon->root.text, &token.hash, error);
    if (ok) {
        token.id = token_id_of(&token.hash);
        sql *out = database_begin(&daemon->db, true);
        token_rows_set_first(out, &token);
        ok = sql_end(out, error);
    }
    if (ok) {
        pthread_mutex_lock(&daemon->lock);
        daemon->first_token = token.id;
        access_tokens_ended(daemon);
        pthread_mutex_unlock(&daemon->lock);
    }
    pthread_mutex_unlock(&daemon->write_lock);
    return ok;
}
