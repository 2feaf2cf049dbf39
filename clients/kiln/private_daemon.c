#include "clients/kiln/private_daemon.h"

#include "clients/kiln/terminal.h"
#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become_daemon(const char *folder, const char *devices, int output, int log) {
    const char *arguments[] = {"kilnd", "--listen", "127.0.0.1:0", "--data", folder, "--devices", devices, NULL};
    char own[PATH_MAX] = "", beside[PATH_MAX + 8];
    setsid(); /* Ctrl-C is for kiln, which stops the daemon in its own time. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    if (readlink("/proc/self/exe", own, sizeof own - 1) > 0) {
        (void)snprintf(beside, sizeof beside, "%s/kilnd", dirname(own));
        execv(beside, (char **)arguments);
    }
    execvp("kilnd", (char **)arguments);
    dprintf(STDERR_FILENO, "cannot run kilnd: %m\n");
    _exit(1);
}

static bool report_last_words(int log) {
    char text[4096] = "";
    if (pread(log, text, sizeof text - 1, 0) > 0) {
        text[strlen(text) - 1] = 0;
    }
    const char *last = strrchr(text, '\n');
    return fail(STATUS_UNREACHABLE, "a private daemon did not start (%s); set RAYKILN_URL to use a server",
                last ? last + 1 : text);
}

bool private_daemon_start(private_daemon *daemon, const char *devices, address *out) {
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(daemon->folder, sizeof daemon->folder, "%s/kiln-XXXXXX",
                   temporary && *temporary == '/' ? temporary : "/tmp");
    if (!mkdtemp(daemon->folder)) {
        fail(STATUS_FAULT, "cannot make the folder %s: %m", daemon->folder);
        daemon->folder[0] = 0;
        return false;
    }
    int output[2], log = memfd_create("log", MFD_CLOEXEC);
    if (log < 0 || pipe2(output, O_CLOEXEC) != 0 || (daemon->pid = fork()) < 0) {
        return fail(STATUS_FAULT, "cannot start a private daemon: %m");
    }
    if (daemon->pid == 0) {
        become_daemon(daemon->folder, devices ? devices : "auto", output[1], log);
    }
    close(output[1]);
    char first = 0; /* It prints one line, once it listens. */
    bool ok = (TEMP_FAILURE_RETRY(read(output[0], &first, 1)) == 1 && address_of_folder(daemon->folder, out)) ||
              report_last_words(log);
    close(output[0]);
    close(log);
    return ok;
}

void private_daemon_stop(private_daemon *daemon) {
    if (daemon->pid > 0) {
        kill(daemon->pid, SIGTERM);
        (void)TEMP_FAILURE_RETRY(waitpid(daemon->pid, NULL, 0));
    }
    if (*daemon->folder) {
        folder_remove(daemon->folder);
    }
    *daemon = (private_daemon){0};
}
