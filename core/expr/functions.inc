/* Every name in the language. The parser, the folding of constants, the interpreters of both precisions and both
 * devices, and the tables of docs/expressions/formulas.md all come from this list. Define the macros that you want, and include it.
 *
 * SECTION(title, domains)
 * OPERATION(code, name, parameters, arity, traits, cost, ulps, C expression, help) is one step of the machine.
 *     The expression is of the operands `a`, `b` and `c`, the context `at` and the word's `detail`. REAL(f) is the
 *     library's f in the working precision. `cost` is a GPU's instructions at worst, in single precision.
 * DEFINITION(name, parameters, ulps, formula, help) is written in the language, and expanded where it is used.
 *
 * A parameter called `image` takes an input, and one called `radius` a constant; an operation gets these in `detail`,
 * and they do not count towards its arity. With NULL for parameters it is a value. With NULL for help, only definitions
 * can use it. `ulps` bounds the error; if it is negative, the unit is an ulp of the largest of 1, the arguments and
 * the result. */
#ifndef SECTION
#define SECTION(...)
#endif
#ifndef OPERATION
#define OPERATION(...)
#endif
#ifndef DEFINITION
#define DEFINITION(...)
#endif

SECTION("Constants", ANYWHERE)
DEFINITION("pi", NULL, 1, "3.141592653589793", "π")
DEFINITION("tau", NULL, 1, "6.283185307179586", "2π")
DEFINITION("e", NULL, 1, "2.718281828459045", "The base of `exp` and `log`")
DEFINITION("inf", NULL, 0, "1 / 0", "Infinity")
DEFINITION("nan", NULL, 0, "0 / 0", "Not a number")

SECTION("Arithmetic", ANYWHERE)
OPERATION(ADD, "add", "a, b", 2, EXPR_COMMUTES, 1, 0, a + b, "`a + b`")
OPERATION(SUB, "sub", "a, b", 2, 0, 1, 0, a - b, "`a - b`")
OPERATION(MUL, "mul", "a, b", 2, EXPR_COMMUTES, 1, 0, a * b, "`a * b`")
OPERATION(DIV, "div", "a, b", 2, 0, 50, 0, a / b, "`a / b`")
OPERATION(NEG, "neg", "a", 1, 0, 1, 0, -a, "`-a`")
OPERATION(MOD, "mod", "a, b", 2, 0, 900, 0, expr_mod(a, b), "`a % b`: the remainder, with the sign of `b`")
OPERATION(FMOD, "fmod", "a, b", 2, 0, 900, 0, expr_remainder(a, b), "The remainder, with the sign of `a`")
OPERATION(FMA, "fma", "a, b, c", 3, 0, 1, 0, REAL(fma)(a, b, c), "`a * b + c`, rounded once")
OPERATION(ABS, "abs", "a", 1, 0, 1, 0, REAL(fabs)(a), "The magnitude")
OPERATION(SIGN, "sign", "a", 1, 0, 4, 0, a > 0 ? 1 : (a < 0 ? -1 : a), "-1, 0 or 1")
OPERATION(COPYSIGN, "copysign", "a, b", 2, 0, 1, 0, REAL(copysign)(a, b), "The magnitude of `a` with the sign of `b`")
OPERATION(MIN, "min", "a, b", 2, EXPR_COMMUTES, 3, 0, expr_combine(a, b, EXPR_MIN), "The lesser; NaN if either is")
OPERATION(MAX, "max", "a, b", 2, EXPR_COMMUTES, 3, 0, expr_combine(a, b, EXPR_MAX), "The greater; NaN if either is")

