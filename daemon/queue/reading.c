#include "daemon/queue/reading.h"

#include "daemon/queue/accounts.h"
#include "daemon/queue/keeper.h"

#include <string.h>

#define LONGEST_WAIT (120 * USEC_PER_SECOND)

static bool has_text(byte_span text, const char *part) {
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

/* A key may be spelt with escapes. */
static bool is_costly(byte_span text) {
    return text.size > LIMIT_CHEAP_BYTES || has_text(text, "\"expression") || has_text(text, "\\u00");
}

bool reading_begin(service *daemon, const caller *who, byte_span text, account **turn, kiln_error *error) {
    *turn = NULL;
    if (!is_costly(text)) {
        return true;
    }
    usec deadline = clock_steady() + LONGEST_WAIT;
    pthread_mutex_lock(&daemon->lock);
    for (account *user = NULL; !*turn && (user = accounts_get(daemon, who->user, error));) {
        if (daemon->readings < LIMIT_READINGS && user->readings < LIMIT_READINGS / 2) {
            daemon->readings++;
            user->readings++;
            *turn = user;
        } else if (clock_steady() < deadline) {
            daemon_wait(daemon, &daemon->reading_ended, deadline - clock_steady());
        } else {
            error_set(error, ERROR_TOO_MANY, "too many large documents and formulas are being read at once");
            break;
        }
    }
    pthread_mutex_unlock(&daemon->lock);
    return *turn != NULL;
}

void reading_end(service *daemon, account *turn) {
    if (turn) {
        pthread_mutex_lock(&daemon->lock);
        daemon->readings--;
        turn->readings--;
        pthread_cond_broadcast(&daemon->reading_ended);
        pthread_mutex_unlock(&daemon->lock);
    }
}
