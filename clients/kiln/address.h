/* Which server to talk to, and with which token. */
#pragma once

#include <stdbool.h>

typedef struct {
    char url[2048]; /* With no slash at its end. */
    char token[512];
    bool is_named;       /* By the user. */
    bool is_guessed;     /* Nothing names it, and no daemon of the user's is known to run. */
    bool token_is_local; /* It came from a data folder. */
    bool is_loopback;
} address;

/* `url` is NULL for the default. Unless RAYKILN_TOKEN is set, the token is that of the running daemon on this machine
 * which has this address, or else empty. */
bool address_find(const char *url, address *out);
/* The address and the token of the daemon that runs on a data folder. False, with no message, if there is none. */
bool address_of_folder(const char *folder, address *out);
/* For a daemon that went away: another program may have its port now. False until it is back. */
bool address_renew(address *server);
