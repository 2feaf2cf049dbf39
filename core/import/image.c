#include "core/import/image.h"

#include "core/import/image/formats.h"
#include "core/import/signature.h"

bool image_import(byte_span file, arena *memory, image_data *out, kiln_error *error) {
    image_data image = {0};
    bool ok = false;
    switch (signature_format(file)) {
    case SIGNATURE_PNG:
        ok = image_read_png(file, memory, &image, error);
        break;
    case SIGNATURE_JPEG:
        ok = image_read_jpeg(file, memory, &image, error);
        break;
    case SIGNATURE_RADIANCE:
        ok = image_read_radiance(file, memory, &image, error);
        break;
    case SIGNATURE_EXR:
        ok = image_read_exr(file, memory, &image, error);
        break;
    case SIGNATURE_NPY:
        ok = image_read_npy(file, memory, &image, error);
        break;
    default:
        signature_refuse(file, "a PNG, JPEG, OpenEXR or Radiance (.hdr) image", error);
    }
    if (ok) {
        *out = image;
    }
    return ok;
}
