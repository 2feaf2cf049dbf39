/* Stands in for libFuzzer in an ordinary build. It tries each file, and then the same changed copies of it every time.
 *
 * usage: fuzz_NAME [-dict=FILE] FILE...        Without a dictionary, it tries only the files, and prints their errors.
 */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COPIES = 300, /* Of each file. */
    MOST_CHANGES = 3,
    MOST_BYTES = 1 << 16,
};

static unsigned seed;

static size_t below(size_t end) {
    return (size_t)rand_r(&seed) % end;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) {
    static const uint8_t EDGES[] = {0, 1, 0x7f, 0x80, 0xff};
    (void)most;
    if (size == 0 || below(8) == 0) {
        return below(size + 1);
    }
    uint8_t *byte = &data[below(size)];
    *byte = below(2) ? EDGES[below(sizeof EDGES)] : *byte ^ 1 << below(8);
    return size;
}

static void try_input(const uint8_t *data, size_t size) {
    arena memory = {0};
    LLVMFuzzerTestOneInput(fuzz_copy((byte_span){data, size}, false, &memory), size);
    arena_free(&memory);
}

static void try_copies(byte_span file) {
    static uint8_t copy[MOST_BYTES];
    REQUIRE(file.size <= sizeof copy);
    seed = 1;
    for (int i = 0; i < COPIES; i++) {
        size_t size = file.size;
        memcpy(copy, file.data, size);
        for (size_t left = 1 + below(MOST_CHANGES); left > 0; left--) {
            size = LLVMFuzzerCustomMutator(copy, size, sizeof copy, (unsigned)rand_r(&seed));
        }
        try_input(copy, size);
    }
}

int main(int count, char **arguments) {
    LLVMFuzzerInitialize(&count, &arguments);
    bool changes = count > 1 && arguments[1][0] == '-';
    REQUIRE(count > 1 + changes);
    for (int i = 1 + changes; i < count; i++) {
        byte_span file;
        kiln_error error;
        (void)fprintf(stderr, "%s\n", arguments[i]);
        REQUIRE(file_map(arguments[i], &file, &error));
        try_input(file.data, file.size);
        if (changes) {
            try_copies(file);
        }
        file_unmap(&file);
    }
    return 0;
}
