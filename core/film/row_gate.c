#include "core/film/row_gate.h"

/* Taking the lock makes sure that a reader who has missed the change is waiting by now. */
static void wake_readers(row_gate *gate) {
    pthread_mutex_lock(&gate->lock);
    pthread_mutex_unlock(&gate->lock);
    pthread_cond_broadcast(&gate->moved);
}

void row_gate_advance(row_gate *gate, uint32_t rows) {
    gate->rows = rows;
    wake_readers(gate);
}

void row_gate_abandon(row_gate *gate) {
    gate->is_abandoned = true;
    wake_readers(gate);
}

bool row_gate_await(row_gate *gate, uint32_t rows) {
    if (gate->rows < rows) {
        pthread_mutex_lock(&gate->lock);
        while (gate->rows < rows && !gate->is_abandoned) {
            pthread_cond_wait(&gate->moved, &gate->lock);
        }
        pthread_mutex_unlock(&gate->lock);
    }
    return !gate->is_abandoned;
}
