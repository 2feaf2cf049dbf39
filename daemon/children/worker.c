/* A worker owns one device. Its main thread reads orders, and each seat has a thread that carries them out. */
#include "daemon/children/parent.h"
#include "daemon/children/roles.h"
#include "daemon/children/seat.h"

typedef struct {
    workshop *shop;
    unsigned index;
    pthread_t thread;
} seat_thread;

static void *run_seat(void *context) {
    const seat_thread *self = context;
    seat_serve(self->shop, self->index);
    return NULL;
}

/* Returns when the daemon hangs up. */
static bool serve(workshop *shop, kiln_error *error) {
    seat_thread seats[SEATS_PER_DEVICE];
    unsigned opened = 0;
    for (; opened < SEATS_PER_DEVICE; opened++) {
        seats[opened] = (seat_thread){.shop = shop, .index = opened};
        if (pthread_create(&seats[opened].thread, NULL, run_seat, &seats[opened]) != 0) {
            break;
        }
    }
    bool ok = opened == SEATS_PER_DEVICE || error_set(error, ERROR_SYSTEM, "cannot start a thread");
    if (ok) {
        parent_send(&(message){.kind = REPORT_DEVICE, .device = shop->info});
        message order;
        while (parent_receive(&order) && order.seat < SEATS_PER_DEVICE) {
            turns_take_order(&shop->turns, &order);
        }
    }
    turns_close(&shop->turns);
    for (unsigned i = 0; i < opened; i++) {
        pthread_join(seats[i].thread, NULL);
    }
    return ok;
}

int worker_run(const char *root, device_kind kind, usec spool_wait) {
    message broken = {.kind = REPORT_BROKEN};
    workshop shop = {.root = root,
                     .spool_wait = spool_wait,
                     .kind = kind,
                     .freeing = PTHREAD_RWLOCK_INITIALIZER,
                     .denoising = PTHREAD_MUTEX_INITIALIZER};
    shop.target = device_open(kind, &shop.info, &broken.error);
    bool ok = shop.target != NULL;
    if (ok) {
        turns_open(&shop.turns);
        loaded_scenes_open(&shop.scenes, shop.target, root);
        ok = serve(&shop, &broken.error);
        loaded_scenes_trim(&shop.scenes, &(digest){0}, 0);
        device_close(shop.target);
    }
    if (!ok) {
        parent_send(&broken);
    }
    return ok ? 0 : 1;
}
