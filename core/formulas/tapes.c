/* The file is sealed, and is the number of tapes, their structs, and then the words of each in turn. */
#include "core/formulas/tapes.h"

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/seal.h"
#include "core/expr/compile.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    FORMULAS_PER_THREAD = 16, /* The fewest that are worth one. */
    FORMULAS_PER_ROUND = 4,
    MOST_THREADS = 16,
    WRITE_BYTES = 128 << 10,
};

typedef struct {
    const job_document *document;
    tape_set *set;
    atomic_size_t next, words, operations, failures;
} compilation;

static bool compile_one(const compilation *job, size_t index, arena *memory, kiln_error *error) {
    const formula_spec *spec = &job->document->formulas;
    const formula_settings *settings = &job->document->view.formulas;
    const expr_scope scope = {EXPR_ON_PIXELS, settings->precision, spec->input_names, spec->input_count,
                              spec->grey_inputs};
    if (expr_compile(spec->texts[index], &scope, memory, &job->set->tapes[index], error)) {
        return true;
    }
    job->set->tapes[index].words = NULL;
    return settings->is_population ? error_locate(error, "/expressions/%zu", index)
                                   : error_locate(error, "/expression");
}

static bool is_within_limits(const compilation *job) {
    return job->words <= LIMIT_FORMULA_WORDS && job->operations <= LIMIT_POPULATION_OPERATIONS;
}

static bool refuse_as_too_large(const compilation *job, kiln_error *error) {
    bool is_long = job->words > LIMIT_FORMULA_WORDS;
    error_set(error, ERROR_TOO_LARGE, "together the formulas have more than %d %s; split them among jobs",
              is_long ? LIMIT_FORMULA_WORDS : LIMIT_POPULATION_OPERATIONS, is_long ? "instructions" : "operations");
    return error_locate(error, "/expressions");
}

/* Each round that is taken is finished, so all formulas below `next` have been tried. */
static void compile_rounds(void *context, size_t thread) {
    compilation *job = context;
    tape_set *set = job->set;
    while (job->failures < ERROR_LIST_CAPACITY && is_within_limits(job)) {
        size_t begin = atomic_fetch_add(&job->next, FORMULAS_PER_ROUND);
        if (begin >= set->count) {
            return;
        }
        size_t words = 0, operations = 0;
        for (size_t i = begin; i < begin + FORMULAS_PER_ROUND && i < set->count; i++) {
            kiln_error error;
            if (compile_one(job, i, &set->arenas[thread], &error)) {
                words += set->tapes[i].word_count;
                operations += set->tapes[i].operations;
            } else {
                job->failures++;
            }
        }
        job->words += words;
        job->operations += operations;
    }
}

/* Errors are large and rare, so the threads keep none, and the formulas that failed are compiled again. */
static bool collect_errors(const compilation *job, error_list *errors) {
    bool ok = true;
    for (size_t i = 0; i < job->next && i < job->set->count && (ok || errors->count < ERROR_LIST_CAPACITY); i++) {
        kiln_error error;
        if (!job->set->tapes[i].words && !compile_one(job, i, job->set->arenas, &error)) {
            *error_list_add(errors) = error;
            ok = false;
        }
    }
    return ok && (job->next >= job->set->count || error_no_memory(error_list_add(errors)));
}

bool tape_set_compile(const job_document *document, tape_set *out, error_list *errors) {
    size_t count = document->view.formulas.count;
    size_t threads = (count + FORMULAS_PER_THREAD - 1) / FORMULAS_PER_THREAD;
    size_t cores = parallel_core_count();
    threads = threads < cores ? threads : cores;
    threads = threads < MOST_THREADS ? threads : MOST_THREADS;
    *out = (tape_set){.tapes = calloc(count, sizeof *out->tapes), .arenas = calloc(threads, sizeof *out->arenas)};
    if (!out->tapes || !out->arenas) {
        return error_no_memory(error_list_add(errors));
    }
    out->count = count;
    out->arena_count = threads;
    compilation job = {.document = document, .set = out};
    parallel_for(threads, (unsigned)threads, compile_rounds, &job);
    if (!is_within_limits(&job)) {
        return refuse_as_too_large(&job, error_list_add(errors));
    }
    return !job.failures || collect_errors(&job, errors);
}

bool tape_set_write(const tape_set *set, file_draft *draft, kiln_error *error) {
    uint8_t *buffer = malloc(WRITE_BYTES);
    if (!buffer) {
        return error_no_memory(error);
    }
    sealer out = {.draft = draft};
    bool ok = seal_write(&out, &set->count, sizeof set->count, error) &&
              seal_write(&out, set->tapes, set->count * sizeof *set->tapes, error);
    size_t used = 0;
    for (const expr_tape *tape = set->tapes; ok && tape < set->tapes + set->count; tape++) {
        size_t size = tape->word_count * sizeof *tape->words;
        if (used + size > WRITE_BYTES) {
            ok = seal_write(&out, buffer, used, error) && seal_write(&out, tape->words, size, error);
            used = 0;
        } else {
            memcpy(buffer + used, tape->words, size);
            used += size;
        }
    }
    ok = ok && seal_write(&out, buffer, used, error) && seal_finish(&out, error);
    free(buffer);
    return ok;
}

static bool holds_its_tapes(byte_span file) {
    size_t count = 0;
    if (file.size < sizeof count + SEAL_BYTES) {
        return false;
    }
    memcpy(&count, file.data, sizeof count);
    size_t size = file.size - sizeof count - SEAL_BYTES;
    if (count > size / sizeof(expr_tape)) {
        return false;
    }
    const expr_tape *tapes = (const expr_tape *)(file.data + sizeof count);
    size_t needed = count * sizeof *tapes;
    for (size_t i = 0; i < count; i++) {
        needed += tapes[i].word_count * sizeof(expr_word);
    }
    return needed == size;
}

bool tape_set_map(const char *path, tape_set *out, kiln_error *error) {
    *out = (tape_set){0};
    if (!file_map(path, &out->file, error) || !seal_check(out->file, error)) {
        return false;
    }
    if (!holds_its_tapes(out->file)) {
        return error_set(error, ERROR_NOT_FOUND, "a stored file is damaged");
    }
    const uint8_t *at = out->file.data;
    memcpy(&out->count, at, sizeof out->count);
    size_t size = out->count * sizeof *out->tapes;
    out->tapes = malloc(size);
    if (!out->tapes) {
        return error_no_memory(error);
    }
    memcpy(out->tapes, at + sizeof out->count, size);
    const expr_word *words = (const expr_word *)(at + sizeof out->count + size);
    for (size_t i = 0; i < out->count; i++) {
        out->tapes[i].words = words;
        words += out->tapes[i].word_count;
    }
    return true;
}

void tape_set_free(tape_set *set) {
    for (size_t i = 0; i < set->arena_count; i++) {
        arena_free(&set->arenas[i]);
    }
    free(set->arenas);
    free(set->tapes);
    file_unmap(&set->file);
    *set = (tape_set){0};
}
