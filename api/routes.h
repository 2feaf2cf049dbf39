/* Every request that the API answers, as one table. */
#pragma once

#include "api/handlers.h"

#include <string.h>

/* Under this path, {id} is the caller's token. */
#define DRAKE_PATH "/v1/drake/"

static inline bool path_has_token(const char *path) {
    return strncmp(path, DRAKE_PATH, strlen(DRAKE_PATH)) == 0;
}

struct route {
    const char *method; /* GET also answers HEAD. */
    const char *path;   /* {id} stands for one segment. */
    handler *handle;
    unsigned parameters; /* PARAMETER_ flags. With PARAMETER_SIGNATURE, a signed link can stand in for a token. */
    body_kind body;
    bool is_public; /* Needs no token. */
};

enum {
    ROUTE_COUNT = 40
};
extern const route routes[];

/* Sets the request's route and id, or refuses it and returns false. */
bool route_find(exchange *call);
