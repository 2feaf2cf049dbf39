/* A formula as a graph of scalar operations. Equal ones are one node, constants are folded as they are added, and a
 * node comes after its operands. Nothing is rewritten unless every pixel keeps its value or gets a more exact one. */
#pragma once

#include "core/expr/compile.h"

/* A node's `op` is an expr_op or this. */
enum {
    NODE_CONSTANT = EXPR_RETURN + 1
};

enum {
    ALONG_COLUMNS = 1,
    ALONG_ROWS = 2,
};

typedef struct {
    uint8_t op;
    uint8_t varies; /* Along which axes. */
    uint16_t detail;
    uint32_t operands[3]; /* 0 beyond its arity. A constant's first two hold a double. */
} graph_node;

/* Start from zeros and the first two. If memory runs out, adding gives 0 and sets `failed`. */
typedef struct {
    arena *memory;
    expr_precision precision;
    graph_node *nodes;
    size_t count, capacity;
    uint32_t *buckets; /* Open addressing; each is a node's number plus 1. */
    size_t bucket_count;
    bool failed;
} expr_graph;

uint32_t graph_constant(expr_graph *graph, double value);
/* The column or the row. */
uint32_t graph_index(expr_graph *graph, unsigned axis);
uint32_t graph_apply(expr_graph *graph, expr_op op, const uint32_t *operands, uint32_t detail);

bool graph_is_constant(const expr_graph *graph, uint32_t node, double *value);
