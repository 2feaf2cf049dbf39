/* A program is planned as an order of nodes, in which the operand that needs more slots comes first (Sethi and Ullman
 * 1970), and then written out, with a slot for each value that the accumulator does not carry to its only use. */
#include "core/expr/emit.h"

#include "core/expr/library.h"

#include <string.h>

enum {
    MOST_TABLE_VALUES = 256, /* Besides the column and the row themselves. */
    FEW_SLOTS = 16,
    PASSING_SLOTS = 2, /* The quickest are left to values with one use, which are many and short-lived. */
    WORD_COST = 32,
    MEMORY_COST = 64, /* Of the wait for a slot or an input that is in no cache. */
    CACHED_SLOTS = 64,
    DOUBLE_COST_FACTOR = 2,
};
#define NO_NODE UINT32_MAX
#define RETURN_STEP 0x80000000u /* Added to the node that is returned. */

typedef struct {
    expr_source source; /* EXPR_FROM_SLOT for a node that the program computes. */
    uint32_t place;     /* Its slot, or its value in the table. */
    uint32_t need;      /* Slots, roughly. */
    uint32_t uses;      /* Still to come. */
    bool is_planned, is_kept;
} node_state;

typedef struct {
    const expr_graph *graph;
    uint32_t *table_place; /* Of each node, plus 1; 0 if it is not in the table. */
    node_state *states;
    uint32_t *steps, *stack;
    size_t step_count;
    uint64_t *busy_slots;
    expr_word *words; /* With room for any program. */
    expr_tape tape;
    uint64_t cost;
} emitter;

static unsigned arity_of(const graph_node *node) {
    return node->op != NODE_CONSTANT ? EXPR_OPERATIONS[node->op].arity : 0;
}

/* ---- Planning ---- */

/* The table gets the last nodes that vary along at most one axis, on the way to the results. Returns their number. */
static uint32_t choose_table(emitter *e, const uint32_t *results, uint32_t channels, uint32_t *values) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < channels; i++) {
        e->states[results[i]].uses = 1;
    }
    for (size_t n = e->graph->count; n-- > 0;) {
        const graph_node *node = &e->graph->nodes[n];
        if (!e->states[n].uses || node->op == NODE_CONSTANT) {
            continue;
        }
        if (node->op == EXPR_INDEX || (node->varies != (ALONG_COLUMNS | ALONG_ROWS) && count < MOST_TABLE_VALUES)) {
            values[count] = n;
            e->table_place[n] = ++count;
            continue;
        }
        for (unsigned i = 0; i < arity_of(node); i++) {
            e->states[node->operands[i]].uses = 1;
        }
    }
    return count;
}

static uint32_t need_of(const emitter *e, const graph_node *node) {
    uint32_t most = 0;
    for (unsigned i = 0; i < arity_of(node); i++) {
        uint32_t need = e->states[node->operands[i]].need;
        if (need >= most) {
            most = need + (need && need == most);
        }
    }
    return most ? most : 1;
}

static void reset_states(emitter *e, bool reads_table) {
    for (size_t n = 0; n < e->graph->count; n++) {
        const graph_node *node = &e->graph->nodes[n];
        node_state state = {.is_planned = true};
        if (reads_table && e->table_place[n]) {
            state.source = node->varies == ALONG_COLUMNS ? EXPR_FROM_COLUMN : EXPR_FROM_ROW;
            state.place = e->table_place[n] - 1;
        } else if (node->op == NODE_CONSTANT) {
            state.source = EXPR_FROM_CONSTANT;
        } else {
            state = (node_state){.need = need_of(e, node)};
        }
        e->states[n] = state;
    }
    e->step_count = 0;
}

/* Of equals the later is taken, so that the first operand ends up in the accumulator. */
static uint32_t neediest_operand(const emitter *e, const graph_node *node) {
    uint32_t best = NO_NODE;
    for (unsigned i = 0; i < arity_of(node); i++) {
        const node_state *state = &e->states[node->operands[i]];
        if (!state->is_planned && (best == NO_NODE || state->need >= e->states[best].need)) {
            best = node->operands[i];
        }
    }
    return best;
}

