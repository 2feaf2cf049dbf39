/* A name is, in this order, one that the formula has set, an input, or a row of the library. A function of numbers acts
 * on each channel of a colour, where a scalar counts as three equal ones. */
#include "core/expr/parser.h"

#include "core/kernel/sampler.h"
#include "core/scene/names.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): definitions use others, but none uses itself. */

/* ---- The formula's own names ---- */

/* The parser's address, which no sender knows, keeps names from being chosen to share a bucket. */
static uint32_t *bucket_of(parser *p, token name) {
    uint32_t hash = (uint32_t)((uintptr_t)p >> 4);
    for (size_t i = 0; i < name.length; i++) {
        hash = hash_bits(hash + (unsigned char)name.text[i]);
    }
    return &p->buckets[hash % BINDING_BUCKETS];
}

static bool spend_operations(parser *p, unsigned count) {
    p->operations += count;
    if (p->operations > LIMIT_FORMULA_OPERATIONS) {
        parser_fail(p, p->next, ERROR_TOO_LARGE, "a formula can have at most %d operations", LIMIT_FORMULA_OPERATIONS);
    }
    return !p->failed;
}

static void bind(parser *p, token name, expr_value value) {
    name_binding *bindings =
        arena_grow(p->graph->memory, p->bindings, p->binding_count, &p->binding_capacity, sizeof *bindings);
    if (!bindings) {
        parser_fail(p, name, ERROR_NO_MEMORY, "out of memory");
        return;
    }
    uint32_t *bucket = bucket_of(p, name);
    p->bindings = bindings;
    bindings[p->binding_count] = (name_binding){name, value, *bucket};
    *bucket = ++p->binding_count;
}

/* NULL if it has not been set. */
static expr_value *bound_value(parser *p, token name) {
    uint32_t newest = p->binding_count > p->first_visible ? *bucket_of(p, name) : 0;
    for (uint32_t i = newest; i > p->first_visible; i = p->bindings[i - 1].older) {
        token bound = p->bindings[i - 1].name;
        if (bound.length == name.length && memcmp(bound.text, name.text, name.length) == 0) {
            return &p->bindings[i - 1].value;
        }
    }
    return NULL;
}

void meaning_bind(parser *p, token name, expr_value value) {
    expr_value *earlier = bound_value(p, name);
    if (earlier) {
        *earlier = value;
    } else if (p->binding_count >= LIMIT_FORMULA_NAMES && !p->expansions) {
        parser_fail(p, name, ERROR_TOO_LARGE, "a formula can name at most %d values", LIMIT_FORMULA_NAMES);
    } else {
        bind(p, name, value);
    }
}

static bool find_own(parser *p, token name, expr_value *out) {
    const expr_value *bound = bound_value(p, name);
    if (bound) {
        *out = *bound;
        return true;
    }
    for (uint32_t i = 0; !p->expansions && i < p->scope->input_count; i++) {
        if (token_is(name, p->scope->inputs[i])) {
            *out = (expr_value){VALUE_INPUT, {i}};
            return true;
        }
    }
    return false;
}

/* ---- Operations ---- */

expr_value meaning_of_number(parser *p, double number) {
    uint32_t node = graph_constant(p->graph, number);
    return (expr_value){VALUE_SCALAR, {node, node, node}};
}

static expr_value apply(parser *p, expr_op op, const expr_value *operands, uint32_t detail) {
    const expr_operation *operation = &EXPR_OPERATIONS[op];
    bool reads_color =
        operation->traits & EXPR_PER_CHANNEL && !(p->scope->grey_inputs >> detail % EXPR_MOST_INPUTS & 1);
    bool is_color = reads_color;
    uint32_t nodes[3][3] = {0}; /* By channel and operand. */
    for (unsigned i = 0; i < operation->arity; i++) {
        expr_value numbers = operands[i].kind == VALUE_INPUT ? meaning_as_numbers(p, operands[i]) : operands[i];
        is_color |= numbers.kind == VALUE_COLOR;
        for (unsigned channel = 0; channel < 3; channel++) {
            nodes[channel][i] = numbers.nodes[channel];
        }
    }
    if (!spend_operations(p, is_color ? 3 : 1)) {
        return (expr_value){0};
    }
    uint32_t first = graph_apply(p->graph, op, nodes[0], detail);
    expr_value result = {is_color ? VALUE_COLOR : VALUE_SCALAR, {first, first, first}};
    for (unsigned channel = 1; is_color && channel < 3; channel++) {
        result.nodes[channel] =
            graph_apply(p->graph, op, nodes[channel], detail | (reads_color ? channel << EXPR_CHANNEL_SHIFT : 0));
    }
    return result;
}

