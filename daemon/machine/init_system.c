#include "daemon/machine/init_system.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

bool init_take_socket(int *out, kiln_error *error) {
    int count = sd_listen_fds(true);
    if (count < 0 || count > 1 ||
        (count && sd_is_socket_inet(SD_LISTEN_FDS_START, AF_UNSPEC, SOCK_STREAM, 1, 0) <= 0)) {
        return error_set(error, ERROR_INVALID,
                         "the socket unit must have one ListenStream, with a TCP port; an empty `ListenStream=` line "
                         "clears those before it");
    }
    *out = count ? SD_LISTEN_FDS_START : -1;
    return true;
}

usec init_watchdog_period(void) {
    uint64_t limit = 0;
    return sd_watchdog_enabled(false, &limit) > 0 ? (usec)(limit / 4) : 0;
}

void init_report_alive(void) {
    (void)sd_notify(false, "WATCHDOG=1");
}

void init_report_ready(const char *status) {
    (void)sd_notifyf(false, "READY=1\nSTATUS=%s", status);
}

void init_report_reloading(void) {
    (void)sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_steady());
}

void init_report_stopping(void) {
    (void)sd_notify(false, "STOPPING=1\nSTATUS=saving the running jobs");
}
