#include "tests/fuzz/fuzz.h"

#include "tests/fuzz/mutate.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unistr.h>

static bool prints_errors = true; /* Without a dictionary, a person is trying single inputs. */
static char scratch[PATH_MAX];
static int first_folder;

/* Inputs ask for any amount of memory. The mismatch is that of throwing_new.cpp. */
const char *__asan_default_options(void);  /* NOLINT(*-reserved-identifier,cert-dcl*) */
const char *__asan_default_options(void) { /* NOLINT(*-reserved-identifier,cert-dcl*) */
    return "allocator_may_return_null=1:alloc_dealloc_mismatch=0";
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* libFuzzer counts wall time only. This signal makes it report and end. */
static void end_at_processor_limit(int number) {
    (void)number;
    (void)raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) { /* NOLINT(readability-non-const-parameter) */
    for (int i = 1; i < *count; i++) {
        if (strncmp((*arguments)[i], "-dict=", strlen("-dict=")) == 0) {
            prints_errors = false;
            mutate_read_words((*arguments)[i] + strlen("-dict="));
        }
    }
    (void)snprintf(scratch, sizeof scratch, "%s/raykiln-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/dev/shm");
    first_folder = open(".", O_PATH | O_CLOEXEC);
    REQUIRE(first_folder >= 0 && mkdtemp(scratch) && atexit(remove_scratch) == 0);
    (void)signal(SIGXCPU, end_at_processor_limit);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena memory = {0};
    REQUIRE(chdir(scratch) == 0);
    fuzz_one((byte_span){data, size}, &memory);
    REQUIRE(fchdir(first_folder) == 0);
    arena_free(&memory);
    return 0;
}

void fuzz_fail(const char *property, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

void fuzz_require_text(const char *text) {
    REQUIRE(!u8_check((const uint8_t *)text, strlen(text)));
}

bool fuzz_outcome(bool ok, const kiln_error *error) {
    if (ok) {
        return true;
    }
    bool blames_input = error->code != ERROR_NONE && error->code <= ERROR_NO_MEMORY && error->message[0];
    if (prints_errors || !blames_input) {
        (void)fprintf(stderr, "error %d: %s %s\n", error->code, error->pointer, error->message);
    }
    REQUIRE(blames_input);
    fuzz_require_text(error->message);
    fuzz_require_text(error->pointer);
    REQUIRE(!error->pointer[0] || error->pointer[0] == '/');
    return false;
}

bool fuzz_outcomes(bool ok, const error_list *errors) {
    REQUIRE(ok || errors->count > 0);
    for (size_t i = 0; i < errors->count; i++) {
        fuzz_outcome(false, &errors->items[i]);
    }
    return ok;
}

uint8_t *fuzz_copy(byte_span input, bool is_text, arena *memory) {
    uint8_t *copy = arena_alloc(memory, input.size + is_text, 1);
    REQUIRE(copy);
    return input.size ? memcpy(copy, input.data, input.size) : copy;
}

byte_span fuzz_next_file(byte_span *rest, arena *memory) {
    static const char divider[] = "\n=====\n";
    const uint8_t *end = memmem(rest->data, rest->size, divider, strlen(divider));
    byte_span file = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t taken = file.size + (end ? strlen(divider) : 0);
    *rest = (byte_span){rest->data + taken, rest->size - taken};
    return (byte_span){fuzz_copy(file, false, memory), file.size};
}

void fuzz_touch(const void *data, size_t size) {
    static uint8_t sink[1 << 16];
    for (size_t done = 0; done < size; done += sizeof sink) {
        memcpy(sink, (const uint8_t *)data + done, size - done < sizeof sink ? size - done : sizeof sink);
        __asm__ volatile("" : : "r"(sink) : "memory");
    }
}

void fuzz_empty_folder(const char *name) {
    nftw(name, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    REQUIRE(mkdir(name, S_IRWXU) == 0);
}

void fuzz_write(const char *name, byte_span contents) {
    kiln_error error;
    REQUIRE(file_write(name, &contents, 1, false, &error));
}
