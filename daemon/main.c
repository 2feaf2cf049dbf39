/* kilnd: the service with the HTTP API in front of it, or one of the service's children. */
#include "api/server.h"
#include "daemon/children/roles.h"
#include "daemon/config/options.h"
#include "daemon/machine/device_list.h"
#include "daemon/machine/init_system.h"
#include "daemon/machine/url_file.h"
#include "daemon/service.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

typedef struct {
    int argc;
    char **argv;
    kilnd_options options; /* Those in force. */
    service *jobs;
    api_server *api;
} program;

/* Threads inherit the mask, so the returned signals reach only the main thread's wait. */
static sigset_t prepare_process(void) {
    umask(077);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Both become errors of the call that caused them. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    return awaited;
}

static void report_ready(const program *kilnd, const char *remark) {
    char status[256];
    (void)snprintf(status, sizeof status, "listening on %s%s", api_url(kilnd->api), remark);
    init_report_ready(status);
}

static bool take_new_settings(program *kilnd, name_list *held_back, kiln_error *error) {
    kilnd_options next;
    if (!options_parse(kilnd->argc, kilnd->argv, &next, error)) {
        return false;
    }
    *held_back = settings_hold_back(&kilnd->options.values, &next.values);
    if (!api_reload(kilnd->api, &next.values.http, error)) {
        return false;
    }
    service_reload(kilnd->jobs, &next.values);
    kilnd->options = next;
    return true;
}

static void reload(program *kilnd) {
    name_list held_back;
    kiln_error error;
    init_report_reloading();
    if (!take_new_settings(kilnd, &held_back, &error)) {
        log_line(LEVEL_ERROR, "kept the old settings: %s", error.message);
        report_ready(kilnd, "; the last reload failed");
    } else if (*held_back.text) {
        log_line(LEVEL_WARNING, "reloaded the settings; restart to change %s", held_back.text);
        report_ready(kilnd, "; some settings need a restart");
    } else {
        log_line(LEVEL_INFO, "reloaded the settings");
        report_ready(kilnd, "");
    }
}

static void run_until_stopped(program *kilnd, const sigset_t *awaited) {
    usec period = init_watchdog_period();
    struct timespec timeout = {period / USEC_PER_SECOND, period % USEC_PER_SECOND * 1000};
    for (int received = 0; received != SIGTERM && received != SIGINT;) {
        if (received == SIGHUP) {
            reload(kilnd);
        }
        if (period && service_is_responsive(kilnd->jobs)) {
            init_report_alive();
        }
        received = sigtimedwait(awaited, NULL, period ? &timeout : NULL);
    }
}

static bool serve(program *kilnd, int inherited, kiln_error *error) {
    const settings *values = &kilnd->options.values;
    sigset_t awaited = prepare_process();
    kilnd->jobs = service_start(values, error);
    kilnd->api = kilnd->jobs ? api_start(kilnd->jobs, &values->http, inherited, error) : NULL;
    if (kilnd->api) {
        if (!values->http.no_auth) {
            log_line(LEVEL_INFO, "the token is in %s/admin.token", values->store.data_folder);
        }
        if (inherited >= 0) {
            log_line(LEVEL_INFO, "using systemd's socket in place of the listen setting");
        }
        int url_file = url_file_publish(values->store.data_folder, api_url(kilnd->api));
        printf("listening on %s\n", api_url(kilnd->api));
        (void)fflush(stdout);
        report_ready(kilnd, "");
        run_until_stopped(kilnd, &awaited);
        url_file_withdraw(url_file);
        init_report_stopping();
        log_line(LEVEL_INFO, "stopping");
    }
    api_stop(kilnd->api);
    service_stop(kilnd->jobs);
    return kilnd->api != NULL;
}

static bool check_devices_and_print(const settings *values, kiln_error *error) {
    device_list devices;
    if (*values->engine.devices && !device_list_find(&values->engine, &devices, error)) {
        return false;
    }
    settings_print(values, stdout);
    return true;
}

static int run(program *kilnd, kiln_error *error) {
    if (!options_parse(kilnd->argc, kilnd->argv, &kilnd->options, error)) {
        return EXIT_USAGE;
    }
    const settings *values = &kilnd->options.values;
    int inherited = -1;
    switch (kilnd->options.action) {
    case ACTION_SERVE:
        if (!api_check(&values->http, error) || !init_take_socket(&inherited, error)) {
            return EXIT_USAGE;
        }
        return serve(kilnd, inherited, error) ? 0 : EXIT_FAILED;
    case ACTION_CHECK_CONFIG:
        return api_check(&values->http, error) && check_devices_and_print(values, error) ? 0 : EXIT_USAGE;
    case ACTION_HELP:
        options_print_help(stdout);
        break;
    case ACTION_VERSION:
        puts("kilnd " RAYKILN_VERSION);
        break;
    }
    return 0;
}

int main(int argc, char **argv) {
    int status = 0;
    if (role_run(argc, argv, &status)) {
        return status;
    }
    kiln_error error;
    status = run(&(program){.argc = argc, .argv = argv}, &error);
    if (status) {
        log_line(LEVEL_ERROR, "%s", error.message);
    }
    return status;
}
