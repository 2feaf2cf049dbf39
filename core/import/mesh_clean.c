#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/import/mesh.h"
#include "core/import/repeats.h"

enum {
    BLOCK_TRIANGLES = 1 << 15
};

typedef enum {
    KEPT,
    NOT_FINITE,
    NO_AREA,
    REPEATED,
    VERDICT_COUNT,
} verdict;

typedef struct {
    const mesh_data *mesh;
    uint8_t *verdicts;
    uint32_t *hashes;
} inspection;

static dvec3 corner_of(const mesh_data *mesh, size_t triangle, size_t corner) {
    return mesh->positions[mesh->indices[3 * triangle + corner]];
}

static verdict judge(dvec3 a, dvec3 b, dvec3 c) {
    if (!point_is_usable(a) || !point_is_usable(b) || !point_is_usable(c)) {
        return NOT_FINITE;
    }
    dvec3 normal = dvec3_cross(dvec3_sub(b, a), dvec3_sub(c, a));
    return dvec3_dot(normal, normal) > 0 ? KEPT : NO_AREA;
}

static void inspect_block(void *context, size_t block) {
    const inspection *work = context;
    for (size_t i = block * BLOCK_TRIANGLES; i < (block + 1) * BLOCK_TRIANGLES && i < work->mesh->triangle_count; i++) {
        dvec3 a = corner_of(work->mesh, i, 0);
        dvec3 b = corner_of(work->mesh, i, 1);
        dvec3 c = corner_of(work->mesh, i, 2);
        work->verdicts[i] = (uint8_t)judge(a, b, c);
        /* A sum is the same whichever corner comes first. */
        work->hashes[i] = position_hash(a) + position_hash(b) + position_hash(c);
    }
}

static bool same_triangle(const void *mesh, size_t a, size_t b) {
    for (size_t shift = 0; shift < 3; shift++) {
        if (position_equal(corner_of(mesh, a, 0), corner_of(mesh, b, shift)) &&
            position_equal(corner_of(mesh, a, 1), corner_of(mesh, b, (shift + 1) % 3)) &&
            position_equal(corner_of(mesh, a, 2), corner_of(mesh, b, (shift + 2) % 3))) {
            return true;
        }
    }
    return false;
}

static bool inspect(inspection *work, size_t *tally, kiln_error *error) {
    size_t count = work->mesh->triangle_count;
    parallel_for((count + BLOCK_TRIANGLES - 1) / BLOCK_TRIANGLES, 0, inspect_block, work);
    if (!repeats_find(work->hashes, count, same_triangle, work->mesh, error)) {
        return false;
    }
    const uint32_t *first_alike = work->hashes;
    for (size_t i = 0; i < count; i++) {
        if (work->verdicts[i] == KEPT && first_alike[i] != i) {
            work->verdicts[i] = REPEATED;
        }
        tally[work->verdicts[i]]++;
    }
    return true;
}

static bool keep_only(mesh_data *mesh, const uint8_t *verdicts, size_t kept, arena *memory, kiln_error *error) {
    uint32_t *indices = arena_alloc(memory, kept, 3 * sizeof *indices);
    if (!indices) {
        return error_no_memory(error);
    }
    for (size_t from = 0, to = 0; from < mesh->triangle_count; from++) {
        if (verdicts[from] == KEPT) {
            memcpy(&indices[3 * to++], &mesh->indices[3 * from], 3 * sizeof *indices);
        }
    }
    mesh->indices = indices;
    mesh->triangle_count = kept;
    return true;
}

bool mesh_clean(mesh_data *mesh, arena *memory, mesh_skipped *skipped, kiln_error *error) {
    size_t count = mesh->triangle_count;
    size_t tally[VERDICT_COUNT] = {0};
    arena scratch = {0};
    inspection work = {mesh, arena_alloc(&scratch, count, 1), arena_alloc(&scratch, count, sizeof(uint32_t))};
    if (!work.verdicts || !work.hashes) {
        arena_free(&scratch);
        return error_no_memory(error);
    }
    bool ok = inspect(&work, tally, error) &&
              (tally[KEPT] == count || keep_only(mesh, work.verdicts, tally[KEPT], memory, error));
    if (ok) {
        *skipped = (mesh_skipped){tally[NOT_FINITE], tally[NO_AREA], tally[REPEATED]};
    }
    arena_free(&scratch);
    return ok;
}
