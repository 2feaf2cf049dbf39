/* A tile of a formula_work with SIMD. A source file that defines EXPR_IN_DOUBLE and CPU_TILE_FUNCTION before it
 * includes this gets that function's body. */
#pragma once

#if defined(CPU_TILE_FUNCTION) && !defined(__clang__)
/* These keep choices from becoming branches, and copies from becoming calls. */
#pragma GCC optimize("no-thread-jumps", "no-tree-loop-distribute-patterns", "no-trapping-math", "no-math-errno")
#endif

#include "core/expr/work.h"

#define EXPR_COLUMNS 64
#define EXPR_ROWS 4
#define EXPR_LANES 1

/* `slots` has room for the work's, and for four at least. They return what tile_run does. */
double cpu_tile_in_single(const formula_work *work, uint32_t formula, uint32_t tile, void *slots);
double cpu_tile_in_double(const formula_work *work, uint32_t formula, uint32_t tile, void *slots);

#ifdef CPU_TILE_FUNCTION

#include "core/expr/real.h"

#if defined(__x86_64__) && !defined(__clang__)
/* glibc's libmvec has these for whole vectors, but declares that only to programs that give up IEEE arithmetic. */
#define WITH_SIMD __attribute__((simd("notinbranch"), const))
#define ONE(name) REAL(name)(expr_real)
#define TWO(name) REAL(name)(expr_real, expr_real)
WITH_SIMD expr_real ONE(sin), ONE(cos), ONE(tan), ONE(asin), ONE(acos), ONE(atan), ONE(sinh), ONE(cosh), ONE(tanh),
    ONE(asinh), ONE(acosh), ONE(atanh), ONE(exp), ONE(exp2), ONE(exp10), ONE(expm1), ONE(log), ONE(log2), ONE(log10),
    ONE(log1p), ONE(cbrt), ONE(erf), ONE(erfc), TWO(atan2), TWO(hypot), TWO(pow);
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

/* The compiler is far quicker over many small functions than over one that holds them all. */
#define EXPR_STEP_FN static FOR_EACH_PROCESSOR __attribute__((noinline))
#include "core/expr/tiles.h"

FOR_EACH_PROCESSOR
double CPU_TILE_FUNCTION(const formula_work *work, uint32_t formula, uint32_t tile, void *slots) {
    return tile_run(work, formula, tile, slots, (expr_row *)((expr_tile *)slots + EXPR_NEAR_SLOTS));
}

#endif
