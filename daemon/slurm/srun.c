#include "daemon/slurm/srun.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUN = 127,
    STATUS_OF_SIGNALS = 128, /* Plus the signal that ended the worker. */
    STATUS_OUT_OF_MEMORY = 253,
};

/* Has room for the longest settings. */
typedef struct {
    char *words[sizeof(slurm_settings){0}.options / 2 + 32];
    size_t count, used;
    char text[sizeof(slurm_settings) + 2 * (size_t)PATH_MAX];
} word_list;

__attribute__((format(printf, 2, 3))) static void add(word_list *list, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    list->words[list->count++] = list->text + list->used;
    list->used += (size_t)vsnprintf(list->text + list->used, sizeof list->text - list->used, format, arguments) + 1;
    va_end(arguments);
}

static void add_option(word_list *list, const char *option, const char *value) {
    if (*value) {
        add(list, "--%s=%s", option, value);
    }
}

/* Slurm's commands take options from their environment, and srun hands all of it to the node. So the daemon's own
 * CUDA_VISIBLE_DEVICES, or the SLURM_JOB_ID of a job that it runs in, must not be there. */
static void run_in_child(const word_list *command) {
    static const char *const kept[] = {"PATH=", "LD_LIBRARY_PATH=", "SLURM_CONF=", "SLURM_CONF_SERVER="};
    char *environment[sizeof kept / sizeof *kept + 1] = {0};
    for (size_t i = 0, count = 0; i < sizeof kept / sizeof *kept; i++) {
        for (char **variable = environ; *variable; variable++) {
            if (strncmp(*variable, kept[i], strlen(kept[i])) == 0) {
                environment[count++] = *variable;
                break;
            }
        }
    }
    execvpe(command->words[0], command->words, environment);
}

static void list_srun(word_list *list, const engine_settings *values, const char *name, const char *folder) {
    const slurm_settings *pool = &values->slurm;
    const usec minute = 60 * USEC_PER_SECOND;
    add(list, "srun");
    add_option(list, "partition", pool->partition);
    add_option(list, "account", pool->account);
    add_option(list, "gres", *pool->gres || pool->uses_cpu ? pool->gres : "gpu:1");
    if (pool->time_limit) {
        add(list, "--time=%" PRId64, (pool->time_limit + minute - 1) / minute);
    }
    for (const char *at = pool->options; *(at += strspn(at, " \t")); at += strcspn(at, " \t")) {
        add(list, "%.*s", (int)strcspn(at, " \t"), at);
    }
    /* The last of an option counts. */
    add(list, "--nodes=1");
    add(list, "--ntasks=1");
    add(list, "--chdir=/");
    add_option(list, "job-name", name);
    add(list, "%s", pool->program);
    add(list, "worker");
    add(list, "%s", folder);
    add(list, pool->uses_cpu ? "cpu" : "cuda");
    add(list, "%" PRId64, values->hang_limit);
    add(list, "%" PRId64, pool->spool_wait);
}

bool srun_start(srun *self, const engine_settings *values, const char *name, const char *folder, kiln_error *error) {
    word_list command = {0};
    list_srun(&command, values, name, folder);
    int talk[2], remarks[2];
    pid_t parent = getpid();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, talk) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, remarks) != 0 || (self->pid = fork()) < 0) {
        return error_from_errno(error, "cannot start srun");
    }
    if (self->pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent && dup2(talk[1], STDIN_FILENO) >= 0 &&
            dup2(talk[1], STDOUT_FILENO) >= 0 && dup2(remarks[1], STDERR_FILENO) >= 0) {
            run_in_child(&command);
            perror("cannot run srun from the daemon's PATH");
        }
        _exit(STATUS_NOT_RUN);
    }
    close(talk[1]);
    close(remarks[1]);
    self->output.fd = talk[0];
    self->remarks.fd = remarks[0];
    return true;
}

uint32_t srun_queued_job(const char *remark) {
    static const char start[] = "srun: job ";
    return strncmp(remark, start, sizeof start - 1) == 0 ? (uint32_t)strtoul(remark + sizeof start - 1, NULL, 10) : 0;
}

/* SIGKILL and SIGTERM are how Slurm itself ends a job. */
static error_code blame(int status) {
    switch (status - STATUS_OF_SIGNALS) {
    case SIGSEGV:
    case SIGABRT:
    case SIGILL:
    case SIGFPE:
        return ERROR_DEVICE;
    default:
        return status == STATUS_OUT_OF_MEMORY ? ERROR_NO_MEMORY : ERROR_SYSTEM;
    }
}

kiln_error srun_reap(srun *self) {
    int status = 0;
    kiln_error ending;
    (void)TEMP_FAILURE_RETRY(waitpid(self->pid, &status, 0));
    self->pid = 0;
    if (WIFSIGNALED(status)) {
        error_set(&ending, ERROR_SYSTEM, "srun was ended by signal %d", WTERMSIG(status));
    } else {
        error_set(&ending, blame(WEXITSTATUS(status)), "srun exited with status %d", WEXITSTATUS(status));
    }
    return ending;
}

bool srun_cancel(const char *name) {
    word_list command = {0};
    add(&command, "scancel");
    add(&command, "--quiet");
    add(&command, "--user=%u", (unsigned)geteuid());
    add_option(&command, "name", name);
    int status = 0;
    pid_t pid = fork();
    if (pid == 0) {
        run_in_child(&command);
        _exit(STATUS_NOT_RUN);
    }
    return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && WIFEXITED(status) &&
           (WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == STATUS_NOT_RUN); /* With no Slurm, there is no job. */
}
