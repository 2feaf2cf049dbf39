#include "tests/fuzz/mutate.h"

#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WORDS = 1024,
    WORD_BYTES = 64,
};

typedef struct {
    char items[MOST_WORDS][WORD_BYTES];
    size_t count;
} word_list;

static word_list names, numbers;

typedef struct {
    uint8_t *data;
    size_t size, most;
    unsigned seed;
} draft;

typedef struct {
    size_t begin, end;
} stretch;

void mutate_read_words(const char *path) {
    FILE *file = fopen(path, "re");
    REQUIRE(file);
    char line[WORD_BYTES], word[WORD_BYTES];
    while (fgets(line, sizeof line, file)) {
        if (sscanf(line, "\"%62[^\"\\]", word) == 1) {
            word_list *list = isdigit((unsigned char)word[word[0] == '-']) ? &numbers : &names;
            REQUIRE(list->count < MOST_WORDS);
            memcpy(list->items[list->count++], word, sizeof word);
        }
    }
    (void)fclose(file);
    REQUIRE(names.count && numbers.count);
}

static size_t below(draft *text, size_t end) {
    return (size_t)rand_r(&text->seed) % end;
}

static bool is_in_word(uint8_t c) {
    return isalnum(c) || c == '_' || c == '.' || c == '-';
}

/* Just after one of the marks, or at the text's end. */
static size_t find_place(draft *text, const char *marks) {
    size_t at = below(text, text->size);
    while (at < text->size && !strchr(marks, text->data[at++])) {
    }
    return at;
}

static stretch find_word(draft *text) {
    stretch word = {.begin = find_place(text, " \n\"[,:(")};
    while (word.begin < text->size && !is_in_word(text->data[word.begin])) {
        word.begin++;
    }
    for (word.end = word.begin; word.end < text->size && is_in_word(text->data[word.end]);) {
        word.end++;
    }
    return word;
}

/* From one of the marks to the next comma or line end outside brackets. */
static stretch find_item(draft *text, const char *marks) {
    stretch item = {.begin = find_place(text, marks)};
    int depth = 0;
    for (item.end = item.begin; item.end < text->size; item.end++) {
        uint8_t c = text->data[item.end];
        depth += (c == '{' || c == '[' || c == '(') - (c == '}' || c == ']' || c == ')');
        if (depth < 0 || (depth == 0 && (c == ',' || c == '\n'))) {
            break;
        }
    }
    return item;
}

/* `with` may lie in the text itself. */
static void replace(draft *text, stretch place, const void *with, size_t size) {
    size_t tail = text->size - place.end;
    if (place.begin + size + tail <= text->most) {
        void *copy = memcpy(malloc(size + 1), with, size);
        memmove(text->data + place.begin + size, text->data + place.end, tail);
        memcpy(text->data + place.begin, copy, size);
        text->size = place.begin + size + tail;
        free(copy);
    }
}

static const char *any_of(draft *text, const word_list *list) {
    return list->items[below(text, list->count)];
}

static void change_word(draft *text) {
    stretch word = find_word(text);
    bool is_number = word.begin < text->size && !isalpha(text->data[word.begin]);
    const char *other = any_of(text, is_number ? &numbers : &names);
    replace(text, word, other, strlen(other));
}

static void change_value(draft *text) {
    stretch other = find_item(text, ":[(");
    replace(text, find_item(text, ":[("), text->data + other.begin, other.end - other.begin);
}

static void add_member(draft *text) {
    stretch value = find_item(text, ":");
    char member[512];
    (void)snprintf(member, sizeof member, "\"%s\":%.*s,", any_of(text, &names), (int)(value.end - value.begin),
                   text->data + value.begin);
    size_t at = find_place(text, "{");
    replace(text, (stretch){at, at}, member, strlen(member));
}

static stretch with_its_end(const draft *text, stretch item) {
    return (stretch){item.begin, item.end + (item.end < text->size && strchr(",\n", text->data[item.end]))};
}

static void copy_item(draft *text) {
    stretch item = with_its_end(text, find_item(text, "{[,\n"));
    size_t at = below(text, 2) ? item.begin : find_place(text, "{[\n");
    replace(text, (stretch){at, at}, text->data + item.begin, item.end - item.begin);
}

static void remove_item(draft *text) {
    replace(text, with_its_end(text, find_item(text, "{[,\n")), "", 0);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    static void (*const CHANGES[])(draft *) = {change_word, change_word, change_value,
                                               add_member,  copy_item,   remove_item};
    const size_t count = sizeof CHANGES / sizeof *CHANGES;
    draft text = {data, size, most, seed};
    size_t choice = below(&text, 2 * count);
    if (choice >= count || size == 0 || size > most || !names.count) {
        return LLVMFuzzerMutate(data, size, most);
    }
    CHANGES[choice](&text);
    return text.size;
}
