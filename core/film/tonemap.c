/* Pixels pass in short runs, held as one array for each channel, through loops that have no calls or branches, so the
 * compiler turns each into vector code. */
#include "core/film/tonemap.h"

#include "core/base/srgb.h"
#include "core/film/png.h"

#include <string.h>

/* The loader picks the widest copy that the processor runs; all give the same bits. ThreadSanitizer starts too late
 * for that. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTOR_CLONES
#endif
#define INLINED static inline __attribute__((always_inline))

enum {
    RUN_PIXELS = 256
};

/* Far past white on every curve, and far from overflow. */
static const float brightest = 1e18f;

typedef struct {
    float r, g, b;
} color;

typedef struct {
    _Alignas(64) float r[RUN_PIXELS];
    float g[RUN_PIXELS], b[RUN_PIXELS], alpha[RUN_PIXELS];
} pixel_run;

/* These give `b` if `a` is NaN. */
INLINED float larger(float a, float b) {
    return a > b ? a : b;
}

INLINED float smaller(float a, float b) {
    return a < b ? a : b;
}

INLINED float clamp(float value, float low, float high) {
    return smaller(larger(value, low), high);
}

INLINED color run_get(const pixel_run *run, size_t i) {
    return (color){run->r[i], run->g[i], run->b[i]};
}

INLINED void run_set(pixel_run *run, size_t i, color c) {
    run->r[i] = c.r;
    run->g[i] = c.g;
    run->b[i] = c.b;
}

/* Khronos PBR Neutral (2024). */
INLINED color neutral(color c) {
    const float fresnel = 0.04f;
    const float knee = 0.8f - fresnel;
    const float headroom = 1 - knee;
    const float desaturation = 0.15f;
    float toe = smaller(smaller(smaller(c.r, c.g), c.b), 2 * fresnel);
    float offset = toe - toe * toe * (1 / (4 * fresnel));
    c = (color){c.r - offset, c.g - offset, c.b - offset};
    /* Below the knee these come to a scale of 1 and no white. */
    float peak = larger(larger(larger(c.r, c.g), c.b), knee);
    float new_peak = 1 - headroom * headroom / (peak + (headroom - knee));
    float excess = desaturation * (peak - new_peak);
    float share = new_peak / (1 + excess);
    float scale = share / peak;
    float white = share * excess;
    return (color){c.r * scale + white, c.g * scale + white, c.b * scale + white};
}

/* For positive normal numbers, to 1e-5: the exponent, and the series of atanh for the rest. */
INLINED float quick_log2(float x) {
    const int32_t root_half_bits = 0x3f3504f3;
    int32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    int32_t exponent = (bits - root_half_bits) >> 23;
    bits -= exponent * (1 << 23);
    memcpy(&x, &bits, sizeof x);
    float t = (x - 1) / (x + 1);
    return (float)exponent + (float)(2 * M_LOG2E) * t * (1 + t * t * (1.0f / 3 + t * t * (1.0f / 5)));
}

/* For x from -126 to 1, to 1e-5 of the result: the nearest power of two, and the series of exp for the rest. */
INLINED float quick_exp2(float x) {
    int32_t biased = (int32_t)(x + 127.5f);
    float t = (x - (float)(biased - 127)) * (float)M_LN2;
    int32_t bits = biased << 23;
    memcpy(&x, &bits, sizeof x);
    return x * (1 + t * (1 + t * (1.0f / 2 + t * (1.0f / 6 + t * (1.0f / 24 + t * (1.0f / 120))))));
}

INLINED color mix_channels(const float m[3][3], color c) {
    return (color){m[0][0] * c.r + m[0][1] * c.g + m[0][2] * c.b, m[1][0] * c.r + m[1][1] * c.g + m[1][2] * c.b,
                   m[2][0] * c.r + m[2][1] * c.g + m[2][2] * c.b};
}

/* Sobotka's AgX, with Blender's primaries in Rec. 2020 and Wrensch's polynomial for the contrast curve. The first
 * matrix goes from Rec. 709 to Rec. 2020 and on to the inset primaries. */
static const float agx_inset[3][3] = {
    {0.544812f, 0.373798f, 0.081381f}, {0.140419f, 0.754108f, 0.105397f}, {0.088817f, 0.178860f, 0.732315f}};
static const float agx_outset[3][3] = {
    {1.127101f, -0.110607f, -0.016494f}, {-0.141330f, 1.157824f, -0.016494f}, {-0.141330f, -0.110607f, 1.251936f}};
static const float rec2020_to_rec709[3][3] = {
    {1.6605f, -0.5876f, -0.0728f}, {-0.1246f, 1.1329f, -0.0083f}, {-0.0182f, -0.1006f, 1.1187f}};

INLINED float agx_contrast(float light) {
    const float lowest_stop = -12.47393f;
    const float stops = 16.5f;
    float x = clamp((quick_log2(larger(light, 1e-10f)) - lowest_stop) * (1 / stops), 0, 1);
    return (((((15.5f * x - 40.14f) * x + 31.96f) * x - 6.868f) * x + 0.4298f) * x + 0.1191f) * x - 0.00232f;
}

INLINED float agx_to_linear(float encoded) {
    return quick_exp2(2.2f * quick_log2(larger(encoded, 1e-10f)));
}

INLINED void run_mix(pixel_run *run, size_t count, const float matrix[3][3]) {
    for (size_t i = 0; i < count; i++) {
        run_set(run, i, mix_channels(matrix, run_get(run, i)));
    }
}

INLINED void run_apply(pixel_run *run, size_t count, float (*curve)(float)) {
    for (size_t i = 0; i < count; i++) {
        run_set(run, i, (color){curve(run->r[i]), curve(run->g[i]), curve(run->b[i])});
    }
}