SECTION("Powers and logarithms", ANYWHERE)
OPERATION(SQUARE, "square", "a", 1, 0, 1, 0, a * a, "`a * a`")
OPERATION(SQRT, "sqrt", "a", 1, 0, 30, 0, REAL(sqrt)(a), "The square root")
DEFINITION("rsqrt", "a", 2, "1 / sqrt(a)", "`1 / sqrt(a)`")
OPERATION(CBRT, "cbrt", "a", 1, 0, 30, 4, REAL(cbrt)(a), "The cube root")
OPERATION(HYPOT, "hypot", "a, b", 2, EXPR_COMMUTES, 50, 4, expr_hypot(a, b), "`sqrt(a^2 + b^2)`, without overflow")
OPERATION(POW, "pow", "a, b", 2, 0, 100, 4, REAL(pow)(a, b), "`a ^ b`")
OPERATION(EXP, "exp", "a", 1, 0, 15, 4, REAL(exp)(a), "`e ^ a`")
OPERATION(EXP2, "exp2", "a", 1, 0, 15, 4, REAL(exp2)(a), "`2 ^ a`")
OPERATION(EXP10, "exp10", "a", 1, 0, 15, 4, REAL(exp10)(a), "`10 ^ a`")
OPERATION(EXPM1, "expm1", "a", 1, 0, 30, 4, REAL(expm1)(a), "`exp(a) - 1`, accurate near 0")
OPERATION(LOG, "log", "a", 1, 0, 30, 4, REAL(log)(a), "The natural logarithm")
OPERATION(LOG2, "log2", "a", 1, 0, 30, 4, REAL(log2)(a), "The logarithm to base 2")
OPERATION(LOG10, "log10", "a", 1, 0, 30, 4, REAL(log10)(a), "The logarithm to base 10")
OPERATION(LOG1P, "log1p", "a", 1, 0, 40, 4, REAL(log1p)(a), "`log(1 + a)`, accurate near 0")
OPERATION(ERF, "erf", "a", 1, 0, 40, 4, REAL(erf)(a), "The error function")
OPERATION(ERFC, "erfc", "a", 1, 0, 60, 5, REAL(erfc)(a), "`1 - erf(a)`, accurate for large `a`")
OPERATION(GAMMA, "gamma", "a", 1, 0, 200, 10, REAL(tgamma)(a), "The gamma function")

SECTION("Protected functions", ANYWHERE)
OPERATION(PDIV, "pdiv", "a, b", 2, 0, 50, 0, expr_protected_divide(a, b), "`a / b`, or 1 if `b` is 0")
OPERATION(PLOG, "plog", "a", 1, 0, 30, 4, REAL(log)(REAL(fabs)(a) + (expr_real)(a == 0)), "`log(abs(a))`, or 0 if `a` is 0")
OPERATION(PSQRT, "psqrt", "a", 1, 0, 30, 0, REAL(sqrt)(REAL(fabs)(a)), "`sqrt(abs(a))`")
DEFINITION("ppow", "a, b", 4, "a == 0 ? 0 : abs(a) ^ b", "`abs(a) ^ b`, or 0 if `a` is 0")

SECTION("Trigonometric and hyperbolic functions", ANYWHERE)
OPERATION(SIN, "sin", "a", 1, 0, 100, 4, REAL(sin)(a), "The sine of an angle in radians")
OPERATION(COS, "cos", "a", 1, 0, 100, 4, REAL(cos)(a), "The cosine")
OPERATION(TAN, "tan", "a", 1, 0, 110, 4, REAL(tan)(a), "The tangent")
OPERATION(ASIN, "asin", "a", 1, 0, 40, 4, REAL(asin)(a), "The inverse of `sin`")
OPERATION(ACOS, "acos", "a", 1, 0, 40, 4, REAL(acos)(a), "The inverse of `cos`")
OPERATION(ATAN, "atan", "a", 1, 0, 30, 4, REAL(atan)(a), "The inverse of `tan`")
OPERATION(ATAN2, "atan2", "b, a", 2, 0, 90, 4, REAL(atan2)(a, b), "The angle of the point (a, b), from -π to π")
OPERATION(SINH, "sinh", "a", 1, 0, 40, 4, REAL(sinh)(a), "The hyperbolic sine")
OPERATION(COSH, "cosh", "a", 1, 0, 30, 4, REAL(cosh)(a), "The hyperbolic cosine")
OPERATION(TANH, "tanh", "a", 1, 0, 30, 4, REAL(tanh)(a), "The hyperbolic tangent")
OPERATION(ASINH, "asinh", "a", 1, 0, 60, 4, REAL(asinh)(a), "The inverse of `sinh`")
OPERATION(ACOSH, "acosh", "a", 1, 0, 60, 4, REAL(acosh)(a), "The inverse of `cosh`")
OPERATION(ATANH, "atanh", "a", 1, 0, 50, 4, REAL(atanh)(a), "The inverse of `tanh`")
DEFINITION("radians", "a", 2, "a * 0.017453292519943295", "Degrees as radians")
DEFINITION("degrees", "a", 2, "a * 57.29577951308232", "Radians as degrees")

