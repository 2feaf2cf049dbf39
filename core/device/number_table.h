/* The table that core/kernel/numbers.h reads. */
#pragma once

#include "core/kernel/numbers.h"

/* TABLE_ROWS rows, which last as long as the process. Any thread may call it. */
const number_row *number_table(void);
