/* The service's calls on tokens and links. */
#include "daemon/queue/access.h"
#include "daemon/queue/accounts.h"
#include "daemon/store/holdings.h"
#include "daemon/store/token.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_TOKENS_OF_USER = 10000,
    LINK_STEPS =
        16, /* A link stays the same for this part of its lifetime, so that browsers can cache what it names. */
};

static caller caller_of(const token_record *token) {
    caller who = {.kind = token->kind, .token = token->id};
    memcpy(who.user, token->user, sizeof who.user);
    return who;
}

bool service_authenticate(service *daemon, const char *token, caller *out, kiln_error *error) {
    digest hash = token_hash(token);
    token_id id = token_id_of(&hash);
    pthread_mutex_lock(&daemon->lock);
    const token_record *known = access_find_token(daemon, &id, error);
    bool ok = known && (token_hashes_match(&known->hash, &hash) || access_refuse(false, error));
    if (ok) {
        *out = caller_of(known);
    }
    pthread_mutex_unlock(&daemon->lock);
    return ok;
}

caller service_administrator(service *daemon) {
    pthread_mutex_lock(&daemon->lock);
    caller who = {.kind = CALLER_ADMINISTRATOR, .user = FIRST_USER, .token = daemon->first_token};
    pthread_mutex_unlock(&daemon->lock);
    return who;
}

link_signature service_sign_link(service *daemon, const caller *who, const job_id *job) {
    if (who->kind == CALLER_LINK) {
        return link_sign(&daemon->link_key, &who->job, &who->token, who->link_expires);
    }
    usec lifetime = daemon->link_lifetime;
    usec expires = clock_wall() + lifetime;
    return link_sign(&daemon->link_key, job, &who->token, expires - expires % (lifetime / LINK_STEPS + 1));
}

bool service_authenticate_link(service *daemon, const char *id, const char *signature, caller *out, kiln_error *error) {
    caller who = {.kind = CALLER_LINK};
    if (!job_id_parse(id, &who.job) ||
        !link_verify(&daemon->link_key, &who.job, signature, &who.token, &who.link_expires)) {
        return access_refuse(true, error);
    }
    pthread_mutex_lock(&daemon->lock);
    const token_record *token =
        access_check(daemon, &who, CALLER_LINK, error) ? access_find_token(daemon, &who.token, error) : NULL;
    if (token) {
        memcpy(who.user, token->user, sizeof who.user);
        *out = who;
    }
    pthread_mutex_unlock(&daemon->lock);
    return token != NULL;
}

/* ---- Making tokens ---- */

static bool check_user_name(const char *name, kiln_error *error) {
    size_t length = 0;
    while (name[length] && (isalnum((unsigned char)name[length]) || strchr("._-@", name[length]))) {
        length++;
    }
    return (length && !name[length] && length <= LIMIT_USER_NAME_BYTES) ||
           error_set(error, ERROR_INVALID, "a user's name is 1 to %d ASCII letters, digits and \"._-@\"",
                     LIMIT_USER_NAME_BYTES);
}

static bool check_request(const caller *who, const token_request *request, const char *user, kiln_error *error) {
    const visitor_limits *limits = &request->limits;
    if (who->kind != CALLER_ADMINISTRATOR && (request->kind != CALLER_VISITOR || strcmp(user, who->user) != 0)) {
        return error_set(error, ERROR_FORBIDDEN,
                         "only an administrator makes tokens for users; ask for {\"scope\": \"render\"} to get one for "
                         "your visitors");
    }
    if (request->kind != CALLER_VISITOR && (limits->max_pixels || limits->max_seconds != 0 || limits->asset_count)) {
        return error_set(error, ERROR_INVALID, "assets, max_pixels and max_seconds are for the scope \"render\" only");
    }
    if (limits->asset_count > LIMIT_TOKEN_ASSETS) {
        return error_set(error, ERROR_TOO_LARGE, "a token may list at most %d assets", LIMIT_TOKEN_ASSETS);
    }
    if (request->kind == CALLER_LINK || request->expires_in < 0 || request->expires_in > LIMIT_LIFETIME ||
        !isfinite(limits->max_seconds) || limits->max_seconds < 0) {
        return error_set(error, ERROR_INVALID, "the token's scope, expires_in or max_seconds is out of range");
    }
    return check_user_name(user, error);
}

