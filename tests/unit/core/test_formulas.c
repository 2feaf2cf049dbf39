/* The compiler and the CPU's canvas. tests/e2e/test_formula_values.py checks each function against a reference. */
#include "core/device/formulas.h"
#include "core/expr/compile.h"
#include "core/expr/surface.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    WIDTH = 70,
    HEIGHT = 9,
    PIXELS = WIDTH * HEIGHT,
};

static const char *const INPUTS[] = {"photo"};
static const expr_scope PIXEL_SCOPE = {EXPR_ON_PIXELS, EXPR_DOUBLE, INPUTS, 1, 0};
static const expr_scope SURFACE_SCOPE = {.domain = EXPR_ON_SURFACE};

static arena memory;
static device *cpu;
static device_canvas *canvas;
static double photo[3][HEIGHT][WIDTH];

static int set_up(void **state) {
    (void)state;
    for (uint32_t i = 0; i < 3 * PIXELS; i++) {
        photo[i / PIXELS][i / WIDTH % HEIGHT][i % WIDTH] = fraction_from_bits(hash_bits(i));
    }
    static const formula_image image = {WIDTH, HEIGHT, 3, photo};
    device_info info;
    kiln_error error;
    cpu = device_open(DEVICE_CPU, &info, &error);
    canvas = device_canvas_begin(cpu, &(canvas_spec){WIDTH, HEIGHT, 0, EXPR_DOUBLE, &image, 1, &image}, &error);
    return canvas == NULL;
}

static int tear_down(void **state) {
    (void)state;
    device_canvas_free(canvas);
    device_close(cpu);
    arena_free(&memory);
    return 0;
}

static expr_tape compile_in(const expr_scope *scope, const char *text) {
    expr_tape tape = {0};
    kiln_error error;
    if (!expr_compile(text, scope, &memory, &tape, &error)) {
        fail_msg("%.80s: %s", text, error.message);
    }
    return tape;
}

static expr_tape compile(const char *text) {
    return compile_in(&PIXEL_SCOPE, text);
}

static bool count_pixels(void *context, const launch_report *launch) {
    *(uint64_t *)context += launch->paths;
    return true;
}

static const double *paint(const char *text, uint32_t first_row, uint32_t row_count) {
    expr_tape tape = compile(text);
    kiln_error error;
    uint64_t pixels = 0;
    const double *values = device_canvas_paint(canvas, &tape, first_row, row_count, count_pixels, &pixels, &error);
    assert_non_null(values);
    assert_int_equal(pixels, WIDTH * row_count);
    return values;
}

/* `before` and `after` that many times each, around `middle`. Each "%d" is the turn's number. */
static char *repeat(const char *before, const char *middle, const char *after, int count) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    for (int turn = 0; turn <= 2 * count; turn++) {
        const char *part = turn < count ? before : after;
        for (part = turn == count ? middle : part; *part; part++) {
            bool is_number = strncmp(part, "%d", 2) == 0;
            (void)(is_number ? fprintf(stream, "%d", turn % (count + 1)) : fputc(*part, stream));
            part += is_number;
        }
    }
    (void)fclose(stream);
    char *kept = arena_strdup(&memory, text);
    free(text);
    return kept;
}

static void assert_refused(const expr_scope *scope, const char *text, error_code code, const char *message) {
    expr_tape tape;
    kiln_error error;
    assert_false(expr_compile(text, scope, &memory, &tape, &error));
    if (error.code != code || !strstr(error.message, message)) {
        fail_msg("%.80s gave: %s", text, error.message);
    }
}

static void operators_bind_as_in_mathematics(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3", 7},
        {"8 - 2 - 1", 5},
        {"8 / 2 / 2", 2},
        {"-2 ^ 2", -4},
        {"2 ^ 3 ** 2", 512},
        {"2 ^ -1", 0.5},
        {"-7 % 3", 2},
        {"1 + 1 < 3 && !0 || 0", 1},
        {"0 ? 1 : 0 ? 2 : 3", 3},
        {"a = 2; a = a * a; sin = 1; a + sin + sin(0);", 5},
        {"\xef\xbb\xbf.5e1 # five\r\n+\xc2\xa0 0x10 + 1.", 22},
        {"[1, 2, 3].g + rgb(4, 5, 6).z", 8},
        {"t = 5; e = 7; smoothstep(0, 2, 1) + t + e", 12.5},
        {"column + row * width + height", HEIGHT},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (*paint(cases[i].text, 0, 1) != cases[i].value) {
            fail_msg("%s gave %g", cases[i].text, *paint(cases[i].text, 0, 1));
        }
    }
}

