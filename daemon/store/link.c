#include "daemon/store/link.h"

#include "daemon/store/token.h"

#include <inttypes.h>
#include <nettle/memops.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAC_BYTES = 16
};

bool link_key_load(sql *out, link_key *key, kiln_error *error) {
    token_secret secret = {{0}};
    (void)token_generate(&secret, &out->failure);
    sql_run(out, sql_query(out, "INSERT OR IGNORE INTO facts VALUES ('link_key', ?)", "t", secret.text));
    sqlite3_stmt *row = sql_query(out, "SELECT value FROM facts WHERE name = 'link_key'", "");
    while (sql_row(out, row)) {
        const char *text = sql_text(out, row, 0);
        hmac_sha256_set_key(key, strlen(text), (const uint8_t *)text);
    }
    return sql_end(out, error);
}

link_signature link_sign(const link_key *key, const job_id *job, const token_id *token, usec expires) {
    link_signature signature = {{0}};
    size_t length =
        (size_t)snprintf(signature.text, sizeof signature.text, "%s.%" PRIx64 ".", token->text, (uint64_t)expires);
    link_key state = *key;
    uint8_t mac[MAC_BYTES];
    hmac_sha256_update(&state, length, (const uint8_t *)signature.text);
    hmac_sha256_update(&state, strlen(job->text), (const uint8_t *)job->text);
    hmac_sha256_digest(&state, sizeof mac, mac);
    base16_encode_update(signature.text + length, sizeof mac, mac);
    return signature;
}

bool link_verify(const link_key *key, const job_id *job, const char *text, token_id *token, usec *expires) {
    size_t length = strlen(text);
    if (length < sizeof token->text) {
        return false;
    }
    *token = (token_id){{0}};
    memcpy(token->text, text, sizeof token->text - 1);
    *expires = strtoll(text + sizeof token->text, NULL, 16);
    link_signature expected = link_sign(key, job, token, *expires);
    return length == strlen(expected.text) && memeql_sec(text, expected.text, length);
}