SECTION("Rounding", ANYWHERE)
OPERATION(FLOOR, "floor", "a", 1, 0, 4, 0, REAL(floor)(a), "The whole number at or below")
OPERATION(CEIL, "ceil", "a", 1, 0, 4, 0, REAL(ceil)(a), "The whole number at or above")
OPERATION(TRUNC, "trunc", "a", 1, 0, 4, 0, REAL(trunc)(a), "The whole number towards 0")
OPERATION(ROUND, "round", "a", 1, 0, 4, 0, REAL(rint)(a), "The nearest whole number; a half goes to the even one")
DEFINITION("fract", "a", 0, "a - floor(a)", "`a - floor(a)`")

SECTION("Comparison and logic", ANYWHERE)
OPERATION(LT, "lt", "a, b", 2, 0, 1, 0, a < b, "`a < b`")
OPERATION(LE, "le", "a, b", 2, 0, 1, 0, a <= b, "`a <= b`")
OPERATION(GT, "gt", "a, b", 2, 0, 1, 0, a > b, "`a > b`")
OPERATION(GE, "ge", "a, b", 2, 0, 1, 0, a >= b, "`a >= b`")
OPERATION(EQ, "eq", "a, b", 2, EXPR_COMMUTES, 1, 0, a == b, "`a == b`")
OPERATION(NE, "ne", "a, b", 2, EXPR_COMMUTES, 1, 0, a != b, "`a != b`")
OPERATION(AND, "and", "a, b", 2, EXPR_COMMUTES, 3, 0, (a != 0) & (b != 0), "`a && b`")
OPERATION(OR, "or", "a, b", 2, EXPR_COMMUTES, 3, 0, (a != 0) | (b != 0), "`a \\|\\| b`")
DEFINITION("xor", "a, b", 0, "(a != 0) != (b != 0)", "1 if just one is true")
DEFINITION("not", "a", 0, "a == 0", "`!a`")
DEFINITION("isnan", "a", 0, "a != a", "1 for NaN")
DEFINITION("isinf", "a", 0, "abs(a) == inf", "1 for either infinity")
DEFINITION("isfinite", "a", 0, "abs(a) < inf", "1 for anything else")
OPERATION(SELECT, "select", "test, a, b", 3, 0, 2, 0, a != 0 ? b : c, "`test ? a : b`")
DEFINITION("ifsign", "test, negative, zero, positive", 0, "test < 0 ? negative : test == 0 ? zero : test > 0 ? positive : test",
           "Chooses by the sign of `test`; NaN if that is NaN")

