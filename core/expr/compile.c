#include "core/expr/compile.h"

#include "core/expr/emit.h"
#include "core/expr/parser.h"

#include <string.h>

bool expr_check_name(const char *name, kiln_error *error) {
    token first = token_at(name);
    if (first.kind != TOKEN_NAME || first.length != strlen(name) || first.length > LIMIT_FORMULA_NAME_BYTES) {
        return error_set(error, ERROR_INVALID,
                         "a name in a formula is up to %d letters, digits and \"_\", and begins with no digit",
                         LIMIT_FORMULA_NAME_BYTES);
    }
    return !(token_is(first, "x") || token_is(first, "y")) ||
           error_set(error, ERROR_INVALID, "\"%s\" is the pixel's own coordinate; choose another name", name);
}

static bool check_tape(const expr_tape *tape, expr_domain domain, kiln_error *error) {
    unsigned most_slots = domain == EXPR_ON_SURFACE ? EXPR_SURFACE_SLOTS : LIMIT_FORMULA_SLOTS;
    if (tape->slots > most_slots) {
        return error_set(error, ERROR_TOO_LARGE, "the formula has to keep %u values at once, and the limit is %u",
                         tape->slots, most_slots);
    }
    return tape->cost <= LIMIT_FORMULA_COST ||
           error_set(error, ERROR_TOO_LARGE, "the formula may take %u instructions for a pixel, and the limit is %d",
                     tape->cost, LIMIT_FORMULA_COST);
}

static bool compile(const char *text, const expr_scope *scope, arena *scratch, expr_tape *out, kiln_error *error) {
    expr_graph graph = {.memory = scratch, .precision = scope->precision};
    parser reader = {.text = text, .scope = scope, .graph = &graph, .error = error};
    expr_value result = parser_read(&reader);
    if (reader.failed && !graph.failed) {
        return false;
    }
    uint32_t channels = result.kind == VALUE_COLOR ? 3 : 1;
    if (graph.failed || !emit_tape(&graph, result.nodes, channels, scope->domain == EXPR_ON_PIXELS, out)) {
        return error_no_memory(error);
    }
    out->operations = reader.operations;
    return check_tape(out, scope->domain, error);
}

bool expr_compile(const char *text, const expr_scope *scope, arena *memory, expr_tape *out, kiln_error *error) {
    if (strnlen(text, LIMIT_FORMULA_BYTES + 1) > LIMIT_FORMULA_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "a formula can have at most %d bytes", LIMIT_FORMULA_BYTES);
    }
    arena scratch = {0};
    expr_tape tape = {0};
    bool ok = compile(text, scope, &scratch, &tape, error);
    expr_word *words = ok ? arena_alloc(memory, tape.word_count, sizeof *words) : NULL;
    if (words && tape.words) {
        tape.words = memcpy(words, tape.words, tape.word_count * sizeof *words);
        *out = tape;
    }
    arena_free(&scratch);
    return ok && (words || error_no_memory(error));
}
