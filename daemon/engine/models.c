#include "daemon/engine/models.h"

#include "daemon/engine/supervisor.h"

#include <stdio.h>

#define MIXED_MODELS "any model"

static bool is_mixed(const service *daemon, device_kind kind) {
    const slurm_settings *pool = &daemon->engine.settings.slurm;
    return pool->workers && pool->mixes_models && (kind == DEVICE_CPU) == pool->uses_cpu;
}

static size_t index_of(const engine_state *engine, const char *name) {
    size_t index = 0;
    while (index < engine->model_count && strcmp(engine->models[index].name, name) != 0) {
        index++;
    }
    return index;
}

void models_note(service *daemon, worker *self) {
    engine_state *engine = &daemon->engine;
    const char *name = is_mixed(daemon, self->spec.kind) ? MIXED_MODELS : self->info.model;
    size_t index = index_of(engine, name);
    if (index == sizeof engine->models / sizeof *engine->models) {
        self->plan->model = self->info.model;
        return;
    }
    device_model *model = &engine->models[index];
    engine->model_count += index == engine->model_count;
    (void)snprintf(model->name, sizeof model->name, "%s", name);
    model->kind = self->spec.kind;
    self->plan->model = model->name;
}

/* The pool's workers tell their models together, or fail together. */
bool models_find(const service *daemon, device_mask mask, const char *name, const char **model) {
    bool is_known = true, has_pool = false, pool_is_known = daemon->engine.settings.slurm.mixes_models;
    *model = NULL;
    for (size_t i = 0; *name && i < daemon->engine.worker_count; i++) {
        const worker *self = &daemon->engine.workers[i];
        if (!device_mask_has(mask, i)) {
            continue;
        }
        if (strcmp(self->info.model, name) == 0) {
            *model = self->plan->model;
            return true;
        }
        bool has_told = *self->info.model || supervisor_is_out_of_service(self);
        is_known = is_known && (has_told || self->spec.is_remote);
        has_pool = has_pool || self->spec.is_remote;
        pool_is_known = pool_is_known || (has_told && self->spec.is_remote);
    }
    return is_known && (pool_is_known || !has_pool);
}

device_kind models_kind_of(const service *daemon, const char *model) {
    size_t index = index_of(&daemon->engine, model);
    return index < daemon->engine.model_count ? daemon->engine.models[index].kind : DEVICE_KIND_COUNT;
}

bool models_include(const service *daemon, device_mask mask, const char *model) {
    for (size_t i = 0; i < daemon->engine.worker_count; i++) {
        if (device_mask_has(mask, i) && daemon->engine.workers[i].plan->model == model) {
            return true;
        }
    }
    return false;
}
