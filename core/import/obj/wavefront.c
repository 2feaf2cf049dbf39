#include "core/import/obj/wavefront.h"

bool wavefront_is_continued(byte_span line) {
    line = text_trim(line);
    return line.size > 0 && line.data[line.size - 1] == '\\' && line.data[0] != '#';
}

byte_span wavefront_next_statement(byte_span *rest) {
    const uint8_t *start = rest->data;
    byte_span line = text_next_line(rest);
    while (wavefront_is_continued(line) && rest->size > 0) {
        line = text_next_line(rest);
    }
    return (byte_span){start, (size_t)(line.data - start) + line.size};
}

byte_span wavefront_next_word(byte_span *statement) {
    byte_span word = text_next_word(statement);
    while (word.size == 1 && word.data[0] == '\\') {
        word = text_next_word(statement);
    }
    if (word.size > 0 && word.data[0] == '#') {
        word.size = statement->size = 0;
    }
    word.size -= word.size > 0 && word.data[word.size - 1] == '\\';
    return word;
}

size_t wavefront_next_numbers(byte_span *statement, double *out, size_t most) {
    size_t count = 0;
    double number = 0;
    for (byte_span rest = *statement; count < most && text_parse_number(wavefront_next_word(&rest), &number);) {
        out[count++] = number;
        *statement = rest;
    }
    return count;
}

byte_span wavefront_name(byte_span statement) {
    byte_span name = text_trim(statement);
    while (name.size > 1 && name.data[0] == '\\' && text_is_space(name.data[1])) {
        name = text_trim((byte_span){name.data + 1, name.size - 1});
    }
    bool quoted = name.size >= 2 && name.data[0] == '"' && name.data[name.size - 1] == '"';
    return quoted ? (byte_span){name.data + 1, name.size - 2} : name;
}