SECTION("Bits", ANYWHERE)
OPERATION(BIT_AND, "bit_and", "a, b", 2, EXPR_COMMUTES, 12, 0, (int32_t)(expr_bits(a) & expr_bits(b)), "The bits that both have")
OPERATION(BIT_OR, "bit_or", "a, b", 2, EXPR_COMMUTES, 12, 0, (int32_t)(expr_bits(a) | expr_bits(b)), "The bits that either has")
OPERATION(BIT_XOR, "bit_xor", "a, b", 2, EXPR_COMMUTES, 12, 0, (int32_t)(expr_bits(a) ^ expr_bits(b)), "The bits that just one has")
DEFINITION("bit_not", "a", 0, "bit_xor(a, -1)", "Every bit flipped")
OPERATION(SHIFT_LEFT, "shift_left", "a, n", 2, 0, 12, 0, (int32_t)(expr_bits(a) << expr_bits(b) % 32), "By `n` modulo 32 places")
OPERATION(SHIFT_RIGHT, "shift_right", "a, n", 2, 0, 12, 0, (int32_t)expr_bits(a) >> expr_bits(b) % 32, "The same, keeping the sign")
OPERATION(BIT_COUNT, "bit_count", "a", 1, 0, 12, 0, count_bits(expr_bits(a)), "The number of bits that are 1")

SECTION("Ranges and steps", ANYWHERE)
DEFINITION("clamp", "a, low, high", 0, "min(max(a, low), high)", "`a`, kept from `low` to `high`")
DEFINITION("saturate", "a", 0, "clamp(a, 0, 1)", "`clamp(a, 0, 1)`")
DEFINITION("mix", "a, b, t", -32, "a * (1 - t) + b * t", "`a` at t = 0 and `b` at t = 1, along a line")
DEFINITION("unmix", "a, b, value", -4, "(value - a) / (b - a)", "The `t` at which `mix` gives the value")
DEFINITION("step", "edge, a", 0, "a >= edge", "0 below the edge, else 1")
DEFINITION("linearstep", "low, high, a", -4, "saturate(unmix(low, high, a))", "From 0 at `low` to 1 at `high`")
DEFINITION("smoothstep", "low, high, a", -8, "t = linearstep(low, high, a); t * t * (3 - 2 * t)", "The same with level ends: 3t² - 2t³")
DEFINITION("smootherstep", "low, high, a", -32, "t = linearstep(low, high, a); t * t * t * (t * (6 * t - 15) + 10)",
           "The same with 6t⁵ - 15t⁴ + 10t³")
DEFINITION("sigmoid", "a", -4, "1 / (1 + exp(-a))", "`1 / (1 + exp(-a))`")

SECTION("Noise", ANYWHERE)
OPERATION(NOISE_2, "noise", "a, b", 2, 0, 350, -16, expr_gradient_noise(a, b, 0, 2), "Gradient noise from -1 to 1, which is 0 at whole coordinates")
OPERATION(NOISE_3, "noise", "a, b, c", 3, 0, 700, -16, expr_gradient_noise(a, b, c, 3), "The same in three dimensions")
OPERATION(CELLULAR_2, "cellular", "a, b", 2, 0, 300, -16, expr_cellular_noise(a, b, 0, 2),
          "The distance to the nearest of the points that lie one in each unit square")
OPERATION(CELLULAR_3, "cellular", "a, b, c", 3, 0, 900, -16, expr_cellular_noise(a, b, c, 3), "The same with cubes")
DEFINITION("octave", "a, b, scale, last", 0, "scale < last ? noise(a * scale, b * scale) / scale : 0", NULL)
DEFINITION("octave", "a, b, c, scale, last", 0, "scale < last ? noise(a * scale, b * scale, c * scale) / scale : 0", NULL)
DEFINITION("fbm", "a, b, octaves", -32,
           "n = 1.5 * exp2(ceil(octaves) - 1); octave(a, b, 1, n) + octave(a, b, 2, n) + octave(a, b, 4, n) + octave(a, b, 8, n) + "
           "octave(a, b, 16, n) + octave(a, b, 32, n) + octave(a, b, 64, n) + octave(a, b, 128, n)",
           "Fractal noise: the sum of `noise(a * 2^k, b * 2^k) / 2^k` for k from 0 and below `octaves`, of which 8 count")