static void faults_are_named_and_placed(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "line 1, column 1: expected a number, a name or \"(\", but the formula ends"},
        {"1 +\r\n  sni(x)", "line 2, column 3: unknown function \"sni\"; did you mean \"sin\"?"},
        {"# π\nradius = 1; raduis", "line 2, column 13: unknown name \"raduis\"; did you mean \"radius\"?"},
        {"lerp(0, 1, x)", "unknown function \"lerp\"; did you mean \"mix\"?"},
        {"phot(0, 0)", "did you mean \"photo\"?"},
        {"2 × x", "column 3: expected an operator, but found \"×\""},
        {"(x", "column 3: expected an operator or \")\", but the formula ends"},
        {"noise(x)", "write noise(a, b) or noise(a, b, c)"},
        {"sin(1, 2, 3, 4, 5, 6, 7)", "write sin(a)"},
        {"sin", "a function needs its arguments"},
        {"x(2)", "\"x\" is not a function"},
        {"photo(1)", "write photo(dx, dy)"},
        {"0 < x < 1", "column 7: comparisons do not chain"},
        {"a = 1\na", "line 2, column 1: expected an operator, or \";\""},
        {"[1, 2]", "3 channels, not 2"},
        {"photo.q", "expected a channel"},
        {"1 + box_mean(photo, x)", "column 5: the radius must be a constant"},
        {"box_max(photo, 33)", "from 0 to 32"},
        {"laplacian(x)", "must be the name of an input"},
        {"normal", "only in a texture"},
        {"fact(99)", "unknown function"},
        {"@column", "found \"@\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_refused(&PIXEL_SCOPE, cases[i][0], ERROR_INVALID, cases[i][1]);
    }
    assert_refused(&SURFACE_SCOPE, "random()", ERROR_INVALID, "only in an expression job");
}

static void every_cut_of_a_formula_compiles_or_is_placed(void **state) {
    (void)state;
    char text[] = "t = -fbm(x, y, 2) ^ 2; t <= 1e-1 ? [t, photo(1, 0).r, 0x1f] : box_min(photo, 1) # é";
    for (size_t length = sizeof text - 1; length-- > 0;) {
        text[length] = 0;
        expr_tape tape;
        kiln_error error;
        assert_true(expr_compile(text, &PIXEL_SCOPE, &memory, &tape, &error) ||
                    strstr(error.message, "line 1, column"));
    }
}

static void limits_hold_exactly(void **state) {
    (void)state;
    compile(repeat("sin(", "x", ")", LIMIT_FORMULA_NESTING));
    assert_refused(&PIXEL_SCOPE, repeat("(", "x", ")", LIMIT_FORMULA_NESTING + 1), ERROR_TOO_LARGE, "1000 deep");
    assert_refused(&PIXEL_SCOPE, repeat("-", "x", "", 100000), ERROR_TOO_LARGE, "1000 deep");
    assert_refused(&PIXEL_SCOPE, repeat("x^", "x", "", 100000), ERROR_TOO_LARGE, "1000 deep");
    assert_refused(&PIXEL_SCOPE, repeat("x?y:", "x", "", 100000), ERROR_TOO_LARGE, "1000 deep");
    assert_refused(&PIXEL_SCOPE, repeat(" ", "x", "", LIMIT_FORMULA_BYTES), ERROR_TOO_LARGE, "bytes");
    compile(repeat("1+", "1", "", LIMIT_FORMULA_OPERATIONS));
    assert_refused(&PIXEL_SCOPE, repeat("1+", "1", "", LIMIT_FORMULA_OPERATIONS + 1), ERROR_TOO_LARGE, "operations");
    assert_refused(&PIXEL_SCOPE, repeat("n%d=1;", "1", "", LIMIT_FORMULA_NAMES + 1), ERROR_TOO_LARGE, "name at most");
    assert_refused(&PIXEL_SCOPE, repeat("noise(x,y,%d)+", "1", "", 2000), ERROR_TOO_LARGE, "instructions");
    assert_refused(&SURFACE_SCOPE, repeat("t=u+%d;u=t*t;n%d=t;", "u", "*n%d", 100), ERROR_TOO_LARGE, "at once");
}

