/* Cuts a formula into names, numbers and signs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A sign of one character is that character. */
enum {
    TOKEN_END = 0,
    TOKEN_NAME = 256,
    TOKEN_NUMBER,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_EQUAL,
    TOKEN_UNEQUAL,
    TOKEN_AT_MOST,
    TOKEN_AT_LEAST,
};

typedef struct {
    const char *text;
    uint32_t length;
    int kind;
} token;

/* The first one in the text, after any space and comments. "**" is '^'. */
token token_at(const char *text);

static inline token token_after(token before) {
    return token_at(before.text + before.length);
}

static inline bool token_is(token name, const char *text) {
    size_t same = 0;
    while (same < name.length && name.text[same] == text[same]) {
        same++;
    }
    return same == name.length && text[same] == 0;
}

double token_number(token number);

/* Both count from 1, and columns count characters. */
void token_place(token within, const char *text, size_t *line, size_t *column);
