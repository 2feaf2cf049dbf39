/* The readers behind image_import, and what they share. A reader may leave `out` half filled when it fails. */
#pragma once

#include "core/import/image.h"
#include "core/import/npy_array.h"

bool image_read_png(byte_span file, arena *memory, image_data *out, kiln_error *error);
bool image_read_jpeg(byte_span file, arena *memory, image_data *out, kiln_error *error);
bool image_read_radiance(byte_span file, arena *memory, image_data *out, kiln_error *error);
bool image_read_exr(byte_span file, arena *memory, image_data *out, kiln_error *error);
bool image_read_npy(byte_span file, arena *memory, image_data *out, kiln_error *error);

/* Checks that the array is whole, and has the shape and the type of an image. */
bool image_open_npy(byte_span file, npy_array *array, kiln_error *error);
/* Returns the array of `out`, with the values as the file has them: they may be negative or not finite. */
float *image_read_exr_as_is(byte_span file, arena *memory, image_data *out, kiln_error *error);
/* Leaves such values in `pixels`, or leaves NULL for a kind of file that it cannot read. */
bool image_read_exr_floats(byte_span file, arena *memory, image_data *out, float **pixels, kiln_error *error);

bool image_check_size(uint64_t width, uint64_t height, kiln_error *error);

/* Checks the size, then fills in `out` and returns its array for the reader to write. */
void *image_allocate(uint32_t width, uint32_t height, bool linear, arena *memory, image_data *out, kiln_error *error);

/* These return false. */
bool image_refuse_cut_off(kiln_error *error);
bool image_refuse_damaged(const char *format, const char *reason, kiln_error *error);
