/* Scores the same random formulas with Raykiln's kernels and with a plain stack interpreter, one pixel to a thread, and
 * prints the speed of each in the nodes of the formulas as written. It fails if their scores differ. */
#include "core/kernel/portable.h" /* It is C++ under nvcc. */

extern "C" {
#include "core/device/formulas.h"
#include "core/expr/compile.h"
}

#include <algorithm>
#include <chrono>
#include <cub/block/block_reduce.cuh>
#include <random>
#include <string>
#include <thrust/device_vector.h>
#include <vector>

enum {
    SIDE = 512,
    PIXELS = SIDE * SIDE,
    FORMULAS = 1024,
    NODES = 100,
    ROUNDS = 5,
    BLOCK_THREADS = 256,
};

enum kind : int {
    X,
    Y,
    CONSTANT,
    INPUT,
    SIN,
    COS,
    EXP,
    LOG,
    SQRT,
    TANH,
    ABS,
    ADD,
    SUB,
    MUL,
    DIV,
    MIN,
    MAX,
    END
};
static const char *const NAMES[] = {"x",    "y",   "",    "photo", "sin", "cos",  "exp", "plog", "psqrt",
                                    "tanh", "abs", "add", "sub",   "mul", "pdiv", "min", "max"};

struct alignas(8) node {
    kind op;
    float value;
};

struct population {
    std::vector<std::string> texts;
    std::vector<node> postfix;
    std::vector<int> starts;
};

/* About 30% of the inner nodes are unary. */
static std::string grow(int size, kind last_leaf, std::mt19937 &random, std::vector<node> &postfix) {
    auto pick = [&](int least, int most) { return std::uniform_int_distribution<int>(least, most)(random); };
    node top = {kind(pick(X, last_leaf)), float(pick(-256, 256)) / 128};
    std::string text = top.op == CONSTANT ? std::to_string(int(top.value * 128) * 78125) + "e-7" : NAMES[top.op];
    if (size == 2 || (size > 2 && pick(0, 99) < 11)) {
        top.op = kind(pick(SIN, ABS));
        text = NAMES[top.op] + ("(" + grow(size - 1, last_leaf, random, postfix)) + ")";
    } else if (size > 2) {
        top.op = kind(pick(ADD, MAX));
        int left = pick(1, size - 2);
        text = NAMES[top.op] + ("(" + grow(left, last_leaf, random, postfix)) + ", ";
        text += grow(size - 1 - left, last_leaf, random, postfix) + ")";
    }
    postfix.push_back(top);
    return text;
}

static population breed(kind last_leaf, std::mt19937 &random) {
    population all;
    for (int i = 0; i < FORMULAS; i++) {
        all.starts.push_back(all.postfix.size());
        all.texts.push_back(grow(NODES, last_leaf, random, all.postfix));
        all.postfix.push_back({END, 0});
    }
    return all;
}

static __global__ void score_plainly(const node *postfix, const int *starts, const float *photo, double *scores) {
    int pixel = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    float x = (pixel % SIDE + 0.5f) / SIDE, y = (pixel / SIDE + 0.5f) / SIDE, input = photo[pixel];
    float stack[32];
    int top = -1;
    for (const node *next = postfix + starts[blockIdx.y];; next++) {
        node step = *next;
        if (step.op == END) {
            break;
        }
        /* clang-format off */
        switch (step.op) {
        case X: stack[++top] = x; break;
        case Y: stack[++top] = y; break;
        case CONSTANT: stack[++top] = step.value; break;
        case INPUT: stack[++top] = input; break;
        case SIN: stack[top] = sinf(stack[top]); break;
        case COS: stack[top] = cosf(stack[top]); break;
        case EXP: stack[top] = expf(stack[top]); break;
        case LOG: stack[top] = stack[top] == 0 ? 0 : logf(fabsf(stack[top])); break;
        case SQRT: stack[top] = sqrtf(fabsf(stack[top])); break;
        case TANH: stack[top] = tanhf(stack[top]); break;
        case ABS: stack[top] = fabsf(stack[top]); break;
        case ADD: top--; stack[top] += stack[top + 1]; break;
        case SUB: top--; stack[top] -= stack[top + 1]; break;
        case MUL: top--; stack[top] *= stack[top + 1]; break;
        case DIV: top--; stack[top] = stack[top + 1] == 0 ? 1 : stack[top] / stack[top + 1]; break;
        case MIN: top--; stack[top] = fminf(stack[top], stack[top + 1]); break;
        default: top--; stack[top] = fmaxf(stack[top], stack[top + 1]);
        }
        /* clang-format on */
    }
    float miss = stack[0] - input;
    float total = cub::BlockReduce<float, BLOCK_THREADS>().Sum(miss * miss);
    if (threadIdx.x == 0) {
        atomicAdd(&scores[blockIdx.y], (double)total / PIXELS);
    }
}