static void the_tape_leaves_out_what_it_can(void **state) {
    (void)state;
    assert_int_equal(compile("log(1.0) + sin(2 * pi) ^ 3").word_count, compile("1").word_count);
    assert_int_equal(compile("unused = sin(x); 1 < 2 ? (x * y) * 1 - 0 : cos(y)").cost, compile("x * y").cost);
    assert_int_equal(compile("sin(x * y) + sin(y * x)").cost, compile("t = sin(x * y); t + t").cost);
    assert_int_equal(compile("fbm(x, y, 1)").cost, compile("noise(x, y) + 0 + 0 + 0 + 0 + 0 + 0 + 0").cost);

    expr_tape separable = compile("sin(exp(x) + 1) * cos(sqrt(y) - 2)");
    assert_int_equal(expr_header_of(separable.words).axis_values, 2);
    assert_int_equal(separable.word_count - expr_header_of(separable.words).pixel_program, 3);

    assert_in_range(compile(repeat("sin(x * y + %d) + (", "x", ")", 900)).slots, 1, 4);
    assert_in_range(compile(repeat("photo = photo * sin(x * y + %d);", "photo", "", 500)).slots, 1, 16);
}

static void values_survive_in_many_slots_and_beyond_the_table(void **state) {
    (void)state;
    enum {
        COUNT = 700
    };
    const char *text = repeat("n%d = (column + %d) * (row + 1); row = n%d / n%d * row;", "row", " + n%d", COUNT);
    text = repeat("column = column + 1;", text, "", 1);
    assert_true(compile(text).slots > COUNT / 2);
    const double *values = paint(text, 0, HEIGHT);
    for (int i = 0; i < PIXELS; i++) {
        int column = i % WIDTH + 1, row = i / WIDTH;
        assert_true(values[i] == row + (row + 1) * (COUNT * column + COUNT * (COUNT - 1) * 0.5));
    }
}

static void rows_do_not_depend_on_their_neighbours(void **state) {
    (void)state;
    static const char text[] = "box_mean(photo, 2) + photo(-1, 1) * sin(40 * x * y) + random()";
    static double whole[PIXELS * 3];
    memcpy(whole, paint(text, 0, HEIGHT), sizeof whole);
    for (uint32_t row = 0; row + 2 <= HEIGHT; row++) {
        assert_memory_equal(paint(text, row, 2), &whole[(size_t)row * WIDTH * 3], sizeof(double[2][WIDTH][3]));
    }
}

static void scores_are_mean_squared_errors(void **state) {
    (void)state;
    const char *texts[] = {"x * y",        repeat("sin(x * y + %d) + ", "photo", "", 500),
                           "photo",        "1 / (column - 3)",
                           "log(x - 0.5)", "[x, y, 1]"};
    enum {
        COUNT = sizeof texts / sizeof *texts
    };
    expr_tape tapes[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        tapes[i] = compile(texts[i]);
    }
    double scores[COUNT];
    kiln_error error;
    uint64_t pixels = 0;
    assert_true(device_canvas_score(canvas, tapes, COUNT, scores, count_pixels, &pixels, &error));
    assert_int_equal(pixels, COUNT * PIXELS);
    assert_true(scores[2] == 0 && isinf(scores[3]) && isnan(scores[4]));
    for (size_t i = 0; i < COUNT; i++) {
        const double *values = paint(texts[i], 0, HEIGHT);
        double total = 0;
        for (size_t k = 0; k < (size_t)3 * PIXELS; k++) {
            total += pow(values[tapes[i].channels == 3 ? k : k / 3] - photo[k % 3][k / 3 / WIDTH][k / 3 % WIDTH], 2);
        }
        assert_true(i == 3 || i == 4 || fabs(total / 3 / PIXELS - scores[i]) <= 1e-13 * scores[i]);
    }
}

static void a_texture_knows_its_surface(void **state) {
    (void)state;
    vec2 uv = {0.25f, 0.125f};
    rgb color = expr_surface_value(compile_in(&SURFACE_SCOPE, "position * normal + [x, y, uv.v]").words, uv,
                                   v3(1, 2, 3), v3(4, 5, 6));
    assert_true(color.x == 4.25f && color.y == 10.875f && color.z == 18.125f);
    color = expr_surface_value(compile_in(&SURFACE_SCOPE, "u / v").words, uv, v3_all(0), v3_all(0));
    assert_true(color.x == 2 && color.y == 2 && color.z == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_mathematics),
        cmocka_unit_test(faults_are_named_and_placed),
        cmocka_unit_test(every_cut_of_a_formula_compiles_or_is_placed),
        cmocka_unit_test(limits_hold_exactly),
        cmocka_unit_test(the_tape_leaves_out_what_it_can),
        cmocka_unit_test(values_survive_in_many_slots_and_beyond_the_table),
        cmocka_unit_test(rows_do_not_depend_on_their_neighbours),
        cmocka_unit_test(scores_are_mean_squared_errors),
        cmocka_unit_test(a_texture_knows_its_surface),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
