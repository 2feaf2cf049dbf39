/* A kilnd for one render, on a free loopback port and a temporary folder. It ends with kiln. Start from {0}. */
#pragma once

#include "clients/kiln/address.h"

#include <limits.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    char folder[PATH_MAX];
} private_daemon;

/* `devices` is NULL for kilnd's default. */
bool private_daemon_start(private_daemon *daemon, const char *devices, address *out);
/* Also removes its folder. Takes one that has not started. */
void private_daemon_stop(private_daemon *daemon);
