/* The daemon, from a child's side. */
#pragma once

#include "daemon/children/protocol.h"

/* Call it first. It ties the process's life to the daemon's, and sends whatever a library prints to the log. */
bool parent_connect(void);
/* Unties it again, for a process that must tidy up. Reports to a daemon that has gone are then dropped. */
void parent_outlive(void);

/* Another form for the messages. `send` is called by one thread at a time. */
typedef struct {
    bool (*receive)(message *out);
    void (*send)(const message *report);
} parent_link;

/* Call it before the process starts threads. */
void parent_use_link(const parent_link *link);
bool parent_receive_bytes(void *out, size_t size);
void parent_send_bytes(const void *data, size_t size);

/* Waits for the next order. False once the daemon has hung up. One thread at a time. */
bool parent_receive(message *out);
/* From any thread. */
void parent_send(const message *report);
/* A REPORT_PIECE and its bytes. */
void parent_send_piece(bool is_name, const void *data, size_t size);
