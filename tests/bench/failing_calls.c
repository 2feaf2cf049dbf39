/* Preloaded, it fails one call each time that failures.py arms it, through the file $FAILING_CALLS. A call is known by
 * its stack, and the one to fail is the first whose turn has not come yet. So the runs of a job end when all have
 * failed. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_FRAMES = 48,
    NEAREST_FRAMES = 5,
    SITE_SLOTS = 1 << 16,
    PAGE_BYTES = 4096,
};

typedef struct {
    _Atomic uint64_t stack;
    _Atomic uint32_t run, calls; /* In that run. */
    _Atomic uint32_t failures;
} call_site;

/* failures.py writes all but the sites. */
typedef struct {
    _Atomic uint32_t error_number; /* Cleared when a call has failed with it. */
    uint32_t run;
    uint32_t repeats;      /* How many of a run's calls from one site get their turn. */
    uint32_t one_in, seed; /* Of the sites. */
    call_site sites[SITE_SLOTS];
} fault_plan;

static fault_plan *plan;
static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_inside;

__attribute__((constructor)) static void map_plan(void) {
    backtrace(&(void *){0}, 1); /* The first one loads a library. */
    int fd = open(getenv("FAILING_CALLS"), O_RDWR);
    if (fd < 0 || ftruncate(fd, sizeof *plan) != 0) {
        abort();
    }
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* libarchive ends the process when it cannot allocate a string. */
static bool is_for_libarchive(void *const *frames, int count) {
    Dl_info place;
    for (int i = 0; i < count && i < NEAREST_FRAMES; i++) {
        if (dladdr(frames[i], &place) && strstr(place.dli_fname, "libarchive")) {
            return true;
        }
    }
    return false;
}

static bool has_its_turn(uint64_t stack, void *const *frames, int count) {
    call_site *site = NULL;
    for (uint64_t slot = stack, found = 0; found != stack; slot++) {
        site = &plan->sites[slot % SITE_SLOTS];
        (void)atomic_compare_exchange_strong(&site->stack, &(uint64_t){0}, stack);
        found = site->stack;
    }
    if (atomic_exchange(&site->run, plan->run) != plan->run) {
        site->calls = 0;
    }
    bool is_due = site->calls++ == site->failures && site->failures < plan->repeats;
    bool has_turn = is_due && !is_for_libarchive(frames, count) && atomic_exchange(&plan->error_number, 0);
    site->failures += has_turn;
    return has_turn;
}

/* For a call that can fail with either of these. */
static bool fails(const char *name, int one_error, int another_error) {
    int number = plan && !is_inside ? (int)plan->error_number : 0;
    if (!number || (number != one_error && number != another_error)) {
        return false;
    }
    is_inside = true;
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    uint64_t stack = mix(plan->seed, (uint64_t)number);
    for (int i = 0; i < count; i++) {
        stack = mix(stack, (uintptr_t)frames[i] % PAGE_BYTES); /* The same wherever a process has put the code. */
    }
    bool has_failed = (stack >> 32) % plan->one_in == 0 && has_its_turn(stack, frames, count);
    if (has_failed) {
        dprintf(STDERR_FILENO, "failing %s\n", name);
        backtrace_symbols_fd(frames, count, STDERR_FILENO);
        errno = number;
    }
    is_inside = false;
    return has_failed;
}

static bool is_stored_file(int fd) {
    struct stat status;
    return fd > STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

#define WRAP(type, name, parameters, arguments, condition, failure)                                                    \
    type name parameters {                                                                                             \
        static __typeof__(name) *_Atomic real;                                                                         \
        real = real ? real : dlsym(RTLD_NEXT, #name);                                                                  \
        return (condition) ? (failure) : real arguments; /* NOLINT(bugprone-macro-parentheses) */                      \
    }
#define ALLOCATES(type, name, parameters, arguments, failure)                                                          \
    WRAP(type, name, parameters, arguments, fails(#name, ENOMEM, 0), failure)
#define READS(type, name, parameters, arguments, failure)                                                              \
    WRAP(type, name, parameters, arguments, fails(#name, EIO, 0), failure)
#define WRITES(type, name, parameters, arguments, condition)                                                           \
    WRAP(type, name, parameters, arguments, (condition) && fails(#name, EIO, ENOSPC), -1)
#define OPENS(name)                                                                                                    \
    int name(const char *path, int flags, ...) {                                                                       \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;                                                      \
        va_end(rest);                                                                                                  \
        return fails(#name, EIO, flags & O_CREAT ? ENOSPC : 0) ? -1 : openat(AT_FDCWD, path, flags, mode);             \
    }

/* LeakSanitizer calls it as a thread starts, and cannot do without. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *out) { // NOLINT(readability-inconsistent-*)
    is_inside = true;
    int failure = ((__typeof__(pthread_getattr_np) *)dlsym(RTLD_NEXT, "pthread_getattr_np"))(thread, out);
    is_inside = false;
    return failure;
}

// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ALLOCATES(void *, malloc, (size_t size), (size), NULL)
ALLOCATES(void *, calloc, (size_t count, size_t size), (count, size), NULL)
ALLOCATES(void *, realloc, (void *old, size_t size), (old, size), NULL)
ALLOCATES(void *, aligned_alloc, (size_t step, size_t size), (step, size), NULL)
ALLOCATES(int, posix_memalign, (void **out, size_t step, size_t size), (out, step, size), ENOMEM)
ALLOCATES(void *, mmap, (void *at, size_t size, int use, int flags, int fd, off_t offset), (at, size, use, flags, fd, offset), MAP_FAILED)
ALLOCATES(int, pthread_create, (pthread_t *out, const pthread_attr_t *how, void *(*run)(void *), void *context), (out, how, run, context), EAGAIN)
OPENS(open)
OPENS(open64)
READS(FILE *, fopen, (const char *path, const char *mode), (path, mode), NULL)
READS(DIR *, opendir, (const char *path), (path), NULL)
READS(ssize_t, pread, (int fd, void *out, size_t size, off_t offset), (fd, out, size, offset), -1)
READS(ssize_t, pread64, (int fd, void *out, size_t size, off64_t offset), (fd, out, size, offset), -1)
WRITES(int, mkostemps, (char *path, int ending, int flags), (path, ending, flags), true)
WRITES(int, mkdir, (const char *path, mode_t mode), (path, mode), true)
WRITES(int, rename, (const char *from, const char *to), (from, to), true)
WRITES(int, fsync, (int fd), (fd), true)
WRITES(int, fdatasync, (int fd), (fd), true)
WRITES(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size), is_stored_file(fd))
WRITES(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t offset), (fd, data, size, offset), true)
WRITES(ssize_t, pwrite64, (int fd, const void *data, size_t size, off64_t offset), (fd, data, size, offset), true)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
