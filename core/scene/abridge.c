#include "core/scene/abridge.h"

#include "core/base/limits.h"
#include "core/import/text.h"

#include <string.h>

enum {
    MOST_VIEW_BYTES = 4 * LIMIT_METADATA_BYTES
};

static const char *const VIEW_KEYS[] = {"\"render\"", "\"camera\"", "\"name\"", "\"metadata\""};
static const char *const UNPARTED_KEYS[] = {"\"frames\"", "\"expression\"", "\"expressions\""};
static const char ENDING[] = "\"objects\":[]}";

/* `at` is past the opening quote. NULL if the string has no end. */
static const uint8_t *find_closing_quote(const uint8_t *at, const uint8_t *end) {
    for (; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        size_t backslashes = 0;
        while (*(at - 1 - backslashes) == '\\') {
            backslashes++;
        }
        if (backslashes % 2 == 0) {
            return at;
        }
    }
    return NULL;
}

/* The comma or brace after a member, or NULL. */
static const uint8_t *find_member_end(const uint8_t *at, const uint8_t *end) {
    static const int8_t nesting[256] = {['{'] = 1, ['['] = 1, ['}'] = -1, [']'] = -1};
    for (ptrdiff_t depth = 0; at < end; at++) {
        if (*at == '"' && !(at = find_closing_quote(at + 1, end))) {
            return NULL;
        }
        depth += nesting[*at];
        if (depth <= 0 && (depth < 0 || *at == ',')) {
            return at;
        }
    }
    return NULL;
}

/* With its quotes. Empty if there is none, or if it has an escape and so could spell any key. */
static byte_span key_of(const uint8_t *member, const uint8_t *end) {
    const uint8_t *opening = memchr(member, '"', (size_t)(end - member));
    const uint8_t *closing = opening ? find_closing_quote(opening + 1, end) : NULL;
    size_t size = closing ? (size_t)(closing - opening) + 1 : 0;
    return (byte_span){opening, size && !memchr(opening, '\\', size) ? size : 0};
}

static void add_piece(struct sha256_ctx *hash, const uint8_t *begin, const uint8_t *end) {
    size_t size = (size_t)(end - begin);
    sha256_update(hash, sizeof size, (const uint8_t *)&size);
    sha256_update(hash, size, begin);
}

bool document_abridge(byte_span text, arena *memory, byte_span *abridged, struct sha256_ctx *scene) {
    const uint8_t *end = text.data + text.size;
    const uint8_t *at = text.size ? memchr(text.data, '{', text.size) : NULL;
    byte_span kept[sizeof VIEW_KEYS / sizeof *VIEW_KEYS];
    size_t count = 0, size = 1 + strlen(ENDING);
    if (!at) {
        return false;
    }
    add_piece(scene, text.data, at);
    do {
        const uint8_t *member = at + 1;
        byte_span key = key_of(member, end);
        bool is_of_view = text_word_is_any(key, VIEW_KEYS, sizeof VIEW_KEYS / sizeof *VIEW_KEYS);
        if (!key.size || text_word_is_any(key, UNPARTED_KEYS, sizeof UNPARTED_KEYS / sizeof *UNPARTED_KEYS) ||
            !(at = find_member_end(member, end)) || (is_of_view && count == sizeof kept / sizeof *kept)) {
            return false;
        }
        if (is_of_view) {
            kept[count] = (byte_span){member, (size_t)(at - member)};
            size += kept[count++].size + 1;
        } else {
            add_piece(scene, member, at);
        }
    } while (*at == ',');
    add_piece(scene, at, end);

    uint8_t *out = size <= MOST_VIEW_BYTES ? arena_alloc(memory, size, 1) : NULL;
    *abridged = (byte_span){out, size};
    if (!out) {
        return false;
    }
    *out++ = '{';
    for (size_t i = 0; i < count; i++) {
        out = mempcpy(mempcpy(out, kept[i].data, kept[i].size), ",", 1);
    }
    memcpy(out, ENDING, sizeof ENDING - 1);
    return true;
}

/* Objects' IDs are checked against the pass that is to hold them. */
bool document_has_plain_view(const job_document *document) {
    const render_settings *render = &document->view.render;
    return !passes_have(render_passes(render), PASS_OBJECT_ID) && render->formats[PASS_OBJECT_ID] != FORMAT_PNG;
}
