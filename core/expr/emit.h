/* Turns a graph into the words of a tape. */
#pragma once

#include "core/expr/graph.h"

/* `results` are a node for each channel. With `uses_table`, what varies along one axis goes to the axis program.
 * The words live in the graph's arena. False only if memory is short. */
bool emit_tape(const expr_graph *graph, const uint32_t *results, uint32_t channels, bool uses_table, expr_tape *out);
