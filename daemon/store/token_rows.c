#include "daemon/store/token_rows.h"

#define SELECT_TOKENS "SELECT id, hash, kind, user, issuer, created, expires, max_pixels, max_seconds FROM tokens "
#define EXPIRED "FROM tokens WHERE expires > 0 AND expires <= ?"

void token_rows_add(sql *out, const token_record *token, const digest *assets, size_t asset_count) {
    sql_run(out,
            sql_query(out, "INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, nullif(?, ''), ?, ?, ?, ?)", "ttittiiid",
                      token->id.text, token->hash.hex, (int64_t)token->kind, token->user, token->issuer.text,
                      token->created, token->expires, (int64_t)token->max_pixels, token->max_seconds));
    for (size_t i = 0; i < asset_count; i++) {
        sql_run(out, sql_query(out, "INSERT OR IGNORE INTO token_assets VALUES (?, ?)", "tt", token->id.text,
                               assets[i].hex));
    }
}

void token_rows_set_first(sql *out, const token_record *token) {
    const char *id = token->id.text;
    sql_run(out,
            sql_query(out,
                      "DELETE FROM tokens WHERE id != ? AND id = (SELECT value FROM facts WHERE name = 'first_token')",
                      "t", id));
    sql_run(out, sql_query(out,
                           "INSERT INTO facts VALUES ('first_token', ?1) ON CONFLICT (name) DO UPDATE SET value = ?1 "
                           "WHERE value != ?1",
                           "t", id));
    token_rows_add(out, token, NULL, 0);
}

void token_rows_delete(sql *out, const token_id *id) {
    sql_run(out, sql_query(out, "DELETE FROM tokens WHERE id = ?", "t", id->text));
}

void token_rows_delete_expired(sql *out, usec now) {
    sql_run(out, sql_query(out, "DELETE " EXPIRED, "i", now));
}

static token_record read_token(sql *in, sqlite3_stmt *row) {
    token_record token = {.kind = (caller_kind)sqlite3_column_int(row, 2),
                          .created = sqlite3_column_int64(row, 5),
                          .expires = sqlite3_column_int64(row, 6),
                          .max_pixels = (uint64_t)sqlite3_column_int64(row, 7),
                          .max_seconds = sqlite3_column_double(row, 8)};
    sql_chars(in, row, 0, token.id.text, sizeof token.id.text);
    sql_chars(in, row, 1, token.hash.hex, sizeof token.hash.hex);
    sql_chars(in, row, 3, token.user, sizeof token.user);
    sql_chars(in, row, 4, token.issuer.text, sizeof token.issuer.text);
    return token;
}

bool token_not_found(kiln_error *error) {
    return error_set(error, ERROR_NOT_FOUND, "there is no token with this id");
}

bool token_rows_find(sql *in, const token_id *id, token_record *out, kiln_error *error) {
    sqlite3_stmt *row = sql_query(in, SELECT_TOKENS "WHERE id = ?", "t", id->text);
    bool found = sql_row(in, row);
    token_record token = found ? read_token(in, row) : (token_record){0};
    if (!sql_end(in, error) || !(found || token_not_found(error))) {
        return false;
    }
    *out = token;
    return true;
}

static void read_assets(sql *in, arena *memory, token_snapshot *token) {
    sqlite3_stmt *rows = sql_query(in, "SELECT sha256 FROM token_assets WHERE token = ?", "t", token->id.text);
    size_t most = sql_count(in, rows);
    digest *assets = sql_alloc(in, memory, most, sizeof *assets);
    while (token->limits.asset_count < most && sql_row(in, rows)) {
        sql_chars(in, rows, 0, assets[token->limits.asset_count++].hex, sizeof assets->hex);
    }
    token->limits.assets = assets;
}

const token_snapshot *token_rows_list(sql *in, const char *user, usec now, arena *memory, size_t *count,
                                      kiln_error *error) {
    sqlite3_stmt *rows =
        sql_query(in, SELECT_TOKENS "WHERE (?1 IS NULL OR user = ?1) AND (expires = 0 OR expires > ?2) ORDER BY rowid",
                  "ti", user, now);
    size_t most = sql_count(in, rows);
    token_snapshot *tokens = sql_alloc(in, memory, most, sizeof *tokens);
    for (*count = 0; *count < most && sql_row(in, rows); ++*count) {
        token_record token = read_token(in, rows);
        tokens[*count] = (token_snapshot){.id = token.id,
                                          .kind = token.kind,
                                          .user = sql_string(in, rows, 3, memory),
                                          .created = token.created,
                                          .expires = token.expires,
                                          .limits = {.max_pixels = token.max_pixels, .max_seconds = token.max_seconds}};
        read_assets(in, memory, &tokens[*count]);
    }
    return sql_end(in, error) ? tokens : NULL;
}

bool token_rows_lists_asset(sql *in, const token_id *id, const digest *asset) {
    return sql_integer(
        in, sql_query(in, "SELECT 1 FROM token_assets WHERE token = ? AND sha256 = ?", "tt", id->text, asset->hex));
}

uint64_t token_rows_count(sql *in, const char *user) {
    return (uint64_t)sql_integer(in, sql_query(in, "SELECT count(*) FROM tokens WHERE user = ?", "t", user));
}

bool token_rows_any_expired(sql *in, usec now) {
    return sql_integer(in, sql_query(in, "SELECT 1 " EXPIRED " LIMIT 1", "i", now));
}