INLINED void apply_curve(tonemap_kind kind, pixel_run *run, size_t count) {
    if (kind == TONEMAP_NEUTRAL) {
        for (size_t i = 0; i < count; i++) {
            run_set(run, i, neutral(run_get(run, i)));
        }
    } else if (kind == TONEMAP_AGX) {
        run_mix(run, count, agx_inset);
        run_apply(run, count, agx_contrast);
        run_mix(run, count, agx_outset);
        run_apply(run, count, agx_to_linear);
        run_mix(run, count, rec2020_to_rec709);
    }
}

/* The curves need the colour of what covers a pixel, so coverage is divided out. */
INLINED void load(const float *restrict pixels, size_t channels, float gain, pixel_run *restrict run, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float *pixel = &pixels[channels * i];
        float scale = gain;
        if (channels == 4) {
            run->alpha[i] = clamp(pixel[3], 0, 1);
            scale = run->alpha[i] > 0 ? gain / run->alpha[i] : 0;
        }
        run_set(run, i,
                (color){clamp(pixel[0] * scale, 0, brightest), clamp(pixel[1] * scale, 0, brightest),
                        clamp(pixel[2] * scale, 0, brightest)});
    }
}

INLINED void put_over(float background, float *channel, const float *alpha, size_t count) {
    for (size_t i = 0; i < count; i++) {
        channel[i] = clamp(channel[i], 0, 1) * alpha[i] + background * (1 - alpha[i]);
    }
}

INLINED int32_t nearest_step(float value, float steps) {
    return (int32_t)(clamp(value, 0, 1) * steps + 0.5f); // NOLINT(bugprone-incorrect-roundings): never negative
}

INLINED void store(const pixel_run *run, size_t count, const uint8_t *codes, size_t channels, uint8_t *restrict out) {
    int32_t steps[4][RUN_PIXELS];
    for (size_t i = 0; i < count; i++) {
        steps[0][i] = nearest_step(run->r[i], TONEMAP_LEVELS);
        steps[1][i] = nearest_step(run->g[i], TONEMAP_LEVELS);
        steps[2][i] = nearest_step(run->b[i], TONEMAP_LEVELS);
        steps[3][i] = channels == 4 ? nearest_step(run->alpha[i], UINT8_MAX) : 0;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < channels; k++) {
            out[channels * i + k] = k < 3 ? codes[steps[k][i]] : (uint8_t)steps[k][i];
        }
    }
}

/* Leaves linear light that a screen can show. Each call with a constant number of channels becomes a loop of its own.
 */
INLINED void develop(const tonemapper *mapper, const float *pixels, pixel_run *run, size_t count) {
    if (mapper->channels_in == 4) {
        load(pixels, 4, mapper->gain, run, count);
    } else {
        load(pixels, 3, mapper->gain, run, count);
    }
    apply_curve(mapper->kind, run, count);
    if (mapper->channels_in > mapper->channels_out) {
        put_over(mapper->background[0], run->r, run->alpha, count);
        put_over(mapper->background[1], run->g, run->alpha, count);
        put_over(mapper->background[2], run->b, run->alpha, count);
    }
}

VECTOR_CLONES static void map_run(const tonemapper *mapper, const float *pixels, size_t count, uint8_t *out) {
    pixel_run run;
    develop(mapper, pixels, &run, count);
    if (mapper->channels_in == 4 && mapper->channels_out == 4) {
        store(&run, count, mapper->codes, 4, out);
    } else {
        store(&run, count, mapper->codes, 3, out);
    }
}

static void map_run_16(const tonemapper *mapper, const float *pixels, size_t count, uint8_t *out) {
    pixel_run run = {0};
    develop(mapper, pixels, &run, count);
    const float *channels[4] = {run.r, run.g, run.b, run.alpha};
    for (size_t k = 0; k < 4 && k < mapper->channels_out; k++) {
        for (size_t i = 0; i < count; i++) {
            float value = k < 3 ? (float)srgb_from_linear(channels[k][i]) : channels[k][i];
            png_put_16(out, mapper->channels_out * i + k, (uint16_t)nearest_step(value, UINT16_MAX));
        }
    }
}

void tonemap_pixels(const tonemapper *mapper, const float *pixels, size_t count, uint8_t *out) {
    for (size_t done = 0; done < count; done += RUN_PIXELS) {
        map_run(mapper, &pixels[done * mapper->channels_in], count - done < RUN_PIXELS ? count - done : RUN_PIXELS,
                &out[done * mapper->channels_out]);
    }
}

void tonemap_pixels_16(const tonemapper *mapper, const float *pixels, size_t count, uint8_t *out) {
    for (size_t done = 0; done < count; done += RUN_PIXELS) {
        map_run_16(mapper, &pixels[done * mapper->channels_in], count - done < RUN_PIXELS ? count - done : RUN_PIXELS,
                   &out[2 * done * mapper->channels_out]);
    }
}

void tonemap_init(tonemapper *mapper, const render_settings *render, uint32_t channels) {
    mapper->kind = render->tonemap;
    mapper->channels_in = channels;
    mapper->channels_out = render->has_background ? 3 : channels;
    mapper->gain = (float)exp2(render->exposure);
    mapper->background[0] = clamp((float)render->background.x, 0, 1);
    mapper->background[1] = clamp((float)render->background.y, 0, 1);
    mapper->background[2] = clamp((float)render->background.z, 0, 1);
    size_t start = 0;
    for (int code = 0; code <= UINT8_MAX; code++) {
        size_t end =
            (size_t)fmin(ceil(srgb_to_linear((code + 0.5) / UINT8_MAX) * TONEMAP_LEVELS), sizeof mapper->codes);
        memset(&mapper->codes[start], code, end - start);
        start = end;
    }
}