static void plan_value(emitter *e, uint32_t result) {
    size_t depth = !e->states[result].is_planned;
    e->stack[0] = result;
    while (depth) {
        uint32_t top = e->stack[depth - 1];
        const graph_node *node = &e->graph->nodes[top];
        uint32_t operand = neediest_operand(e, node);
        if (operand != NO_NODE) {
            e->stack[depth++] = operand;
            continue;
        }
        for (unsigned i = 0; i < arity_of(node); i++) {
            e->states[node->operands[i]].uses++;
        }
        e->states[top].is_planned = true;
        e->steps[e->step_count++] = top;
        depth--;
    }
    e->states[result].uses++;
    e->steps[e->step_count++] = result + RETURN_STEP;
}

/* One channel after another keeps all that they share. The order of the text takes them side by side. */
static void plan_as_written(emitter *e, const uint32_t *results, uint32_t count) {
    e->step_count = 0;
    for (size_t n = 0; n < e->graph->count; n++) {
        if (e->states[n].uses && e->states[n].source == EXPR_FROM_SLOT) {
            e->steps[e->step_count++] = n;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        e->steps[e->step_count++] = results[i] + RETURN_STEP;
    }
}

/* ---- Writing ---- */

static uint32_t take_slot(emitter *e, uint32_t slot) {
    while (e->busy_slots[slot / 64] >> slot % 64 & 1) {
        slot = e->busy_slots[slot / 64] == UINT64_MAX ? (slot | 63) + 1 : slot + 1;
    }
    e->busy_slots[slot / 64] |= UINT64_C(1) << slot % 64;
    e->tape.slots = slot < e->tape.slots ? e->tape.slots : slot + 1;
    return slot;
}

static void write_word(emitter *e, uint32_t code, uint32_t fetched) {
    node_state state = fetched == NO_NODE ? (node_state){0} : e->states[fetched];
    expr_word *word = &e->words[e->tape.word_count++];
    *word = (expr_word){code | state.source, state.place};
    e->cost += WORD_COST + (state.is_kept && state.place >= CACHED_SLOTS ? MEMORY_COST : 0);
    double value = 0;
    if (state.source != EXPR_FROM_CONSTANT || !graph_is_constant(e->graph, fetched, &value)) {
        return;
    }
    if (e->graph->precision == EXPR_DOUBLE) {
        memcpy(&e->words[e->tape.word_count++], &value, sizeof value);
    } else {
        memcpy(&word->operand, &(float){(float)value}, sizeof(float));
    }
}

/* The operation that takes the same operands in the other order, or EXPR_RETURN. */
static expr_op reverse_of(expr_op op) {
    static const expr_op pairs[][2] = {{EXPR_SUB, EXPR_SUB_FROM},
                                       {EXPR_DIV, EXPR_DIV_INTO},
                                       {EXPR_PDIV, EXPR_PDIV_INTO},
                                       {EXPR_LT, EXPR_GT},
                                       {EXPR_LE, EXPR_GE}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (op == pairs[i][0] || op == pairs[i][1]) {
            return pairs[i][op == pairs[i][0]];
        }
    }
    return EXPR_OPERATIONS[op].traits & EXPR_COMMUTES ? op : EXPR_RETURN;
}

/* A step's node, turned round if that makes the step before it its first operand. */
static graph_node node_of_step(const emitter *e, size_t index) {
    uint32_t step = e->steps[index];
    if (step & RETURN_STEP) {
        return (graph_node){.op = EXPR_RETURN, .operands = {step - RETURN_STEP}};
    }
    graph_node node = e->graph->nodes[step];
    if (index && arity_of(&node) == 2 && node.operands[1] == e->steps[index - 1] &&
        reverse_of(node.op) != EXPR_RETURN) {
        return (graph_node){.op = reverse_of(node.op), .operands = {node.operands[1], node.operands[0]}};
    }
    return node;
}

static bool takes_accumulator(const emitter *e, size_t index, const graph_node *node) {
    return index && arity_of(node) && node->operands[0] == e->steps[index - 1];
}

static uint64_t cost_of(const emitter *e, const graph_node *node) {
    uint64_t side = 2 * (node->detail >> EXPR_RADIUS_SHIFT) + 1;
    return EXPR_OPERATIONS[node->op].cost * side * side * (e->graph->precision == EXPR_DOUBLE ? DOUBLE_COST_FACTOR : 1);
}

static void write_step(emitter *e, size_t index) {
    graph_node node = node_of_step(e, index);
    unsigned arity = arity_of(&node);
    if (arity && !takes_accumulator(e, index, &node)) {
        write_word(e, EXPR_LOAD << EXPR_OP_SHIFT, node.operands[0]);
    }
    expr_word *word = &e->words[e->tape.word_count];
    write_word(e, node.op << EXPR_OP_SHIFT, arity > 1 ? node.operands[1] : NO_NODE);
    if (arity == 3 || EXPR_OPERATIONS[node.op].traits & EXPR_READS_INPUT) {
        write_word(e, (uint32_t)node.detail << EXPR_NUMBER_SHIFT, arity == 3 ? node.operands[2] : NO_NODE);
    }
    e->cost += EXPR_OPERATIONS[node.op].traits & EXPR_READS_INPUT ? MEMORY_COST : 0;
    e->cost += cost_of(e, &node);
    for (unsigned i = 0; i < arity; i++) {
        node_state *operand = &e->states[node.operands[i]];
        if (--operand->uses == 0 && operand->is_kept) {
            e->busy_slots[operand->place / 64] &= ~(UINT64_C(1) << operand->place % 64);
        }
    }
    if (node.op == EXPR_RETURN) {
        return;
    }
    node_state *state = &e->states[e->steps[index]];
    graph_node after = node_of_step(e, index + 1);
    uint32_t later_uses = state->uses - takes_accumulator(e, index + 1, &after);
    if (later_uses) {
        state->is_kept = true;
        state->place = take_slot(e, later_uses > 1 ? PASSING_SLOTS : 0);
        word->code |= EXPR_KEEPS | state->place << EXPR_NUMBER_SHIFT;
    }
}

static void write_program(emitter *e, const uint32_t *results, uint32_t count, bool reads_table, bool as_written) {
    reset_states(e, reads_table);
    for (uint32_t i = 0; i < count; i++) {
        plan_value(e, results[i]);
    }
    if (as_written) {
        plan_as_written(e, results, count);
    }
    for (size_t i = 0; i < e->step_count; i++) {
        write_step(e, i);
    }
}

/* Tries the other order too if the usual one takes many slots. */
static void write_pixel_program(emitter *e, const uint32_t *results, uint32_t channels) {
    emitter start = *e;
    write_program(e, results, channels, true, false);
    uint32_t slots = e->tape.slots;
    for (int as_written = 1; slots > FEW_SLOTS && as_written >= 0 && e->tape.slots >= slots; as_written--) {
        *e = start;
        write_program(e, results, channels, true, as_written);
    }
}

bool emit_tape(const expr_graph *graph, const uint32_t *results, uint32_t channels, bool uses_table, expr_tape *out) {
    uint32_t table[MOST_TABLE_VALUES + 2];
    size_t most_steps = graph->count + MOST_TABLE_VALUES + 2;
    emitter e = {.graph = graph,
                 .table_place = arena_alloc(graph->memory, graph->count, sizeof *e.table_place),
                 .states = arena_alloc(graph->memory, graph->count, sizeof *e.states),
                 .steps = arena_alloc(graph->memory, most_steps, sizeof *e.steps),
                 .stack = arena_alloc(graph->memory, graph->count, sizeof *e.stack),
                 .busy_slots = arena_alloc(graph->memory, most_steps / 64 + 1, sizeof *e.busy_slots),
                 .tape = {.word_count = 1, .channels = channels}};
    if (!e.table_place || !e.states || !e.steps || !e.stack || !e.busy_slots) {
        return false;
    }
    uint32_t values = uses_table ? choose_table(&e, results, channels, table) : 0;
    /* A node may be in both programs, and takes at most six words: three operands, each of them a double. */
    e.words = arena_alloc(graph->memory, 1 + 6 * (2 * graph->count + values + channels), sizeof *e.words);
    if (!e.words) {
        return false;
    }
    write_program(&e, table, values, false, false);
    e.words[0] = (expr_word){values << EXPR_NUMBER_SHIFT | channels, e.tape.word_count};
    write_pixel_program(&e, results, channels);
    *out = e.tape;
    out->words = e.words;
    out->cost = e.cost < UINT32_MAX ? e.cost : UINT32_MAX;
    return true;
}