expr_value meaning_of_operator(parser *p, expr_op op, const expr_value *operands) {
    return apply(p, op, operands, 0);
}

/* ---- The library ---- */

static bool is_visible(const parser *p, const expr_function *row) {
    return row->name && row->domains & 1 << p->scope->domain && (row->help || p->expansions);
}

static expr_value expand(parser *p, const expr_function *row, token name, const expr_value *arguments) {
    token after = p->next;
    size_t first_visible = p->first_visible;
    p->caller = p->expansions++ ? p->caller : name;
    p->first_visible = p->binding_count;
    token parameter = token_at(row->parameters ? row->parameters : "");
    for (unsigned i = 0; i < row->parameter_count; i++) {
        bind(p, parameter, arguments[i]);
        parameter = token_after(token_after(parameter));
    }
    expr_value result = parser_read_program(p, p->failed ? "" : row->formula);
    for (; p->binding_count > p->first_visible; p->binding_count--) {
        const name_binding *last = &p->bindings[p->binding_count - 1];
        *bucket_of(p, last->name) = last->older;
    }
    p->first_visible = first_visible;
    p->expansions--;
    p->next = p->failed ? p->next : after;
    return result;
}

static expr_value call(parser *p, const expr_function *row, token name, const expr_value *arguments) {
    bool takes_image = row->takes_image;
    if (takes_image && arguments[0].kind != VALUE_INPUT) {
        return parser_fail(p, name, ERROR_INVALID, "the first argument of %s must be the name of an input", row->name);
    }
    if (row->formula) {
        return expand(p, row, name, arguments);
    }
    uint32_t detail = takes_image ? arguments[0].nodes[0] : 0;
    if (takes_image && strstr(row->parameters, "radius")) {
        expr_value last = arguments[row->parameter_count - 1];
        double radius = 0;
        if (last.kind != VALUE_SCALAR || !graph_is_constant(p->graph, last.nodes[0], &radius) || radius < 0 ||
            radius > LIMIT_FORMULA_RADIUS || radius != floor(radius)) {
            return parser_fail(p, name, ERROR_INVALID, "the radius must be a constant whole number from 0 to %d",
                               LIMIT_FORMULA_RADIUS);
        }
        detail |= (uint32_t)radius << EXPR_RADIUS_SHIFT;
    }
    return apply(p, row->op, arguments + takes_image, detail);
}

static expr_value read_input(parser *p, token name, expr_value input, expr_value dx, expr_value dy) {
    return call(p, expr_library_find(token_at("pixel")), name, (expr_value[]){input, dx, dy});
}

expr_value meaning_as_numbers(parser *p, expr_value value) {
    if (value.kind != VALUE_INPUT) {
        return value;
    }
    if (!p->has_pixel[value.nodes[0]]) {
        expr_value zero = meaning_of_number(p, 0);
        p->pixels[value.nodes[0]] = read_input(p, p->next, value, zero, zero);
        p->has_pixel[value.nodes[0]] = true;
    }
    return p->pixels[value.nodes[0]];
}

static const char *spell(parser *p, token name) {
    size_t length = name.length < LIMIT_FORMULA_NAME_BYTES ? name.length : LIMIT_FORMULA_NAME_BYTES;
    char *text = arena_alloc(p->graph->memory, length + 1, 1);
    return text ? memcpy(text, name.text, length) : "";
}

/* What shaders and NumPy call a function, where no near miss would find it. */
static const char *const OTHER_NAMES[][2] = {
    {"ln", "log"},          {"lerp", "mix"},         {"clip", "clamp"},    {"if", "select"},
    {"where", "select"},    {"vec3", "rgb"},         {"float3", "rgb"},    {"perlin", "noise"},
    {"worley", "cellular"}, {"voronoi", "cellular"}, {"blur", "box_mean"}, {"sobel", "gradient"},
};

