/* The files that core/CMakeLists.txt lists as `cpu_builds` are compiled for any processor, and on x86-64 again for
 * those with AVX2 and FMA. The two round differently, so they count as two models of device. */
#pragma once

/* The floats in a SIMD register, and a function's name, in the build that is being compiled. */
#ifdef CPU_BUILD_AVX2
#define LANE_COUNT 8
#define THIS_BUILD(name) name##_avx2
#else
#define LANE_COUNT 4
#define THIS_BUILD(name) name##_plain
#endif

/* A function's name in the best build for this processor. */
#ifdef __x86_64__
#define BEST_BUILD(name)                                                                                               \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") ? name##_avx2   \
                                                                                                       : name##_plain)
#else
#define BEST_BUILD(name) name##_plain
#endif
