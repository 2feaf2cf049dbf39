#include "core/json/syntax.h"

#include "core/base/limits.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

enum {
    END = -1,
    NUMBER_CHARACTERS = 63, /* The most that cJSON reads. */
    EXCERPT_BYTES = 24,     /* On each side of a fault. */
};

typedef struct {
    const uint8_t *start, *at, *end;
    char closers[LIMIT_DOCUMENT_DEPTH]; /* For each list or object that is open. */
    size_t depth;
    size_t value_count;
    bool is_line; /* Of a JSON Lines file. */
    kiln_error *error;
} scanner;

typedef struct {
    const char *text, *cause;
} symptom;

static const char COMMENT[] = "JSON has no comments; remove this one, or put the note in \"metadata\"";
static const char CURLY_QUOTE[] = "this is a curly quote; use a straight double quote (\")";
static const char NOT_FINITE[] = "JSON has no NaN or infinity; every number must be finite";
static const char CAPITALISED[] = "JSON spells these true, false and null";
static const char BAD_NUMBER[] = "write a number like 5, -0.5 or 1e-3, with no plus sign, leading zero or bare point";

/* What people write in place of a token. */
static const symptom TOKEN_SYMPTOMS[] = {
    {"//", COMMENT},
    {"/*", COMMENT},
    {"#", COMMENT},
    {"'", "JSON has no single quotes; use double quotes"},
    {"\u201C", CURLY_QUOTE},
    {"\u201D", CURLY_QUOTE},
    {"\u2018", CURLY_QUOTE},
    {"\u00A0", "this is a no-break space; use a plain space"},
    {"\u200B", "this is an invisible zero-width space; remove it"},
    {"\uFEFF", "this is an invisible byte-order mark; remove it"},
    {"\u2212", "this is a typographic minus; use a hyphen (-)"},
    {"NaN", NOT_FINITE},
    {"Infinity", NOT_FINITE},
    {"-Infinity", NOT_FINITE},
    {"True", CAPITALISED},
    {"False", CAPITALISED},
    {"None", CAPITALISED},
    {"```", "this is a Markdown code fence; send only the JSON inside it"},
    {"(", "a list goes in square brackets"},
};

/* How the files start that people send in place of a document. */
static const symptom FILE_SYMPTOMS[] = {
    {"ply", "a PLY model"},         {"glTF", "a GLB model"},  {"\x89PNG", "a PNG image"},  {"\xFF\xD8", "a JPEG image"},
    {"#?RADIANCE", "an HDR image"}, {"PK\3\4", "a zip file"}, {"\x1F\x8B", "a gzip file"},
};

static int peek(const scanner *s) {
    return s->at < s->end ? *s->at : END;
}

static bool looking_at(const scanner *s, const char *text) {
    size_t size = strlen(text);
    return (size_t)(s->end - s->at) >= size && memcmp(s->at, text, size) == 0;
}

static bool take(scanner *s, int character) {
    bool found = peek(s) == character;
    s->at += found;
    return found;
}

static void skip_space(scanner *s) {
    while (peek(s) == ' ' || peek(s) == '\n' || peek(s) == '\r' || peek(s) == '\t') {
        s->at++;
    }
}

static const char *diagnose(const scanner *s, const symptom *symptoms, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (looking_at(s, symptoms[i].text)) {
            return symptoms[i].cause;
        }
    }
    return NULL;
}

/* The text around the fault, which locates it even when the sender's line breaks were lost on the way. */
static void write_excerpt(const scanner *s, char excerpt[2 * EXCERPT_BYTES + 1]) {
    const uint8_t *from = s->at - s->start > EXCERPT_BYTES ? s->at - EXCERPT_BYTES : s->start;
    const uint8_t *to = s->end - s->at > EXCERPT_BYTES ? s->at + EXCERPT_BYTES : s->end;
    size_t size = 0;
    for (; from < to; from++) {
        if (*from > ' ' && !iscntrl(*from)) {
            excerpt[size++] = (char)*from;
        } else if (size > 0 && excerpt[size - 1] != ' ') {
            excerpt[size++] = ' ';
        }
    }
    excerpt[size] = '\0';
}

/* Whether the text stops at the fault, or within the word, escape or character that starts there. */
static bool is_cut_off(const scanner *s) {
    for (const uint8_t *c = s->at; c < s->end; c++) {
        if (!isalnum(*c) && *c != '\\' && *c < 0x80) {
            return false;
        }
    }
    return s->depth > 0;
}

