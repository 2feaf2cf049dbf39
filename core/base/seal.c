#include "core/base/seal.h"

#include "core/base/integers.h"
#include "core/base/parallel.h"

#include <isa-l/crc.h>
#include <string.h>
#include <zlib.h>

enum {
    LEAST_STRETCH_BYTES = 4 << 20, /* That are worth a thread. */
    MOST_STRETCHES = 16,
};

typedef struct {
    byte_span bytes;
    size_t count;
    uint32_t checksums[MOST_STRETCHES];
} stretches;

static byte_span stretch_at(const stretches *all, size_t index) {
    size_t begin = all->bytes.size * index / all->count;
    return (byte_span){all->bytes.data + begin, all->bytes.size * (index + 1) / all->count - begin};
}

static void sum_stretch(void *context, size_t index) {
    stretches *all = context;
    byte_span stretch = stretch_at(all, index);
    all->checksums[index] = crc32_gzip_refl(0, stretch.data, stretch.size);
}

static uint32_t extend(uint32_t checksum, byte_span bytes) {
    stretches all = {.bytes = bytes, .count = lesser(bytes.size / LEAST_STRETCH_BYTES, MOST_STRETCHES)};
    if (all.count < 2) {
        return crc32_gzip_refl(checksum, bytes.data, bytes.size);
    }
    parallel_for(all.count, 0, sum_stretch, &all);
    for (size_t i = 0; i < all.count; i++) {
        checksum = (uint32_t)crc32_combine(checksum, all.checksums[i], (z_off_t)stretch_at(&all, i).size);
    }
    return checksum;
}

bool seal_write(sealer *self, const void *data, size_t size, kiln_error *error) {
    self->checksum = extend(self->checksum, (byte_span){data, size});
    return file_draft_write(self->draft, data, size, error);
}

bool seal_finish(sealer *self, kiln_error *error) {
    return file_draft_write(self->draft, &self->checksum, SEAL_BYTES, error);
}

bool seal_check(byte_span file, kiln_error *error) {
    if (file.size >= SEAL_BYTES) {
        uint32_t checksum = extend(0, (byte_span){file.data, file.size - SEAL_BYTES});
        if (memcmp(&checksum, file.data + file.size - SEAL_BYTES, SEAL_BYTES) == 0) {
            return true;
        }
    }
    return error_set(error, ERROR_NOT_FOUND, "a stored file is damaged");
}
