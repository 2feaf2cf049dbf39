#include "core/expr/tokens.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (unsigned)((c | 0x20) - 'a') < 26 || c == '_';
}

/* Text that is pasted or saved may have no-break spaces and a byte order mark. */
static const char *skip_space(const char *at) {
    for (at += *at == ' '; (signed char)*at <= '#';) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            at++;
        } else if (*at == '#') {
            at += strcspn(at, "\r\n");
        } else if (*at == '\xc2' && at[1] == '\xa0') {
            at += 2;
        } else if (*at == '\xef' && at[1] == '\xbb' && at[2] == '\xbf') {
            at += 3;
        } else {
            break;
        }
    }
    return at;
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at)) {
        at++;
    }
    return at;
}

static const char *skip_number(const char *at) {
    if (at[0] == '0' && at[1] == 'x') {
        char *end = NULL;
        (void)strtod(at, &end);
        return end;
    }
    at = skip_digits(at);
    at = *at == '.' ? skip_digits(at + 1) : at;
    if (*at != 'e' && *at != 'E') {
        return at;
    }
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*exponent) ? skip_digits(exponent) : at;
}

token token_at(const char *text) {
    static const struct {
        char text[3];
        int kind;
    } pairs[] = {{"&&", TOKEN_AND},     {"||", TOKEN_OR},       {"==", TOKEN_EQUAL}, {"!=", TOKEN_UNEQUAL},
                 {"<=", TOKEN_AT_MOST}, {">=", TOKEN_AT_LEAST}, {"**", '^'}};
    const char *at = skip_space(text);
    if (is_letter(*at)) {
        size_t length = 1;
        while (is_letter(at[length]) || is_digit(at[length])) {
            length++;
        }
        return (token){at, length, TOKEN_NAME};
    }
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        return (token){at, skip_number(at) - at, TOKEN_NUMBER};
    }
    for (size_t i = 0; *at && (at[1] == *at || at[1] == '=') && i < sizeof pairs / sizeof *pairs; i++) {
        if (at[0] == pairs[i].text[0] && at[1] == pairs[i].text[1]) {
            return (token){at, 2, pairs[i].kind};
        }
    }
    int length = *at & 0x80 ? u8_strmblen((const uint8_t *)at) : *at != 0;
    return (token){at, abs(length), (unsigned char)*at};
}

double token_number(token number) {
    return strtod(number.text, NULL);
}

void token_place(token within, const char *text, size_t *line, size_t *column) {
    *line = *column = 1;
    for (const char *at = text; at < within.text; at++) {
        bool ends_line = *at == '\n' || (*at == '\r' && at[1] != '\n');
        *line += ends_line;
        *column = ends_line ? 1 : *column + ((*at & 0xc0) != 0x80);
    }
}
