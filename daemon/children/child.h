/* A child process, from the daemon's side. Nothing here blocks but child_wait, child_read and child_finish.
 * A child dies with the thread that started it. Start from {0}. */
#pragma once

#include "daemon/children/protocol.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;      /* 0 if there is no process. */
    int fd;         /* Its standard input and output. */
    bool connected; /* False once it has hung up or been killed, while it waits to be reaped. */
    size_t received;
    message incoming;
    bool has_failed; /* Once it is reaped: it did not exit with 0. */
} child;

/* Runs this program with the arguments, which end with NULL. `variable` is NAME=VALUE for its environment, or NULL. */
bool child_start(child *process, const char *const *arguments, const char *variable, kiln_error *error);
/* Orders are few, so a child that has no room for one is stuck, and is killed. */
void child_send(child *process, const message *order);
void child_send_bytes(child *process, const void *data, size_t size);
/* False if no whole message has arrived. A child that sends one that is not sound is killed. */
bool child_receive(child *process, message *out);
/* Waits until there is something to receive. False once the child is disconnected or the steady clock is past
 * `deadline`. */
bool child_wait(const child *process, usec deadline);
/* Waits for exactly these bytes, and fails as child_wait does. For a child on which child_receive is not used. */
bool child_read(child *process, void *out, size_t size, usec deadline);
void child_kill(child *process);
/* True if a disconnected child has gone, with how it ended in `ending`, and the signal that ended it or 0 in
 * `signal_number` unless that is NULL. Its pid is then 0. */
bool child_reap(child *process, int *signal_number, kiln_error *ending);
/* Tells the child to exit, which it does by hanging up. */
void child_dismiss(const child *process);
/* Tells the child to exit, kills it if it is still there at the deadline, and reaps it. Takes one with no process.
 * Returns the signal that ended it, or 0. */
int child_finish(child *process, usec deadline);

/* What to give poll() as its timeout. */
int milliseconds_until(usec deadline);
