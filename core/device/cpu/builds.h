/* The files that core/CMakeLists.txt lists as `cpu_builds` are compiled once plainly, which on x86-64 takes SSE4.2,
 * and there again for processors with AVX2 and FMA, and for those with AVX-512. */
#pragma once

/* Builds may round differently, so they count as different models of device. */
#define MODEL_plain "CPU"
#define MODEL_avx2 "CPU with AVX2"
#define MODEL_avx512 "CPU with AVX-512"

/* The floats in a SIMD register, and a function's name, in the build that is being compiled. */
#if defined CPU_BUILD_avx512
#define LANE_COUNT 16
#define THIS_BUILD(name) name##_avx512
#elif defined CPU_BUILD_avx2
#define LANE_COUNT 8
#define THIS_BUILD(name) name##_avx2
#else
#define LANE_COUNT 4
#define THIS_BUILD(name) name##_plain
#endif

/* For declarations. */
#define EVERY_BUILD(name) name##_plain, name##_avx2, name##_avx512

/* A function's name in the best build for this processor. */
#ifdef __x86_64__
#define RUNS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
#define RUNS_AVX512                                                                                                    \
    (RUNS_AVX2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&                          \
     __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
#define BEST_BUILD(name) (RUNS_AVX512 ? name##_avx512 : RUNS_AVX2 ? name##_avx2 : name##_plain)
#else
#define BEST_BUILD(name) name##_plain
#endif
