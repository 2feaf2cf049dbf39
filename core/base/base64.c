#include "core/base/base64.h"

#include "core/base/parallel.h"

#include <nettle/base64.h>
#include <stdatomic.h>

enum {
    STRETCH_CHARACTERS = 256 << 10,
    STRETCH_BYTES = STRETCH_CHARACTERS / 4 * 3,
};

typedef struct {
    const uint8_t *text;
    uint8_t *out;
    atomic_bool is_uneven; /* A stretch has spaces, padding or a fault. */
} decoding;

static base64_verdict decode(const uint8_t *text, size_t length, uint8_t *out, size_t *size) {
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    if (!base64_decode_update(&decoder, size, out, length, (const char *)text)) {
        return BASE64_INVALID;
    }
    return base64_decode_final(&decoder) ? BASE64_WHOLE : BASE64_UNPADDED;
}

static void decode_stretch(void *context, size_t index) {
    decoding *work = context;
    size_t size = 0;
    if (!decode(work->text + index * STRETCH_CHARACTERS, STRETCH_CHARACTERS, work->out + index * STRETCH_BYTES,
                &size) ||
        size != STRETCH_BYTES) {
        work->is_uneven = true;
    }
}

base64_verdict base64_decode_all(byte_span text, uint8_t *out, size_t *size) {
    decoding work = {text.data, out, false};
    size_t stretches = text.size / STRETCH_CHARACTERS;
    parallel_for(stretches, 0, decode_stretch, &work);
    size_t done = work.is_uneven ? 0 : stretches;
    *size = 0;
    base64_verdict verdict = decode(text.data + done * STRETCH_CHARACTERS, text.size - done * STRETCH_CHARACTERS,
                                    out + done * STRETCH_BYTES, size);
    *size += done * STRETCH_BYTES;
    return verdict;
}