static const char *name_meant(parser *p, const char *written, bool is_called) {
    for (size_t i = 0; is_called && i < sizeof OTHER_NAMES / sizeof *OTHER_NAMES; i++) {
        if (strcmp(written, OTHER_NAMES[i][0]) == 0) {
            return OTHER_NAMES[i][1];
        }
    }
    near_miss miss = {.written = written};
    for (size_t i = 0; !is_called && i < p->binding_count; i++) {
        near_miss_offer(&miss, spell(p, p->bindings[i].name));
    }
    for (uint32_t i = 0; i < p->scope->input_count; i++) {
        near_miss_offer(&miss, p->scope->inputs[i]);
    }
    size_t count = 0;
    const expr_function *rows = expr_library(&count);
    for (size_t i = 0; i < count; i++) {
        if (is_visible(p, &rows[i]) && (rows[i].parameters != NULL) == is_called) {
            near_miss_offer(&miss, rows[i].name);
        }
    }
    return miss.meant;
}

/* For a name that has no meaning in the way that it is used. */
static expr_value fail_on_name(parser *p, token name, bool is_called) {
    const char *written = spell(p, name);
    char forms[256] = "";
    bool is_value = bound_value(p, name), is_elsewhere = false;
    size_t used = 0;
    for (const expr_function *row = expr_library_find(name); row; row = row->namesake) {
        is_elsewhere |= row->help != NULL;
        is_value |= is_visible(p, row) && !row->parameters;
        if (is_visible(p, row) && row->parameters) {
            used +=
                snprintf(forms + used, sizeof forms - used, "%s%s(%s)", used ? " or " : "", written, row->parameters);
        }
    }
    if (*forms) {
        return parser_fail(p, name, ERROR_INVALID, "%s: write %s",
                           is_called ? "the number of arguments is wrong" : "a function needs its arguments", forms);
    }
    if (is_value) {
        return parser_fail(p, name, ERROR_INVALID, "\"%s\" is not a function; to multiply, write \"*\"", written);
    }
    if (is_elsewhere) {
        return parser_fail(p, name, ERROR_INVALID, "\"%s\" has a meaning only in %s", written,
                           p->scope->domain == EXPR_ON_PIXELS ? "a texture" : "an expression job");
    }
    const char *meant = name_meant(p, written, is_called);
    return parser_fail(p, name, ERROR_INVALID, "unknown %s \"%s\"%s%s%s", is_called ? "function" : "name", written,
                       meant ? "; did you mean \"" : "", meant ? meant : "", meant ? "\"?" : "");
}

static const expr_function *find_row(const parser *p, token name, bool is_called, size_t argument_count) {
    for (const expr_function *row = expr_library_find(name); row; row = row->namesake) {
        if (is_visible(p, row) && (row->parameters != NULL) == is_called && row->parameter_count == argument_count) {
            return row;
        }
    }
    return NULL;
}

expr_value meaning_of_name(parser *p, token name) {
    expr_value own = {0};
    if (find_own(p, name, &own)) {
        return own;
    }
    const expr_function *row = find_row(p, name, false, 0);
    if (!row) {
        return fail_on_name(p, name, false);
    }
    size_t count = 0;
    size_t number = row - expr_library(&count);
    if (!p->has_value[number]) {
        p->values[number] = expand(p, row, name, &own);
        p->has_value[number] = true;
    }
    return p->values[number];
}

expr_value meaning_of_call(parser *p, token name, const expr_value *arguments, size_t count) {
    expr_value own;
    if (p->failed) {
        return (expr_value){0};
    }
    if (find_own(p, name, &own) && own.kind == VALUE_INPUT) {
        return count == 2
                   ? read_input(p, name, own, arguments[0], arguments[1])
                   : parser_fail(p, name, ERROR_INVALID, "an input takes an offset: write %s(dx, dy)", spell(p, name));
    }
    const expr_function *row = find_row(p, name, true, count);
    return row ? call(p, row, name, arguments) : fail_on_name(p, name, true);
}

/* NOLINTEND(misc-no-recursion) */
