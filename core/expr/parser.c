/*   program    = { name "=" expression ";" } expression [ ";" ]
 *   expression = binary [ "?" expression ":" expression ]
 *   binary     = unary { operator unary }, by the precedence in OPERATORS
 *   unary      = ( "-" | "+" | "!" ) unary | primary { "." channel } [ "^" unary ]
 *   primary    = number | name | name "(" [ list ] ")" | "(" expression ")" | "[" list "]"
 *
 * It recurses, as deep as LIMIT_FORMULA_NESTING. */
#include "core/expr/parser.h"

#include <string.h>

/* NOLINTBEGIN(misc-no-recursion) */

enum {
    COMPARISON = 3,
    MOST_QUOTED = 40,
};

typedef struct {
    int sign;
    int precedence;
    expr_op op;
} binary_operator;

static const binary_operator OPERATORS[] = {
    {'+', 4, EXPR_ADD},
    {'-', 4, EXPR_SUB},
    {'*', 5, EXPR_MUL},
    {'/', 5, EXPR_DIV},
    {'%', 5, EXPR_MOD},
    {'<', COMPARISON, EXPR_LT},
    {'>', COMPARISON, EXPR_GT},
    {TOKEN_AT_MOST, COMPARISON, EXPR_LE},
    {TOKEN_AT_LEAST, COMPARISON, EXPR_GE},
    {TOKEN_EQUAL, COMPARISON, EXPR_EQ},
    {TOKEN_UNEQUAL, COMPARISON, EXPR_NE},
    {TOKEN_AND, 2, EXPR_AND},
    {TOKEN_OR, 1, EXPR_OR},
};

expr_value parser_fail(parser *p, token at, error_code code, const char *format, ...) {
    if (!p->failed) {
        va_list arguments;
        va_start(arguments, format);
        error_set_from_list(p->error, code, format, arguments);
        va_end(arguments);
        size_t line = 0, column = 0;
        token_place(p->expansions ? p->caller : at, p->text, &line, &column);
        error_prefix(p->error, "line %zu, column %zu", line, column);
    }
    p->failed = true;
    p->next = token_at("");
    return (expr_value){0};
}

static expr_value fail_expecting(parser *p, const char *wanted) {
    token found = p->next;
    if (found.kind == TOKEN_END) {
        return parser_fail(p, found, ERROR_INVALID, "expected %s, but the formula ends", wanted);
    }
    return parser_fail(p, found, ERROR_INVALID, "expected %s, but found \"%.*s\"", wanted,
                       (int)(found.length < MOST_QUOTED ? found.length : MOST_QUOTED), found.text);
}

static token take(parser *p) {
    token taken = p->next;
    p->next = token_after(taken);
    return taken;
}

static bool accept(parser *p, int kind) {
    bool found = p->next.kind == kind;
    if (found) {
        take(p);
    }
    return found;
}

static void expect(parser *p, int kind, const char *wanted) {
    if (!accept(p, kind)) {
        fail_expecting(p, wanted);
    }
}

static expr_value read_expression(parser *p);

static expr_value read_nested(parser *p, expr_value (*read)(parser *)) {
    if (p->nesting >= LIMIT_FORMULA_NESTING && !p->expansions) {
        return parser_fail(p, p->next, ERROR_TOO_LARGE,
                           "a formula can nest at most %d deep; name its inner parts, as in \"t = x * y; sin(t)\"",
                           LIMIT_FORMULA_NESTING);
    }
    p->nesting++;
    expr_value value = read(p);
    p->nesting--;
    return value;
}

static size_t read_list(parser *p, int closer, expr_value items[EXPR_MOST_PARAMETERS]) {
    size_t count = 0;
    if (accept(p, closer)) {
        return 0;
    }
    do {
        items[count < EXPR_MOST_PARAMETERS ? count : 0] = read_nested(p, read_expression);
        count++;
    } while (accept(p, ','));
    expect(p, closer, closer == ')' ? "an operator, \",\" or \")\"" : "an operator, \",\" or \"]\"");
    return count;
}

static expr_value read_color(parser *p, token bracket) {
    expr_value items[EXPR_MOST_PARAMETERS] = {0};
    size_t count = read_list(p, ']', items);
    if (count != 3) {
        return parser_fail(p, bracket, ERROR_INVALID, "a colour has 3 channels, not %zu", count);
    }
    expr_value color = {.kind = VALUE_COLOR};
    for (int i = 0; i < 3; i++) {
        color.nodes[i] = meaning_as_numbers(p, items[i]).nodes[i];
    }
    return color;
}

