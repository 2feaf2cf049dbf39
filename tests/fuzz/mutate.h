/* Changes that keep a text's grammar, without which few inputs would get past the syntax. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Takes the plain words of a dictionary in libFuzzer's format. */
void mutate_read_words(const char *path);

/* Both return the new size. The second changes bytes, and is libFuzzer's or seeded_main.c's. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
