#include "core/import/signature.h"

#include "core/import/text.h"

#include <endian.h>
#include <string.h>
#include <strings.h>

enum {
    SEARCHED_BYTES = 4096,
};

typedef enum {
    AT_START,
    AFTER_SPACE, /* Or at the start. */
    ANYWHERE,
} mark_place;

typedef struct {
    const char *mark; /* Letters match in either case. */
    const char *description;
    mark_place place;
    file_format format;
} signature;

/* The first match counts. */
static const signature signatures[] = {
    {"ply", "a PLY model", AT_START, SIGNATURE_PLY},
    {"glTF", "a glTF model", AT_START, SIGNATURE_GLTF},
    {"{", "a glTF model or other JSON", AFTER_SPACE, SIGNATURE_GLTF},
    {"\x89PNG", "a PNG image", AT_START, SIGNATURE_PNG},
    {"\xff\xd8\xff", "a JPEG image", AT_START, SIGNATURE_JPEG},
    {"#?R", "a Radiance image", AT_START, SIGNATURE_RADIANCE},
    {"version https://git-lfs", "a Git LFS pointer (`git lfs pull` fetches the real file)", AT_START, SIGNATURE_OTHER},
    {"\xff\xfe", "UTF-16 text (save it as UTF-8)", AT_START, SIGNATURE_OTHER},
    {"\xfe\xff", "UTF-16 text (save it as UTF-8)", AT_START, SIGNATURE_OTHER},
    {"PK\x03\x04", "a zip archive (unpack it first)", AT_START, SIGNATURE_OTHER},
    {"\x1f\x8b", "compressed with gzip (unpack it first)", AT_START, SIGNATURE_OTHER},
    {"solid", "an STL model", AT_START, SIGNATURE_STL},
    {"\x93NUMPY", "a NumPy array", AT_START, SIGNATURE_NPY},
    {"Kaydara FBX", "an FBX model", AT_START, SIGNATURE_OTHER},
    {"BLENDER", "a Blender project", AT_START, SIGNATURE_OTHER},
    {"v/1\x01", "an OpenEXR image", AT_START, SIGNATURE_EXR},
    {"GIF8", "a GIF image", AT_START, SIGNATURE_OTHER},
    {"II*", "a TIFF image", AT_START, SIGNATURE_OTHER},
    {"BM", "a BMP image", AT_START, SIGNATURE_OTHER},
    {"WEBPVP8", "a WebP image", ANYWHERE, SIGNATURE_OTHER},
    {"<!doctype html", "an HTML page (download the raw file that it shows)", ANYWHERE, SIGNATURE_OTHER},
    {"<html", "an HTML page (download the raw file that it shows)", ANYWHERE, SIGNATURE_OTHER},
};

static const signature stl = {.description = "an STL model", .format = SIGNATURE_STL};
static const signature obj = {.description = "an OBJ model", .format = SIGNATURE_OBJ};
static const signature mtl = {.description = "an MTL library (it goes with an OBJ model)"};
static const signature unknown = {.description = "in an unknown format"};
static const signature unknown_or_stl = {.description =
                                             "in an unknown format, or is a binary STL model that is cut off"};

byte_span signature_skip_mark(byte_span file) {
    bool marked = file.size >= 3 && memcmp(file.data, "\xef\xbb\xbf", 3) == 0;
    return marked ? (byte_span){file.data + 3, file.size - 3} : file;
}

static bool has_mark(byte_span file, const signature *wanted) {
    size_t length = strlen(wanted->mark);
    size_t places = wanted->place == AT_START ? 1 : SEARCHED_BYTES;
    for (size_t at = 0; at < places && at + length <= file.size; at++) {
        if (strncasecmp((const char *)file.data + at, wanted->mark, length) == 0) {
            return true;
        }
        if (wanted->place == AFTER_SPACE && !text_is_space(file.data[at])) {
            break;
        }
    }
    return false;
}

uint32_t signature_stl_count(byte_span file) {
    uint32_t count = 0;
    memcpy(&count, file.data + STL_HEADER_BYTES - sizeof count, sizeof count);
    return le32toh(count);
}

/* Binary STL has no mark, and may begin like anything else, but its count gives its size. */
static bool has_stl_size(byte_span file, size_t padding) {
    uint64_t count = file.size >= STL_HEADER_BYTES ? signature_stl_count(file) : 0;
    uint64_t size = STL_HEADER_BYTES + count * STL_TRIANGLE_BYTES;
    return count > 0 && file.size >= size && file.size - size <= padding;
}

/* Text has no NUL, and a count below 2^24 ends in one. */
bool signature_stl_is_binary(byte_span file) {
    return has_stl_size(file, STL_TRIANGLE_BYTES - 1) ||
           (file.size >= STL_HEADER_BYTES && !file.data[STL_HEADER_BYTES - 1]);
}

/* Comments do not count towards the bytes that are searched. */
static const signature *find_text_format(byte_span rest) {
    static const char *const obj_keywords[] = {"v", "vt", "vn", "mtllib", "usemtl"};
    for (size_t searched = 0; rest.size > 0 && searched < SEARCHED_BYTES;) {
        byte_span line = text_next_line(&rest);
        byte_span word = text_next_word(&line);
        if (memchr(line.data, 0, line.size)) {
            break;
        }
        if (searched == 0 && text_word_is(word, "solid")) {
            return &stl;
        }
        if (line.size > 0 && text_word_is_any(word, obj_keywords, sizeof obj_keywords / sizeof *obj_keywords)) {
            return &obj;
        }
        if (text_word_is(word, "newmtl")) {
            return &mtl;
        }
        searched += word.size == 0 || word.data[0] == '#' ? 0 : word.size + line.size;
    }
    return NULL;
}

static const signature *find_signature(byte_span file) {
    if (has_stl_size(file, 0)) {
        return &stl;
    }
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++) {
        if (has_mark(signature_skip_mark(file), &signatures[i])) {
            return &signatures[i];
        }
    }
    const signature *text = find_text_format(signature_skip_mark(file));
    if (text || !signature_stl_is_binary(file)) {
        return text ? text : &unknown;
    }
    return has_stl_size(file, STL_TRIANGLE_BYTES - 1) ? &stl : &unknown_or_stl;
}

static const char *describe(byte_span file) {
    return file.size == 0 ? "empty" : find_signature(file)->description;
}

file_format signature_format(byte_span file) {
    return find_signature(file)->format;
}

bool signature_refuse(byte_span file, const char *wanted, kiln_error *error) {
    return error_set(error, ERROR_INVALID, "the file is %s; send %s", describe(file), wanted);
}
