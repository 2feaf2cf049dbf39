/* Between angles and points. The polynomials are those of Moshier's Cephes, and are right to about 2e-7. They are
 * shorter than the libraries' functions, and fit in SIMD lanes. */
#pragma once

#include "core/kernel/vector.h"

#ifdef __CUDACC__

/* Sines are most exact near 0, so `turns` should be within -0.5 to 0.5. */
KERNEL_FN vec2 polar(float radius, float turns) {
    return v2(radius * cosf(2 * PI_F * turns), radius * sinf(2 * PI_F * turns));
}

#else

/* Adding 1.5 * 2^23 rounds a number into a float's low bits. */
KERNEL_FN vec2 polar(float radius, float turns) {
    float rounded = fused(turns, 4, 0x1.8p23f);
    uint32_t quarters = float_bits(rounded);
    float x = 2 * PI_F * fused(rounded - 0x1.8p23f, -0.25f, turns);
    float z = x * x;
    uint32_t sine =
        float_bits(fused(fused(fused(-1.9515295891e-4f, z, 8.3321608736e-3f), z, -1.6666654611e-1f), z * x, x));
    uint32_t cosine = float_bits(
        fused(fused(fused(fused(2.443315711809948e-5f, z, -1.388731625493765e-3f), z, 4.166664568298827e-2f), z, -0.5f),
              z, 1));
    uint32_t swap = (sine ^ cosine) & -(quarters & 1);
    return v2(radius * float_from_bits(cosine ^ swap ^ ((quarters + 1) & 2) << 30),
              radius * float_from_bits(sine ^ swap ^ (quarters & 2) << 30));
}

#endif

/* From -pi to pi. */
KERNEL_FN float angle_of(float x, float y) {
    float low = min_f(fabsf(x), fabsf(y));
    float high = max_f(max_f(fabsf(x), fabsf(y)), 1e-37f);
    float turned = low > 0.41421356f * high ? 1 : 0; /* By an eighth of a turn. */
    float t = fused(-turned, high, low) / fused(turned, low, high);
    float z = t * t;
    float series =
        fused(fused(fused(8.05374449538e-2f, z, -1.38776856032e-1f), z, 1.99777106478e-1f), z, -3.33329491539e-1f);
    float angle = fused(turned, PI_F / 4, fused(series, z * t, t));
    angle = fabsf(y) > fabsf(x) ? PI_F / 2 - angle : angle;
    return copysignf(x < 0 ? PI_F - angle : angle, y);
}
