/* What the daemon and systemd tell each other. Without systemd, these do nothing. */
#pragma once

#include "core/base/error.h"
#include "daemon/clock.h"

/* The socket of a socket unit, or -1. Call it before starting a thread or a child, which must not inherit it. */
bool init_take_socket(int *out, kiln_error *error);
/* How often to call init_report_alive, or 0 if nothing watches. */
usec init_watchdog_period(void);

void init_report_alive(void);
/* After the start and after each reload. `systemctl status` shows the text. */
void init_report_ready(const char *status);
void init_report_reloading(void);
void init_report_stopping(void);