static bool fail(const scanner *s, const char *cause) {
    size_t line = 1;
    size_t column = 1;
    for (const uint8_t *c = s->start; c < s->at; c++) {
        bool continues_character = (*c & 0xC0) == 0x80;
        bool ends_line = *c == '\n' || (*c == '\r' && (c + 1 == s->end || c[1] != '\n'));
        line += ends_line;
        column = ends_line ? 1 : column + !continues_character;
    }
    char excerpt[2 * EXCERPT_BYTES + 1];
    write_excerpt(s, excerpt);
    cause = is_cut_off(s) ? "the text ends too soon; it was cut off, or lacks a closing quote or bracket" : cause;
    if (s->is_line) {
        return error_set(
            s->error, ERROR_SYNTAX,
            "invalid JSON at column %zu, near `%s`: %s (each line must be one whole value, and end with a line feed)",
            column, excerpt, cause);
    }
    bool flattened = line == 1 && column > 80 && !memchr(s->at, '\n', s->end - s->at);
    return error_set(
        s->error, ERROR_SYNTAX, "invalid JSON at line %zu, column %zu, near `%s`: %s%s", line, column, excerpt, cause,
        flattened ? " (curl -d drops line breaks; use --data-binary to get your file's line numbers)" : "");
}

/* For a fault between tokens, where a known symptom says more than what the grammar expected. */
static bool fail_token(const scanner *s, const char *expected) {
    const char *cause = diagnose(s, TOKEN_SYMPTOMS, sizeof TOKEN_SYMPTOMS / sizeof *TOKEN_SYMPTOMS);
    return fail(s, cause ? cause : expected);
}

/* The code unit of a \uXXXX escape, or -1 with nothing taken. */
static long take_code_unit(scanner *s) {
    char hex[5] = {0};
    if (s->end - s->at < 6 || !looking_at(s, "\\u")) {
        return -1;
    }
    memcpy(hex, s->at + 2, 4);
    if (strspn(hex, "0123456789abcdefABCDEF") != 4) {
        return -1;
    }
    s->at += 6;
    return strtol(hex, NULL, 16);
}

static bool scan_escape(scanner *s) {
    if (s->end - s->at >= 2 && s->at[1] && strchr("\"\\/bfnrt", s->at[1])) {
        s->at += 2;
        return true;
    }
    const scanner before = *s;
    long unit = take_code_unit(s);
    if (unit < 0) {
        return fail(s, "this backslash starts no escape; in a file name use / or \\\\");
    }
    if (unit == 0) {
        return fail(&before, "a string cannot hold \\u0000; remove it");
    }
    bool is_surrogate = (unit & 0xF800) == 0xD800;
    if (is_surrogate && (unit >= 0xDC00 || (take_code_unit(s) & 0xFC00) != 0xDC00)) {
        return fail(&before, "this escape is half of a surrogate pair; write the whole character");
    }
    return true;
}

static bool ends_plain_run(uint8_t c) {
    return ((int8_t)c < ' ') | (c == '"') | (c == '\\');
}

/* Formulas and data: URIs are long runs of these. */
static void skip_plain_characters(scanner *s) {
    const uint8_t *at = s->at;
    for (bool is_plain = true; is_plain && s->end - at >= 16; at += is_plain ? 16 : 0) {
        uint8_t others = 0;
        for (int i = 0; i < 16; i++) { /* With no branch, this becomes SIMD. */
            others |= ends_plain_run(at[i]);
        }
        is_plain = !others;
    }
    while (at < s->end && !ends_plain_run(*at)) {
        at++;
    }
    s->at = at;
}

static bool scan_string(scanner *s) {
    s->at++;
    for (skip_plain_characters(s); !take(s, '"'); skip_plain_characters(s)) {
        int c = peek(s);
        if (c == '\\') {
            if (!scan_escape(s)) {
                return false;
            }
        } else if (c == '\n' || c == '\r') {
            return fail(s, "the line ends inside a string; add the closing quote");
        } else if (c < ' ') {
            return fail(s, "a string cannot hold a tab or another control character; write an escape such as \\t");
        } else {
            int size = c < 0x80 ? 1 : u8_mblen(s->at, s->end - s->at);
            if (size < 0) {
                return fail(s, "this is not UTF-8, perhaps Latin-1 or Windows-1252; save the file as UTF-8");
            }
            s->at += size;
        }
    }
    return true;
}

static bool take_digits(scanner *s) {
    const uint8_t *first = s->at;
    while (isdigit(peek(s))) {
        s->at++;
    }
    return s->at > first;
}

static bool scan_number(scanner *s) {
    const uint8_t *first = s->at;
    take(s, '-');
    bool valid = take(s, '0') ? !isdigit(peek(s)) : take_digits(s);
    if (valid && take(s, '.')) {
        valid = take_digits(s);
    }
    if (valid && (take(s, 'e') || take(s, 'E'))) {
        s->at += peek(s) == '+' || peek(s) == '-';
        valid = take_digits(s);
    }
    if (valid && s->at - first <= NUMBER_CHARACTERS) {
        return true;
    }
    if (s->at < s->end) {
        s->at = first;
    }
    return fail_token(s, valid ? "this number has too many digits; 17 hold full precision" : BAD_NUMBER);
}

static bool scan_scalar(scanner *s) {
    static const char *const WORDS[] = {"true", "false", "null"};
    int c = peek(s);
    if (c == '"') {
        return scan_string(s);
    }
    if (isdigit(c) || c == '-' || c == '+' || c == '.') {
        return scan_number(s);
    }
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++) {
        if (looking_at(s, WORDS[i])) {
            s->at += strlen(WORDS[i]);
            return true;
        }
    }
    return fail_token(s, isalpha(c) ? "expected a value; text goes in double quotes" : "expected a value");
}

