/* The database's tables, as numbered steps from an empty file. */
#pragma once

#include "daemon/store/sql.h"

/* Applies the steps that the database lacks, all or none. Refuses a database from a later version. */
bool migrations_apply(sql *db, kiln_error *error);
/* Which is also the format of the data folder. */
unsigned migrations_count(void);
