/* Models and shapes, with all that they point to, as one run of bytes that only this program's build can read. */
#pragma once

#include "core/flatten/draft.h"

/* The caller frees `*bytes`, even after a failure. */
bool heap_pack_model(const model_data *model, char **bytes, size_t *size, kiln_error *error);
bool heap_pack_shape(const source_shape *shape, char **bytes, size_t *size, kiln_error *error);

/* The large arrays stay in `bytes`. NULL if memory is short. */
model_data *heap_unpack_model(byte_span bytes, arena *memory);
source_shape *heap_unpack_shape(byte_span bytes, arena *memory);