/* Moves to the next value of the innermost list or object, past its key if it has one. */
static bool scan_to_item(scanner *s) {
    if (s->closers[s->depth - 1] == ']') {
        return true;
    }
    if (isdigit(peek(s))) {
        return fail(s, "expected a key; a decimal takes a point, not a comma, and a list goes in square brackets");
    }
    if (peek(s) != '"') {
        return fail_token(s, isalpha(peek(s)) ? "a key goes in double quotes, which a shell may have removed"
                                              : "expected a key in double quotes");
    }
    if (!scan_string(s)) {
        return false;
    }
    skip_space(s);
    return take(s, ':') || fail_token(s, "expected a colon after the key");
}

/* After a value: closes whatever ends here, and moves to the next value if anything is still open. */
static bool scan_after_value(scanner *s) {
    skip_space(s);
    while (s->depth > 0 && take(s, s->closers[s->depth - 1])) {
        s->depth--;
        skip_space(s);
    }
    if (s->depth == 0) {
        return peek(s) == END ||
               fail_token(s, "text follows the end of the document; remove it, or a bracket too many");
    }
    const uint8_t *comma = s->at;
    if (!take(s, ',')) {
        return fail_token(s, s->closers[s->depth - 1] == ']' ? "expected a comma or ]" : "expected a comma or }");
    }
    skip_space(s);
    if (peek(s) == ']' || peek(s) == '}') {
        s->at = comma;
        return fail(s, "JSON allows no trailing comma; remove it");
    }
    return scan_to_item(s);
}

/* Takes a scalar or an opening bracket, and what lies between it and the next value. */
static bool scan_step(scanner *s) {
    skip_space(s);
    if (++s->value_count > LIMIT_DOCUMENT_VALUES) {
        return error_set(s->error, ERROR_TOO_LARGE, "the document has more than %d values; send large meshes as files",
                         LIMIT_DOCUMENT_VALUES);
    }
    if (peek(s) != '{' && peek(s) != '[') {
        return scan_scalar(s) && scan_after_value(s);
    }
    if (s->depth == LIMIT_DOCUMENT_DEPTH) {
        return error_set(s->error, ERROR_TOO_LARGE, "the document nests lists and objects more than %d deep",
                         LIMIT_DOCUMENT_DEPTH);
    }
    char closer = *s->at++ == '{' ? '}' : ']';
    s->closers[s->depth++] = closer;
    skip_space(s);
    return peek(s) == closer ? scan_after_value(s) : scan_to_item(s);
}

static bool is_file_name(const scanner *s) {
    size_t size = s->end - s->at;
    return size < PATH_MAX && !memchr(s->at, '{', size) && !memchr(s->at, '[', size) &&
           (peek(s) == '@' || memmem(s->at, size, ".json", 5));
}

/* Names the cause when the text is no attempt at JSON in UTF-8. */
static bool check_start(const scanner *s) {
    if (peek(s) == END) {
        return error_set(s->error, ERROR_SYNTAX,
                         "the job document is empty; send it as in `curl -d @scene.json`, and check that file's path");
    }
    if (looking_at(s, "\xFF\xFE") || looking_at(s, "\xFE\xFF") || (s->end - s->at >= 2 && !s->at[0] != !s->at[1])) {
        return error_set(s->error, ERROR_SYNTAX, "the %s is UTF-16; save it as UTF-8",
                         s->is_line ? "file" : "job document");
    }
    if (s->is_line) {
        return true;
    }
    const char *kind = diagnose(s, FILE_SYMPTOMS, sizeof FILE_SYMPTOMS / sizeof *FILE_SYMPTOMS);
    if (kind) {
        return error_set(s->error, ERROR_SYNTAX,
                         "expected a job document in JSON, found %s; send files beside the document, as in "
                         "`curl -F job=@scene.json -F file=@model.ply`",
                         kind);
    }
    if (is_file_name(s)) {
        return error_set(s->error, ERROR_SYNTAX,
                         "expected a job document in JSON, found a file name; curl sends a file's contents when @ "
                         "comes before its name, as in `-d @scene.json` or `-F job=@scene.json`");
    }
    return true;
}

bool json_check_syntax(byte_span text, bool is_line, size_t *value_count, kiln_error *error) {
    if (text.size > LIMIT_DOCUMENT_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "the document is larger than %d MiB; send large meshes as files",
                         LIMIT_DOCUMENT_BYTES >> 20);
    }
    const uint8_t *start = text.size ? text.data : (const uint8_t *)"";
    scanner s = {.start = start, .at = start, .end = start + text.size, .is_line = is_line, .error = error};
    skip_space(&s);
    if (!check_start(&s)) {
        return false;
    }
    do {
        if (!scan_step(&s)) {
            return false;
        }
    } while (s.depth > 0);
    *value_count = s.value_count;
    return true;
}
