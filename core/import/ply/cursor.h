/* Reads the numbers of a PLY file one after another, whatever their encoding. */
#pragma once

#include "core/import/text.h"

#include <endian.h>
#include <string.h>

typedef enum {
    PLY_ASCII,
    PLY_LITTLE_ENDIAN,
    PLY_BIG_ENDIAN,
} ply_encoding;

/* The low four bits are the size in bytes. */
typedef enum {
    PLY_NO_TYPE = 0,
    PLY_UINT8 = 0x01,
    PLY_UINT16 = 0x02,
    PLY_UINT32 = 0x04,
    PLY_UINT64 = 0x08,
    PLY_INT8 = 0x11,
    PLY_INT16 = 0x12,
    PLY_INT32 = 0x14,
    PLY_INT64 = 0x18,
    PLY_FLOAT32 = 0x24,
    PLY_FLOAT64 = 0x28,
} ply_type;

typedef struct {
    const uint8_t *at, *end;
    ply_encoding encoding;
    byte_span bad_word; /* The first word of text that was read as a number and is none. */
} ply_cursor;

static inline size_t ply_type_size(ply_type type) {
    return type & 0xf;
}

/* Empty at the end of the text. */
static inline byte_span ply_next_word(ply_cursor *cursor) {
    byte_span rest = {cursor->at, (size_t)(cursor->end - cursor->at)};
    byte_span word = text_next_word(&rest);
    cursor->at = rest.data;
    return word;
}

/* Whether another value follows. */
static inline bool ply_has_next(ply_cursor cursor, ply_type type) {
    return cursor.encoding == PLY_ASCII ? ply_next_word(&cursor).size > 0
                                        : (size_t)(cursor.end - cursor.at) >= ply_type_size(type);
}

/* Returns false if the file ends first. */
static inline bool ply_skip(ply_cursor *cursor, ply_type type, uint32_t count) {
    if (cursor->encoding == PLY_ASCII) {
        while (count > 0 && ply_next_word(cursor).size > 0) {
            count--;
        }
        return count == 0;
    }
    size_t bytes = count * ply_type_size(type);
    bool fits = bytes <= (size_t)(cursor->end - cursor->at);
    cursor->at = fits ? cursor->at + bytes : cursor->end;
    return fits;
}

static inline uint64_t ply_next_bits(ply_cursor *cursor, size_t size) {
    uint64_t bits = 0;
    memcpy(&bits, cursor->at, size);
    cursor->at += size;
    return cursor->encoding == PLY_BIG_ENDIAN ? be64toh(bits) >> (64 - 8 * size) : le64toh(bits);
}

/* The value must be there. Text keeps all its digits, whatever its type. */
static inline __attribute__((always_inline)) double ply_next(ply_cursor *cursor, ply_type type) {
    union {
        uint32_t bits32;
        float real32;
        uint64_t bits64;
        double real64;
    } value;
    if (cursor->encoding == PLY_ASCII) {
        byte_span word = ply_next_word(cursor);
        double number = 0;
        if (!text_parse_number(word, &number) && !cursor->bad_word.size) {
            cursor->bad_word = word;
        }
        return number;
    }
    switch (type) {
    case PLY_UINT8:
        return (uint8_t)ply_next_bits(cursor, 1);
    case PLY_UINT16:
        return (uint16_t)ply_next_bits(cursor, 2);
    case PLY_UINT32:
        return (uint32_t)ply_next_bits(cursor, 4);
    case PLY_UINT64:
        return (double)ply_next_bits(cursor, 8);
    case PLY_INT8:
        return (int8_t)ply_next_bits(cursor, 1);
    case PLY_INT16:
        return (int16_t)ply_next_bits(cursor, 2);
    case PLY_INT32:
        return (int32_t)ply_next_bits(cursor, 4);
    case PLY_INT64:
        return (double)(int64_t)ply_next_bits(cursor, 8);
    case PLY_FLOAT32:
        value.bits32 = (uint32_t)ply_next_bits(cursor, 4);
        return value.real32;
    default:
        value.bits64 = ply_next_bits(cursor, 8);
        return value.real64;
    }
}
