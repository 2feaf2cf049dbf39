#include "daemon/children/drake_errands.h"

#include "daemon/store/results.h"
#include "daemon/store/shelf.h"

#include <stdlib.h>
#include <unistd.h>

bool drake_errand_image(const char *root, const convert_order *order, byte_span labels, const byte_sink *out,
                        kiln_error *error) {
    const result_key key = {.pass = drake_pass(&order->drake), .format = FORMAT_NPY};
    result_file file;
    result_status status = shelf_open(root, &order->target.job, key, &file, error);
    if (status != RESULT_OPENED) {
        return status != RESULT_REFUSED && error_set(error, ERROR_CONFLICT, "the job was removed before it was read");
    }
    uint8_t *npy = malloc(file.size);
    const byte_span bytes = {npy, file.size};
    picture pass;
    bool ok = (npy || error_no_memory(error)) && result_file_read(&file, npy, file.size, error) &&
              picture_view_npy(bytes, &pass, error) && drake_answer(&pass, labels, &order->drake, out, error);
    free(npy);
    close(file.fd);
    return ok;
}