DEFINITION("fbm", "a, b, c, octaves", -32,
           "n = 1.5 * exp2(ceil(octaves) - 1); octave(a, b, c, 1, n) + octave(a, b, c, 2, n) + octave(a, b, c, 4, n) + octave(a, b, c, 8, n) + "
           "octave(a, b, c, 16, n) + octave(a, b, c, 32, n) + octave(a, b, c, 64, n) + octave(a, b, c, 128, n)",
           "The same in three dimensions")
OPERATION(HASH, "hash", "a, b, c", 3, EXPR_VARIES, 40, 0, expr_random(a, b, c, at->seed),
          "A random number from 0 to below 1, set by three whole numbers and, in an expression job, its `seed`")

SECTION("Colours and vectors", ANYWHERE)
DEFINITION("rgb", "r, g, b", 0, "[r, g, b]", "`[r, g, b]`: a colour, or a vector")
DEFINITION("dot", "a, b", -32, "p = a * b; p.r + p.g + p.b", "The sum of the channels' products")
DEFINITION("cross", "a, b", -32, "[a.g * b.b - a.b * b.g, a.b * b.r - a.r * b.b, a.r * b.g - a.g * b.r]", "The cross product")
DEFINITION("length", "a", -4, "sqrt(dot(a, a))", "`sqrt(dot(a, a))`")
DEFINITION("distance", "a, b", -4, "length(a - b)", "`length(a - b)`")
DEFINITION("normalize", "a", -4, "a / length(a)", "`a / length(a)`")
DEFINITION("luminance", "color", -4, "dot(color, [0.2126, 0.7152, 0.0722])", "Of a linear Rec. 709 colour")
DEFINITION("srgb", "encoded", -16, "encoded <= 0.04045 ? encoded / 12.92 : ((encoded + 0.055) / 1.055) ^ 2.4",
           "The linear value of an sRGB one. A PNG of `srgb(c)` holds 255 times `c`.")
DEFINITION("to_srgb", "color", -8, "color <= 0.0031308 ? color * 12.92 : 1.055 * color ^ (1 / 2.4) - 0.055", "The inverse of `srgb`")
DEFINITION("pure_hue", "h", 0, "saturate(abs(6 * fract(h + [0, 2 / 3, 1 / 3]) - 3) - 1)", NULL)
DEFINITION("brightest", "c", 0, "max(max(c.r, c.g), c.b)", NULL)
DEFINITION("darkest", "c", 0, "min(min(c.r, c.g), c.b)", NULL)
DEFINITION("hue", "c", 0,
           "top = brightest(c); range = top - darkest(c); "
           "range == 0 ? 0 : fract((top == c.r ? (c.g - c.b) / range : top == c.g ? (c.b - c.r) / range + 2 : (c.r - c.g) / range + 4) / 6)", NULL)
DEFINITION("hsv", "h, s, v", -32, "v * mix(1, pure_hue(h), s)", "The colour of a hue, in turns, a saturation and a value")
DEFINITION("to_hsv", "color", -8, "top = brightest(color); [hue(color), top == 0 ? 0 : (top - darkest(color)) / top, top]", "`[h, s, v]`")
DEFINITION("hsl", "h, s, l", -32, "l + s * min(l, 1 - l) * (2 * pure_hue(h) - 1)", "The colour of a hue, a saturation and a lightness")
DEFINITION("to_hsl", "color", -32,
           "top = brightest(color); low = darkest(color); "
           "[hue(color), top == low ? 0 : (top - low) / min(top + low, (1 - top) + (1 - low)), (top + low) / 2]", "`[h, s, l]`")
DEFINITION("xyz", "X, Y, Z", -32,
           "X * [3.2409699419045226, -0.9692436362808796, 0.05563007969699366] + "
           "Y * [-1.537383177570094, 1.8759675015077202, -0.20397695888897652] + "
           "Z * [-0.4986107602930034, 0.04155505740717559, 1.0569715142428786]", "The linear colour of CIE XYZ values, with D65 white")