/* With both locks, so that the issuer cannot be revoked meanwhile. */
static bool draft_token(service *daemon, const caller *who, const token_request *request, token_record *token,
                        kiln_error *error) {
    const char *user = request->user ? request->user : who->user;
    if (!access_check(daemon, who, CALLER_USER, error) || !check_request(who, request, user, error)) {
        return false;
    }
    const token_record *issuer = access_find_token(daemon, &who->token, error);
    if (!issuer || !accounts_get(daemon, user, error)) {
        return false;
    }
    token->kind = request->kind;
    (void)snprintf(token->user, sizeof token->user, "%s", user);
    token->created = clock_wall();
    token->expires = request->expires_in ? token->created + request->expires_in : 0;
    token->max_pixels = request->limits.max_pixels;
    token->max_seconds = request->limits.max_seconds;
    if (request->kind == CALLER_VISITOR) {
        token->issuer = issuer->id;
        token->expires = usec_first_limit(token->expires, issuer->expires);
    }
    return true;
}

static bool write_token(service *daemon, const token_record *token, const visitor_limits *limits, kiln_error *error) {
    sql *out = database_begin(&daemon->db, true);
    if (token->kind == CALLER_VISITOR && token_rows_count(out, token->user) >= MOST_TOKENS_OF_USER) {
        error_set(&out->failure, ERROR_TOO_MANY, "a user may have at most %d tokens; revoke some, or let them expire",
                  MOST_TOKENS_OF_USER);
    }
    holdings_add_user(out, token->user);
    token_rows_add(out, token, limits->assets, limits->asset_count);
    return sql_end(out, error);
}

bool service_create_token(service *daemon, const caller *who, const token_request *request, arena *memory,
                          token_snapshot *out, token_secret *secret, kiln_error *error) {
    token_record *token = arena_alloc(memory, 1, sizeof *token);
    if (!token) {
        return error_no_memory(error);
    }
    if (!token_generate(secret, error)) {
        return false;
    }
    token->hash = token_hash(secret->text);
    token->id = token_id_of(&token->hash);
    pthread_mutex_lock(&daemon->write_lock);
    pthread_mutex_lock(&daemon->lock);
    bool ok = draft_token(daemon, who, request, token, error);
    pthread_mutex_unlock(&daemon->lock);
    ok = ok && write_token(daemon, token, &request->limits, error);
    pthread_mutex_unlock(&daemon->write_lock);
    if (ok) {
        log_line(LEVEL_INFO, "token %s of %s: made by %s", token->id.text, token->user, who->user);
        *out = (token_snapshot){token->id, token->kind, token->user, token->created, token->expires, request->limits};
    }
    return ok;
}

/* ---- Listing and revoking. These use the writer's connection, which leaves the lock free during a long list. ---- */

const token_snapshot *service_list_tokens(service *daemon, const caller *who, arena *memory, size_t *count,
                                          kiln_error *error) {
    if (!access_check_unlocked(daemon, who, CALLER_USER, error)) {
        return NULL;
    }
    const char *user = who->kind == CALLER_ADMINISTRATOR ? NULL : who->user;
    pthread_mutex_lock(&daemon->write_lock);
    const token_snapshot *tokens = token_rows_list(&daemon->db.writer, user, clock_wall(), memory, count, error);
    pthread_mutex_unlock(&daemon->write_lock);
    return tokens;
}

static bool find_revocable(service *daemon, const caller *who, const char *id, token_record *token, kiln_error *error) {
    token_id key = {{0}};
    if (strlen(id) != sizeof key.text - 1) {
        return token_not_found(error);
    }
    memcpy(key.text, id, sizeof key.text);
    if (!token_rows_find(&daemon->db.writer, &key, token, error)) {
        return false;
    }
    if (who->kind != CALLER_ADMINISTRATOR && strcmp(token->user, who->user) != 0) {
        return token_not_found(error);
    }
    if (token->kind > who->kind) {
        return error_set(error, ERROR_FORBIDDEN, "only an administrator may revoke an administrator's token");
    }
    return strcmp(id, daemon->first_token.text) != 0 ||
           error_set(error, ERROR_CONFLICT,
                     "this is the token in admin.token; to replace it, remove that file and reload the daemon");
}

bool service_revoke_token(service *daemon, const caller *who, const char *id, kiln_error *error) {
    token_record token = {0};
    pthread_mutex_lock(&daemon->write_lock);
    bool ok = access_check_unlocked(daemon, who, CALLER_USER, error) && find_revocable(daemon, who, id, &token, error);
    if (ok) {
        sql *out = database_begin(&daemon->db, true);
        token_rows_delete(out, &token.id);
        ok = sql_end(out, error);
    }
    pthread_mutex_unlock(&daemon->write_lock);
    if (ok) {
        pthread_mutex_lock(&daemon->lock);
        access_tokens_ended(daemon);
        pthread_mutex_unlock(&daemon->lock);
        log_line(LEVEL_INFO, "token %s of %s: revoked by %s", token.id.text, token.user, who->user);
    }
    return ok;
}
