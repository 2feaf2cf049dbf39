#include "core/expr/graph.h"

#define EXPR_IN_DOUBLE 1
#include "core/expr/library.h"
#include "core/expr/operations.h"

#define ODD 0x9e3779b1u
enum {
    FIRST_CAPACITY = 128
};

static uint32_t *bucket_for(const expr_graph *graph, const graph_node *node) {
    const uint32_t *operands = node->operands;
    uint32_t hash =
        hash_bits((((node->op + (node->detail << 8)) * ODD + operands[0]) * ODD + operands[1]) * ODD + operands[2]);
    for (;; hash++) {
        uint32_t *bucket = &graph->buckets[hash & (graph->bucket_count - 1)];
        if (!*bucket || memcmp(&graph->nodes[*bucket - 1], node, sizeof *node) == 0) {
            return bucket;
        }
    }
}

static bool make_room(expr_graph *graph) {
    size_t capacity = graph->capacity ? 2 * graph->capacity : FIRST_CAPACITY;
    graph_node *nodes = arena_alloc(graph->memory, capacity, sizeof *nodes);
    uint32_t *buckets = arena_alloc(graph->memory, 2 * capacity, sizeof *buckets);
    if (!nodes || !buckets) {
        return false;
    }
    graph->nodes = graph->count ? memcpy(nodes, graph->nodes, graph->count * sizeof *nodes) : nodes;
    graph->capacity = capacity;
    graph->buckets = buckets;
    graph->bucket_count = 2 * capacity;
    for (size_t i = 0; i < graph->count; i++) {
        *bucket_for(graph, &nodes[i]) = i + 1;
    }
    return true;
}

static uint32_t add(expr_graph *graph, graph_node node) {
    graph->failed = graph->failed || (graph->count == graph->capacity && !make_room(graph));
    if (graph->failed) {
        return 0;
    }
    uint32_t *bucket = bucket_for(graph, &node);
    if (!*bucket) {
        graph->nodes[graph->count] = node;
        *bucket = ++graph->count;
    }
    return *bucket - 1;
}

uint32_t graph_constant(expr_graph *graph, double value) {
    graph_node node = {.op = NODE_CONSTANT};
    value = graph->precision == EXPR_SINGLE ? (float)value : value;
    memcpy(node.operands, &value, sizeof value);
    return add(graph, node);
}

uint32_t graph_index(expr_graph *graph, unsigned axis) {
    return add(graph, (graph_node){.op = EXPR_INDEX, .varies = axis});
}

bool graph_is_constant(const expr_graph *graph, uint32_t node, double *value) {
    if (graph->failed || graph->nodes[node].op != NODE_CONSTANT) {
        return false;
    }
    memcpy(value, graph->nodes[node].operands, sizeof *value);
    return true;
}

/* In double precision even for a formula in single. Rounded, that is the same for arithmetic, and no worse otherwise.
 */
static double fold(expr_op op, const double *values) {
    typedef double (*operation)(double, double, double, const expr_context *, uint32_t);
    static const operation operations[] = {
#define OPERATION(code, ...) expr_apply_##code,
#include "core/expr/functions.inc"
    };
    return operations[op](values[0], values[1], values[2], NULL, 0);
}

static bool is_power_of_two(double value) {
    int exponent = 0;
    return fabs(frexp(value, &exponent)) == 0.5 && exponent > -100 && exponent < 100;
}

static graph_node square_of(graph_node node) {
    return (graph_node){.op = EXPR_SQUARE, .varies = node.varies, .operands = {node.operands[0]}};
}

/* For a node whose second operand is `b`, a constant. Returns true if the node is just its first operand. */
static bool simplify(expr_graph *graph, graph_node *node, double b) {
    if (node->op == EXPR_DIV && b != 1 && is_power_of_two(b)) {
        node->op = EXPR_MUL;
        node->operands[1] = graph_constant(graph, 1 / b);
    } else if (node->op == EXPR_POW && b == 2) {
        *node = square_of(*node);
    }
    if (b == 0) {
        return node->op == (signbit(b) ? EXPR_ADD : EXPR_SUB);
    }
    return b == 1 && (node->op == EXPR_MUL || node->op == EXPR_DIV || node->op == EXPR_POW);
}

/* Puts a constant second, and otherwise the older node first. */
static void order_operands(const expr_graph *graph, uint32_t *operands) {
    bool first_is_constant = graph->nodes[operands[0]].op == NODE_CONSTANT;
    bool second_is_constant = graph->nodes[operands[1]].op == NODE_CONSTANT;
    if (first_is_constant != second_is_constant ? first_is_constant : operands[0] > operands[1]) {
        uint32_t first = operands[0];
        operands[0] = operands[1];
        operands[1] = first;
    }
}

uint32_t graph_apply(expr_graph *graph, expr_op op, const uint32_t *operands, uint32_t detail) {
    if (graph->failed) {
        return 0;
    }
    const expr_operation *operation = &EXPR_OPERATIONS[op];
    graph_node node = {.op = op, .detail = detail};
    double values[3] = {0};
    bool folds = !(operation->traits & (EXPR_VARIES | EXPR_READS_INPUT));
    for (unsigned i = 0; i < operation->arity; i++) {
        node.operands[i] = operands[i];
        node.varies |= graph->nodes[operands[i]].varies;
        folds = folds && graph_is_constant(graph, operands[i], &values[i]);
    }
    if (folds) {
        return graph_constant(graph, fold(op, values));
    }
    if (op == EXPR_SELECT && graph_is_constant(graph, operands[0], &values[0])) {
        return operands[values[0] != 0 ? 1 : 2];
    }
    if (operation->traits & EXPR_COMMUTES) {
        order_operands(graph, node.operands);
    }
    if (operation->arity == 2 && graph_is_constant(graph, node.operands[1], &values[1]) &&
        simplify(graph, &node, values[1])) {
        return node.operands[0];
    }
    return add(graph, node.op == EXPR_MUL && node.operands[0] == node.operands[1] ? square_of(node) : node);
}
