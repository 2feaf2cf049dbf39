/* The formula compiler, and the interpreter on whatever it accepts. */
#include "core/device/formulas.h"
#include "core/expr/compile.h"
#include "core/expr/surface.h"
#include "tests/fuzz/fuzz.h"

enum {
    WIDTH = 3,
    HEIGHT = 2,
    MOST_COST = 20000, /* Dearer ones take too long to run. */
};

static const char *const INPUTS[] = {"photo", "grey"};

static bool go_on(void *context, const launch_report *launch) {
    (void)context, (void)launch;
    return true;
}

static device_canvas *canvas_of(expr_precision precision) {
    static const double zeros[4 * WIDTH * HEIGHT];
    static const formula_image images[] = {{WIDTH, HEIGHT, 4, zeros}, {2, 1, 1, zeros}};
    static device *cpu;
    static device_canvas *canvases[2];
    kiln_error error;
    cpu = cpu ? cpu : device_open(DEVICE_CPU, &(device_info){0}, &error);
    if (cpu && !canvases[precision]) {
        const canvas_spec spec = {WIDTH, HEIGHT, 0, precision, images, 2, NULL};
        canvases[precision] = device_canvas_begin(cpu, &spec, &error);
    }
    REQUIRE(canvases[precision]);
    return canvases[precision];
}

static bool compile(const char *text, const expr_scope *scope, arena *memory, expr_tape *tape) {
    kiln_error error = {0};
    if (!fuzz_outcome(expr_compile(text, scope, memory, tape, &error), &error)) {
        return false;
    }
    REQUIRE(tape->channels == 1 || tape->channels == 3);
    REQUIRE(tape->slots <= LIMIT_FORMULA_SLOTS && tape->cost <= LIMIT_FORMULA_COST);
    fuzz_touch(tape->words, tape->word_count * sizeof *tape->words);
    return true;
}

void fuzz_one(byte_span input, arena *memory) {
    const char *text = (const char *)fuzz_copy(input, true, memory);
    expr_precision precision = input.size % 2 ? EXPR_DOUBLE : EXPR_SINGLE;
    expr_tape tape;
    if (compile(text, &(expr_scope){EXPR_ON_PIXELS, precision, INPUTS, 2, 2}, memory, &tape) && tape.cost < MOST_COST) {
        kiln_error error;
        const void *values = device_canvas_paint(canvas_of(precision), &tape, 0, HEIGHT, go_on, NULL, &error);
        REQUIRE(values);
        fuzz_touch(values, precision_bytes(precision) * WIDTH * HEIGHT * tape.channels);
    }
    if (compile(text, &(expr_scope){.domain = EXPR_ON_SURFACE}, memory, &tape)) {
        rgb value = expr_surface_value(tape.words, (vec2){0.25f, -3}, v3(1e9f, 0, -1), v3(0, 1, 0));
        fuzz_touch(&value, sizeof value);
    }
}
