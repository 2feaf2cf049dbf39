/* Views the array in a NumPy file, of either byte order, by rows or by columns. */
#pragma once

#include "core/import/ply/cursor.h"

typedef struct {
    ply_cursor values;
    ply_type type;
    size_t rank;         /* 0 if the shape is unreadable or has more than three numbers. */
    size_t shape[3];     /* 1 past the rank. */
    size_t strides[3];   /* In values. */
    char shape_text[64]; /* For messages. */
} npy_array;

/* Reads the header of a SIGNATURE_NPY file. Check the shape next, and then call npy_check_whole. */
bool npy_open(byte_span file, npy_array *out, kiln_error *error);
/* The shape's product must not overflow. */
bool npy_check_whole(const npy_array *array, kiln_error *error);

static inline double npy_value(const npy_array *array, size_t i, size_t j, size_t k) {
    ply_cursor cursor = array->values;
    cursor.at += (i * array->strides[0] + j * array->strides[1] + k * array->strides[2]) * ply_type_size(array->type);
    return ply_next(&cursor, array->type);
}
