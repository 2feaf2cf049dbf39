/* Lets threads read a picture from the top while another still fills it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct row_gate {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    _Atomic uint32_t rows; /* That may be read. */
    atomic_bool is_abandoned;
} row_gate;

#define ROW_GATE ((row_gate){.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER})

void row_gate_advance(row_gate *gate, uint32_t rows);
/* No more rows will come. */
void row_gate_abandon(row_gate *gate);
/* Waits until this many rows may be read. False if the picture is abandoned instead. */
bool row_gate_await(row_gate *gate, uint32_t rows);
