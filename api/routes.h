/* Every request that the API answers, as one table. */
#pragma once

#include "api/handlers.h"

struct route {
    const char *method; /* GET also answers HEAD. */
    const char *path;   /* {id} stands for one segment. */
    handler *handle;
    unsigned parameters; /* PARAMETER_ flags. With PARAMETER_SIGNATURE, a signed link can stand in for a token. */
    body_kind body;
    bool is_public; /* Needs no token. */
};

enum {
    ROUTE_COUNT = 39
};
extern const route routes[];

/* Sets the request's route and id, or refuses it and returns false. */
bool route_find(exchange *call);
