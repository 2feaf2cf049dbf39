/* The table of query parameters, which query.c reads requests by and the OpenAPI document is made from. */
#pragma once

#include "api/query.h"
#include "core/scene/read/fields.h"

/* A parameter's text, which is not empty, and what the shape of its row makes of it. */
typedef struct {
    const char *text;
    double number;
    unsigned choice;
} parameter_value;

typedef struct {
    unsigned flag;
    bool (*store)(parameter_value value, request_query *query); /* False refuses it. NULL if any text will do. */
    field about;          /* Its shape is a choice, a number, a whole number or text. Only `store` checks a pattern. */
    const char *expected; /* For the message; NULL for a choice or a number, whose row says it. */
} parameter;

/* Ends with {0}. */
extern const parameter parameters[];
