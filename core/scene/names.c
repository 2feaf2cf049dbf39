#include "core/scene/names.h"

#include "core/base/integers.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_COMPARED = 64
};

typedef struct {
    const char *name;
    uint32_t number;
} entry;

static int compare_entries(const void *a, const void *b) {
    const char *first = ((const entry *)a)->name;
    const char *second = ((const entry *)b)->name;
    return first == second ? 0 : strcmp(first, second); /* A frame looks up the base's own data: URIs, however long. */
}

static entry *find_entry(const name_index *index, const char *name) {
    entry **node = tfind(&(entry){.name = name}, &index->root, compare_entries);
    return node ? *node : NULL;
}

uint32_t *name_index_slot(name_index *index, const char *name) {
    entry *found = find_entry(index, name);
    if (found) {
        return &found->number;
    }
    entry *added = arena_alloc(&index->entries, 1, sizeof *added);
    if (!added) {
        return NULL;
    }
    *added = (entry){name, NAME_ABSENT};
    return tsearch(added, &index->root, compare_entries) ? &added->number : NULL;
}

uint32_t name_index_find(const name_index *index, const char *name) {
    const entry *found = find_entry(index, name);
    return found ? found->number : NAME_ABSENT;
}

static void leave_to_arena(void *unused) {
    (void)unused;
}

void name_index_free(name_index *index) {
    tdestroy(index->root, leave_to_arena);
    arena_free(&index->entries);
    index->root = NULL;
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case: the optimal string alignment distance. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = lesser(lesser(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
                best = lesser(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

void near_miss_offer(near_miss *miss, const char *candidate) {
    size_t written_size = strnlen(miss->written, LONGEST_COMPARED + 1);
    size_t size = strnlen(candidate, LONGEST_COMPARED + 1);
    if (written_size > LONGEST_COMPARED || size > LONGEST_COMPARED) {
        return;
    }
    size_t distance = edit_distance(miss->written, written_size, candidate, size);
    size_t allowed = lesser((written_size + size) / 5, 3);
    bool one_starts_other =
        lesser(written_size, size) >= 3 && strncasecmp(miss->written, candidate, lesser(written_size, size)) == 0;
    if ((distance <= allowed || one_starts_other) && (!miss->meant || distance < miss->distance)) {
        miss->meant = candidate;
        miss->distance = distance;
    }
}

static bool is_listed(const name_list *list, const char *name) {
    size_t size = strlen(name);
    for (const char *at = list->text; *at; at++) {
        bool starts_name = at == list->text || at[-1] == ' ';
        if (starts_name && strncmp(at, name, size) == 0 && (at[size] == ',' || at[size] == '\0')) {
            return true;
        }
    }
    return false;
}

void name_list_add(name_list *list, const char *name) {
    static const char MORE[] = "...";
    if (is_listed(list, MORE) || is_listed(list, name)) {
        return;
    }
    size_t used = strlen(list->text);
    bool fits = used + strlen(name) + sizeof ", , ..." <= sizeof list->text;
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", fits ? name : MORE);
}
