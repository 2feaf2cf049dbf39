/* The pyramid and compaction against plain loops: with items of 112 bytes, and as adaptive sampling uses them. Each
 * array is allocated at its exact size, so that compute-sanitizer sees any overrun. test_primitives.py runs it. */
#include "core/device/cuda/kernels.h"
#include "core/device/cuda/primitives.cuh"

#include <cstdio>
#include <cstdlib>
#include <vector>

enum {
    WORDS = 28,
    LEVELS = 6,
};

struct alignas(16) wide {
    uint32_t words[WORDS];
};
static_assert(sizeof(wide) > 100, "larger than what one thread moves at once");

static __host__ __device__ wide cell_add(wide a, const wide &b) {
    for (int i = 0; i < WORDS; i++) {
        a.words[i] += b.words[i];
    }
    return a;
}

struct is_below {
    uint64_t bound;

    __host__ __device__ bool operator()(const wide &item) const {
        return item.words[WORDS - 1] < bound;
    }
};

static void require(bool holds, const char *what, size_t first, size_t second) {
    if (!holds) {
        printf("%s is wrong at %zu, %zu\n", what, first, second);
        exit(1);
    }
}

static void check(cudaError_t status) {
    require(status == cudaSuccess, cudaGetErrorString(status), 0, 0);
}

static uint32_t next_random() {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 32;
}

template <typename Item> struct on_device {
    Item *items = nullptr;

    explicit on_device(size_t count) {
        check(cudaMalloc(&items, count * sizeof(Item)));
    }
    explicit on_device(const std::vector<Item> &source) : on_device(source.size()) {
        check(cudaMemcpy(items, source.data(), source.size() * sizeof(Item), cudaMemcpyHostToDevice));
    }
    on_device(on_device &&other) noexcept {
        std::swap(items, other.items);
    }
    ~on_device() {
        cudaFree(items);
    }
    bool starts_with(const std::vector<Item> &expected) const {
        std::vector<Item> found(expected.size());
        check(cudaMemcpy(found.data(), items, found.size() * sizeof(Item), cudaMemcpyDeviceToHost));
        return found.empty() || memcmp(found.data(), expected.data(), found.size() * sizeof(Item)) == 0;
    }
};

static std::vector<wide> random_items(size_t count) {
    std::vector<wide> items(count);
    for (wide &item : items) {
        for (uint32_t &word : item.words) {
            word = next_random();
        }
    }
    return items;
}

static void test_compaction(uint32_t count) {
    std::vector<wide> items = random_items(count);
    on_device<wide> source(items);
    for (uint64_t bound : {0ull, 1ull << 30, 1ull << 32}) {
        std::vector<wide> expected;
        for (const wide &item : items) {
            if (is_below{bound}(item)) {
                expected.push_back(item);
            }
        }
        on_device<wide> out(expected.size());
        on_device<uint32_t> kept(1);
        check(compact(source.items, count, is_below{bound}, out.items, kept.items, 0));
        require(kept.starts_with({(uint32_t)expected.size()}) && out.starts_with(expected), "compaction", count, bound);
    }
}

static void test_list_of_pixels(uint32_t count) {
    const uint32_t first = 3;
    std::vector<noise_pixel> pixels(first + count);
    std::vector<uint32_t> expected;
    for (uint32_t pixel = first; pixel < first + count; pixel++) {
        pixels[pixel].rests = next_random() % 3 == 0;
        if (!pixels[pixel].rests) {
            expected.push_back(pixel);
        }
    }
    on_device<noise_pixel> source(pixels);
    on_device<uint32_t> list(expected.size());
    on_device<uint32_t> listed(1);
    check(kernels_list_unfinished(source.items, first, count, list.items, listed.items, 0));
    require(listed.starts_with({(uint32_t)expected.size()}) && list.starts_with(expected), "the list", count, 0);
}

static size_t side_at(uint32_t side, uint32_t level) {
    return (side + (1u << level) - 1) >> level;
}

static void test_pyramid(uint32_t width, uint32_t height) {
    std::vector<wide> grid = random_items((size_t)width * height);
    std::vector<on_device<wide>> levels;
    wide *starts[LEVELS];
    levels.emplace_back(grid);
    for (uint32_t level = 0; level < LEVELS; level++) {
        if (level) {
            levels.emplace_back(side_at(width, level) * side_at(height, level));
        }
        starts[level] = levels[level].items;
    }
    check(pyramid_fill(starts, LEVELS, width, height, 0));
    for (uint32_t level = 1; level < LEVELS; level++) {
        std::vector<wide> expected(side_at(width, level) * side_at(height, level));
        for (size_t i = 0; i < grid.size(); i++) {
            wide &cell = expected[(i / width >> level) * side_at(width, level) + (i % width >> level)];
            cell = cell_add(cell, grid[i]);
        }
        require(levels[level].starts_with(expected), "the pyramid", width, height);
    }
}

int main() {
    const uint32_t counts[] = {0,   1,      127,    128,    129,    255,    257,    383,
                               385, 127999, 128001, 131071, 131072, 131073, 3000001};
    const uint32_t sizes[][2] = {{1, 127},   {1, 129},   {3, 3},     {37, 21},
                                 {127, 129}, {255, 257}, {641, 479}, {2047, 1531}};
    for (uint32_t count : counts) {
        test_compaction(count);
        test_list_of_pixels(count);
        test_pyramid(count, 1);
    }
    for (const uint32_t *size : sizes) {
        test_pyramid(size[0], size[1]);
    }
    printf("%zu counts and %zu sizes match\n", sizeof counts / sizeof *counts, sizeof sizes / sizeof *sizes);
    return 0;
}