template <typename Work> static double milliseconds_of(Work work) {
    auto began = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
}

static void require(bool ok, const char *message) {
    if (!ok) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static double time_plain(const population &all, const std::vector<float> &photo, std::vector<double> &scores) {
    thrust::device_vector<node> postfix = all.postfix;
    thrust::device_vector<int> starts = all.starts;
    thrust::device_vector<float> image = photo;
    thrust::device_vector<double> totals(FORMULAS);
    double time = milliseconds_of([&] {
        score_plainly<<<dim3(PIXELS / BLOCK_THREADS, FORMULAS), BLOCK_THREADS>>>(
            postfix.data().get(), starts.data().get(), image.data().get(), totals.data().get());
        require(cudaDeviceSynchronize() == cudaSuccess, "the plain interpreter failed");
    });
    thrust::copy(totals.begin(), totals.end(), scores.begin());
    return time;
}

/* From the upload of the tapes to the download of the scores. */
static double time_raykiln(const population &all, device_canvas *canvas, std::vector<double> &scores) {
    const expr_scope scope = {EXPR_ON_PIXELS, EXPR_SINGLE, &NAMES[INPUT], 1, 1};
    std::vector<expr_tape> tapes(FORMULAS);
    arena memory = {};
    kiln_error error;
    for (int i = 0; i < FORMULAS; i++) {
        require(expr_compile(all.texts[i].c_str(), &scope, &memory, &tapes[i], &error), error.message);
    }
    auto go_on = [](void *, const launch_report *) { return true; };
    double time = milliseconds_of([&] {
        require(device_canvas_score(canvas, tapes.data(), FORMULAS, scores.data(), go_on, nullptr, &error),
                error.message);
    });
    arena_free(&memory);
    return time;
}

static double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

/* Each round has new formulas. A few scores differ rightly: folding rounds differently, and fminf drops a NaN. */
static void compare(const char *title, kind last_leaf, device_canvas *canvas, const std::vector<float> &photo) {
    std::mt19937 random(std::random_device{}());
    std::vector<double> plain_times, times, plain_scores(FORMULAS), scores(FORMULAS);
    double agreeing = 0, unary = 0, inner = 0;
    for (int round = 0; round < ROUNDS; round++) {
        population all = breed(last_leaf, random);
        plain_times.push_back(time_plain(all, photo, plain_scores));
        times.push_back(time_raykiln(all, canvas, scores));
        for (int i = 0; i < FORMULAS; i++) {
            agreeing += std::isfinite(plain_scores[i]) && std::isfinite(scores[i])
                            ? fabs(scores[i] / plain_scores[i] - 1) < 1e-3
                            : !(scores[i] < 1e30);
        }
        for (node step : all.postfix) {
            unary += step.op >= SIN && step.op <= ABS;
            inner += step.op >= SIN && step.op < END;
        }
    }
    double nodes = double(FORMULAS) * NODES * PIXELS, plain = median(plain_times), ours = median(times);
    printf("%s (%.0f%% unary): plain %.2f ms, %.2fe12 nodes/s; Raykiln %.2f ms, %.2fe12 nodes/s; %.1fx; %.1f%% of "
           "scores agree\n",
           title, 100 * unary / inner, plain, nodes / plain / 1e9, ours, nodes / ours / 1e9, plain / ours,
           100 * agreeing / ROUNDS / FORMULAS);
    require(agreeing > 0.97 * ROUNDS * FORMULAS, "the two interpreters disagree");
}

int main() {
    std::vector<float> photo(PIXELS);
    std::mt19937 random(1);
    std::generate(photo.begin(), photo.end(), [&] { return std::uniform_real_distribution<float>()(random); });
    const formula_image image = {SIDE, SIDE, 1, photo.data()};
    const canvas_spec spec = {SIDE, SIDE, 0, EXPR_SINGLE, &image, 1, &image};
    device_info info;
    kiln_error error;
    device *gpu = device_open(DEVICE_CUDA, &info, &error);
    device_canvas *canvas = gpu ? device_canvas_begin(gpu, &spec, &error) : nullptr;
    require(canvas, error.message);
    printf("%s: %d formulas of %d nodes at %dx%d, the median of %d rounds\n", info.model, FORMULAS, NODES, SIDE, SIDE,
           ROUNDS);
    compare("x, y and constants", CONSTANT, canvas, photo);
    compare("with an input too", INPUT, canvas, photo);
    device_canvas_free(canvas);
    device_close(gpu);
}
