#include "core/import/obj/mtl_syntax.h"

#include "core/import/obj/wavefront.h"

#include <string.h>

/* Blender keeps two maps of its own under names that mean something else. */
static const struct {
    const char *keyword;
    map_slot slot, slot_in_blender;
} map_keywords[] = {
    {"map_Kd", MAP_COLOR, MAP_COLOR},
    {"map_Ks", MAP_SPECULAR_COLOR, MAP_SPECULAR_COLOR},
    {"map_Ke", MAP_EMISSION, MAP_EMISSION},
    {"map_d", MAP_ALPHA, MAP_ALPHA},
    {"map_Pr", MAP_ROUGHNESS, MAP_ROUGHNESS},
    {"map_Pm", MAP_METALLIC, MAP_METALLIC},
    {"map_Ps", MAP_SHEEN, MAP_SHEEN},
    {"map_Pc", MAP_CLEARCOAT, MAP_CLEARCOAT},
    {"map_Pcr", MAP_CLEARCOAT_ROUGHNESS, MAP_CLEARCOAT_ROUGHNESS},
    {"norm", MAP_NORMAL, MAP_NORMAL},
    {"map_Kn", MAP_NORMAL, MAP_NORMAL},
    {"map_bump", MAP_NORMAL, MAP_NORMAL},
    {"bump", MAP_NORMAL, MAP_NORMAL},
    {"map_Ns", MAP_COUNT, MAP_ROUGHNESS},
    {"map_refl", MAP_COUNT, MAP_METALLIC},
    {"refl", MAP_COUNT, MAP_METALLIC},
    {"disp", MAP_COUNT, MAP_COUNT},
    {"decal", MAP_COUNT, MAP_COUNT},
};

bool mtl_is_map(byte_span keyword, bool is_blenders, map_slot *out) {
    for (size_t i = 0; i < sizeof map_keywords / sizeof *map_keywords; i++) {
        if (text_word_is(keyword, map_keywords[i].keyword)) {
            *out = is_blenders ? map_keywords[i].slot_in_blender : map_keywords[i].slot;
            return true;
        }
    }
    return false;
}

static uint32_t channel_of(byte_span word) {
    static const char *const names[] = {"r", "g", "b", "m"};
    for (uint32_t i = 0; i < 4; i++) {
        if (text_word_is(word, names[i])) {
            return i;
        }
    }
    return 0;
}

/* Returns false if the next word is no option, and so begins the file's name. */
static bool take_option(byte_span *rest, texture_map *map) {
    byte_span option = wavefront_next_word(rest);
    static const char *const with_one_word[] = {"-blendu",     "-blendv", "-boost", "-cc",
                                                "-colorspace", "-texres", "-type"};
    bool is_scale = text_word_is(option, "-s");
    double numbers[3] = {is_scale, is_scale};
    if (is_scale || text_word_is(option, "-o")) {
        wavefront_next_numbers(rest, numbers, 3);
        for (int axis = 0; axis < 2; axis++) {
            map->uv_rows[axis][is_scale ? axis : 2] = isfinite(numbers[axis]) ? numbers[axis] : is_scale;
        }
    } else if (text_word_is(option, "-t") || text_word_is(option, "-mm")) {
        wavefront_next_numbers(rest, numbers, 3);
    } else if (text_word_is(option, "-bm")) {
        map->strength = wavefront_next_numbers(rest, numbers, 1) && isfinite(numbers[0]) ? numbers[0] : 1;
    } else if (text_word_is(option, "-clamp")) {
        map->wrap[0] = map->wrap[1] = text_word_is(wavefront_next_word(rest), "on") ? WRAP_CLAMP : WRAP_REPEAT;
    } else if (text_word_is(option, "-imfchan")) {
        map->channel = channel_of(wavefront_next_word(rest));
    } else if (text_word_is_any(option, with_one_word, sizeof with_one_word / sizeof *with_one_word)) {
        wavefront_next_word(rest);
    } else {
        return false;
    }
    return true;
}

byte_span mtl_take_options(byte_span statement, texture_map *map) {
    for (byte_span rest = statement; take_option(&rest, map);) {
        statement = rest;
    }
    return wavefront_name(statement);
}

const char *mtl_image_path(const char *library_path, byte_span name, arena *memory) {
    size_t folder = strlen(library_path);
    while (folder > 0 && library_path[folder - 1] != '/' && library_path[folder - 1] != '\\') {
        folder--;
    }
    if (name.data[0] == '/' || name.data[0] == '\\' || memchr(name.data, ':', name.size)) {
        folder = 0;
    }
    const char *own = text_copy_name(name, memory);
    char *path = own ? arena_alloc(memory, folder + strlen(own) + 1, 1) : NULL;
    if (path) {
        memcpy(mempcpy(path, library_path, folder), own, strlen(own) + 1);
    }
    return path;
}

/* Spaces part one name from the next, but names hold them too. So a name runs up to ".mtl". */
byte_span mtl_next_library(byte_span *statement) {
    const uint8_t *start = statement->data;
    for (byte_span word; (word = text_next_word(statement)).size > 0;) {
        size_t stem = word.size - (word.data[word.size - 1] == '"');
        bool ends_name = stem >= 4 && text_word_is((byte_span){word.data + stem - 4, 4}, ".mtl");
        if (ends_name || text_trim(*statement).size == 0) {
            byte_span name = wavefront_name((byte_span){start, (size_t)(statement->data - start)});
            if (name.size > 0 && name.data[0] != '#') {
                return name;
            }
            start = statement->data;
        }
    }
    return (byte_span){0};
}