DEFINITION("to_xyz", "color", -8,
           "color.r * [0.41239079926595934, 0.21263900587151027, 0.01933081871559182] + "
           "color.g * [0.357584339383878, 0.715168678767756, 0.11919477979462598] + "
           "color.b * [0.1804807884018343, 0.07219231536073371, 0.9505321522496607]", "`[X, Y, Z]`")
DEFINITION("oklab", "L, a, b", -256,
           "root = L + a * [0.3963377774, -0.1055613458, -0.0894841775] + b * [0.2158037573, -0.0638541728, -1.291485548]; "
           "cone = root * root * root; cone.r * [4.0767416621, -1.2684380046, -0.0041960863] + "
           "cone.g * [-3.3077115913, 2.6097574011, -0.7034186147] + cone.b * [0.2309699292, -0.3413193965, 1.707614701]",
           "The linear colour of coordinates in Björn Ottosson's Oklab")
DEFINITION("to_oklab", "color", -32,
           "root = cbrt(color.r * [0.4122214708, 0.2119034982, 0.0883024619] + color.g * [0.5363325363, 0.6806995451, 0.2817188376] + "
           "color.b * [0.0514459929, 0.1073969566, 0.6299787005]); root.r * [0.2104542553, 1.9779984951, 0.0259040371] + "
           "root.g * [0.793617785, -2.428592205, 0.7827717662] + root.b * [-0.0040720468, 0.4505937099, -0.808675766]", "`[L, a, b]`")

SECTION("The pixel", ON_PIXELS)
DEFINITION("x", NULL, 0, "(column + 0.5) / width", "From 0 at the left edge to 1 at the right, at the pixel's centre")
DEFINITION("y", NULL, 0, "(row + 0.5) / height", "From 0 at the top edge to 1 at the bottom")
DEFINITION("column", NULL, 0, "@column", "The pixel's column, from 0")
DEFINITION("row", NULL, 0, "@row", "Its row, from 0 at the top")
DEFINITION("width", NULL, 0, "fact(0)", "Of the picture, in pixels")
DEFINITION("height", NULL, 0, "fact(1)", "Of the picture, in pixels")
DEFINITION("random", "", 0, "random(0)", "`random(0)`")
DEFINITION("random", "n", 0, "hash(column, row, n)", "The pixel's random number `n`, from 0 to below 1, set by the job's `seed`")

SECTION("Inputs", ON_PIXELS)
OPERATION(IMAGE_WIDTH, "image_width", "image", 0, EXPR_READS_INPUT, 4, 0, expr_image_of(at, detail)->width, "Of an input, in pixels")
OPERATION(IMAGE_HEIGHT, "image_height", "image", 0, EXPR_READS_INPUT, 4, 0, expr_image_of(at, detail)->height, "Of an input, in pixels")
DEFINITION("across", "image", 0, "(column + 0.5) * (image_width(image) / width)", NULL)
DEFINITION("down", "image", 0, "(row + 0.5) * (image_height(image) / height)", NULL)
DEFINITION("pixel", "image, dx, dy", 0, "texel(image, across(image) + dx, down(image) + dy)",
           "`image(dx, dy)`: the pixel at this offset, to the right and down")
OPERATION(TEXEL, "texel", "image, column, row", 2, EXPR_READS_INPUT | EXPR_PER_CHANNEL, 8, 0, expr_texel(at, detail, a, b), "The pixel at this column and row")
DEFINITION("sample", "image, x, y", -64,
           "u = x * image_width(image) - 0.5; v = y * image_height(image) - 0.5; i = floor(u); j = floor(v); "
           "mix(mix(texel(image, i, j), texel(image, i + 1, j), u - i), mix(texel(image, i, j + 1), texel(image, i + 1, j + 1), u - i), v - j)",
           "The bilinear value at coordinates that run from 0 to 1, as `x` and `y` do")
