/* What the fuzz targets share. A target defines fuzz_one, and is linked with libFuzzer or with seeded_main.c. */
#pragma once

#include "core/base/arena.h"
#include "core/base/file.h"

/* The input lies in a heap block of just its size. `memory` is freed afterwards. The working folder is scratch. */
void fuzz_one(byte_span input, arena *memory);

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(#property, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *property, const char *file, int line);

/* Passes `ok` on. If it is false, the error must blame the input, in words that a user can be shown. */
bool fuzz_outcome(bool ok, const kiln_error *error);
bool fuzz_outcomes(bool ok, const error_list *errors);
void fuzz_require_text(const char *text);

/* A copy that may be changed. A terminator follows it if it is to be text. */
uint8_t *fuzz_copy(byte_span input, bool is_text, arena *memory);
/* An input may hold several files, between lines of "=====". Takes the first off `rest`, as a copy. */
byte_span fuzz_next_file(byte_span *rest, arena *memory);
/* Reads every byte, so that a sanitizer sees a length that is wrong. */
void fuzz_touch(const void *data, size_t size);
/* Both are in the working folder. */
void fuzz_empty_folder(const char *name);
void fuzz_write(const char *name, byte_span contents);