static expr_value read_primary(parser *p) {
    token first = p->next;
    if (accept(p, TOKEN_NUMBER)) {
        return meaning_of_number(p, token_number(first));
    }
    if (accept(p, TOKEN_NAME)) {
        expr_value arguments[EXPR_MOST_PARAMETERS];
        return accept(p, '(') ? meaning_of_call(p, first, arguments, read_list(p, ')', arguments))
                              : meaning_of_name(p, first);
    }
    if (accept(p, '(')) {
        expr_value inner = read_nested(p, read_expression);
        expect(p, ')', "an operator or \")\"");
        return inner;
    }
    if (accept(p, '[')) {
        return read_color(p, first);
    }
    if (p->expansions && accept(p, '@')) {
        uint32_t node = graph_index(p->graph, token_is(take(p), "column") ? ALONG_COLUMNS : ALONG_ROWS);
        return (expr_value){VALUE_SCALAR, {node, node, node}};
    }
    return fail_expecting(p, "a number, a name or \"(\"");
}

static expr_value read_channel(parser *p, expr_value of) {
    static const char letters[] = "rgbxyzuv";
    const char *letter = p->next.length == 1 ? strchr(letters, *p->next.text) : NULL;
    if (!letter) {
        return fail_expecting(p, "a channel: r, g or b, or x, y or z");
    }
    take(p);
    uint32_t node = meaning_as_numbers(p, of).nodes[(letter - letters) % 3];
    return (expr_value){VALUE_SCALAR, {node, node, node}};
}

static expr_value read_unary(parser *p) {
    if (accept(p, '+')) {
        return read_nested(p, read_unary);
    }
    if (accept(p, '-')) {
        return meaning_of_operator(p, EXPR_NEG, (expr_value[]){read_nested(p, read_unary)});
    }
    if (accept(p, '!')) {
        expr_value operand = read_nested(p, read_unary);
        return meaning_of_operator(p, EXPR_EQ, (expr_value[]){operand, meaning_of_number(p, 0)});
    }
    expr_value value = read_primary(p);
    while (accept(p, '.')) {
        value = read_channel(p, value);
    }
    return accept(p, '^') ? meaning_of_operator(p, EXPR_POW, (expr_value[]){value, read_nested(p, read_unary)}) : value;
}

/* With a precedence of 0 if the next token is none. */
static binary_operator next_operator(const parser *p) {
    bool ends_value = p->next.kind == ')' || p->next.kind == ',';
    for (size_t i = 0; !ends_value && i < sizeof OPERATORS / sizeof *OPERATORS; i++) {
        if (OPERATORS[i].sign == p->next.kind) {
            return OPERATORS[i];
        }
    }
    return (binary_operator){0};
}

static expr_value read_binary(parser *p, int least_precedence) {
    expr_value left = read_unary(p);
    for (binary_operator found; (found = next_operator(p)).precedence >= least_precedence;) {
        take(p);
        left = meaning_of_operator(p, found.op, (expr_value[]){left, read_binary(p, found.precedence + 1)});
        if (found.precedence == COMPARISON && next_operator(p).precedence == COMPARISON) {
            parser_fail(p, p->next, ERROR_INVALID, "comparisons do not chain; write \"a < b && b < c\"");
        }
    }
    return left;
}

static expr_value read_expression(parser *p) {
    expr_value parts[3] = {read_binary(p, 1)};
    if (!accept(p, '?')) {
        return parts[0];
    }
    parts[1] = read_nested(p, read_expression);
    expect(p, ':', "an operator or \":\"");
    parts[2] = read_nested(p, read_expression);
    return meaning_of_operator(p, EXPR_SELECT, parts);
}

expr_value parser_read_program(parser *p, const char *text) {
    p->next = token_at(text);
    while (p->next.kind == TOKEN_NAME && token_after(p->next).kind == '=') {
        token name = take(p);
        take(p);
        meaning_bind(p, name, read_expression(p));
        expect(p, ';', "an operator, or \";\" and then the formula's value");
    }
    expr_value result = read_expression(p);
    expect(p, TOKEN_END, accept(p, ';') ? "nothing after the formula's value" : "an operator");
    return result;
}

expr_value parser_read(parser *p) {
    return meaning_as_numbers(p, parser_read_program(p, p->text));
}

/* NOLINTEND(misc-no-recursion) */