OPERATION(TEXEL_ALPHA, "texel_alpha", "image, column, row", 2, EXPR_READS_INPUT, 20, 0, expr_texel_alpha(at, detail, a, b), NULL)
DEFINITION("alpha", "image", 0, "alpha(image, 0, 0)", "The pixel's alpha; 1 if the input has none")
DEFINITION("alpha", "image, dx, dy", 0, "texel_alpha(image, across(image) + dx, down(image) + dy)", "The same at an offset")
OPERATION(WINDOW_MEAN, "window_mean", "image, column, row, radius", 2, EXPR_READS_INPUT | EXPR_PER_CHANNEL, 60, 0, expr_window(at, detail, a, b, EXPR_ADD), NULL)
OPERATION(WINDOW_MIN, "window_min", "image, column, row, radius", 2, EXPR_READS_INPUT | EXPR_PER_CHANNEL, 60, 0, expr_window(at, detail, a, b, EXPR_MIN), NULL)
OPERATION(WINDOW_MAX, "window_max", "image, column, row, radius", 2, EXPR_READS_INPUT | EXPR_PER_CHANNEL, 60, 0, expr_window(at, detail, a, b, EXPR_MAX), NULL)
DEFINITION("box_mean", "image, radius", -8, "window_mean(image, across(image), down(image), radius)",
           "The mean of the square of `2 * radius + 1` pixels a side around the pixel")
DEFINITION("box_min", "image, radius", 0, "window_min(image, across(image), down(image), radius)", "Its least value")
DEFINITION("box_max", "image, radius", 0, "window_max(image, across(image), down(image), radius)", "Its greatest value")
DEFINITION("gradient_x", "image", -4,
           "((image(1, -1) - image(-1, -1)) + 2 * (image(1, 0) - image(-1, 0)) + (image(1, 1) - image(-1, 1))) / 8",
           "The change for each pixel to the right, by Sobel's weights")
DEFINITION("gradient_y", "image", -4,
           "((image(-1, 1) - image(-1, -1)) + 2 * (image(0, 1) - image(0, -1)) + (image(1, 1) - image(1, -1))) / 8", "The same downwards")
DEFINITION("gradient", "image", -8, "hypot(gradient_x(image), gradient_y(image))", "The magnitude of those two")
DEFINITION("laplacian", "image", -8, "(image(-1, 0) + image(1, 0)) + (image(0, -1) + image(0, 1)) - 4 * image",
           "The sum of the four neighbours, less four times the pixel")

SECTION("The surface", ON_SURFACES)
DEFINITION("u", NULL, 0, "fact(0)", "The first texture coordinate")
DEFINITION("v", NULL, 0, "fact(1)", "The second, which is 0 at the bottom of an image")
DEFINITION("uv", NULL, 0, "[u, v, 0]", "`[u, v, 0]`")
DEFINITION("x", NULL, 0, "u", "`u`")
DEFINITION("y", NULL, 0, "1 - v", "`1 - v`, so that a formula of `x` and `y` looks as its picture would")
DEFINITION("position", NULL, 0, "[fact(2), fact(3), fact(4)]", "The point in the scene, in metres")
DEFINITION("normal", NULL, 0, "[fact(5), fact(6), fact(7)]", "The surface's unit normal there")

SECTION(NULL, ANYWHERE)
OPERATION(LOAD, "load", "a, b", 2, 0, 0, 0, b, NULL)
OPERATION(SUB_FROM, "sub_from", "a, b", 2, 0, 1, 0, b - a, NULL)
OPERATION(DIV_INTO, "div_into", "a, b", 2, 0, 50, 0, b / a, NULL)
OPERATION(PDIV_INTO, "pdiv_into", "a, b", 2, 0, 50, 0, expr_protected_divide(b, a), NULL)
OPERATION(FACT, "fact", "n", 1, EXPR_VARIES, 12, 0, at->facts[(int)a], NULL)

#undef SECTION
#undef OPERATION
#undef DEFINITION
