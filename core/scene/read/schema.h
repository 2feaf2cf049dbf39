/* JSON Schema (2020-12), made from the tables of fields.h. Whatever it refuses, their readers refuse too; they also
 * check what spans several keys. */
#pragma once

#include "core/scene/read/fields.h"

/* Where the schemas of families are kept, each under a name made from its noun. */
typedef struct {
    cJSON *definitions;
    const char *prefix; /* Of a reference to one, such as "#/$defs/". */
} schema_library;

/* Adds the field's help, default and values to the object `out`, and the families that it needs to the library. */
void schema_of_field(const schema_library *library, const field *f, cJSON *out);

/* The whole schema of a job document, for the caller to delete. */
cJSON *schema_of_job(void);
