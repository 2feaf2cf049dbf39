#include "core/scene/passes.h"

const char *const PASS_NAMES[] = {[PASS_COLOR] = "color",
                                  [PASS_DEPTH] = "depth",
                                  [PASS_NORMAL] = "normal",
                                  [PASS_ALBEDO] = "albedo",
                                  [PASS_POSITION] = "position",
                                  [PASS_OBJECT_ID] = "object_id",
                                  [PASS_INSTANCE_ID] = "instance_id",
                                  [PASS_MATERIAL_ID] = "material_id",
                                  NULL};

const char *const FORMAT_NAMES[] = {
    [FORMAT_NPY] = "npy", [FORMAT_PNG] = "png", [FORMAT_PNG16] = "png16", [FORMAT_EXR] = "exr", NULL};

static bool is_png(image_format format) {
    return format == FORMAT_PNG || format == FORMAT_PNG16;
}

const char *format_extension(image_format format) {
    return FORMAT_NAMES[is_png(format) ? FORMAT_PNG : format];
}

const char *format_media_type(image_format format) {
    if (is_png(format)) {
        return "image/png";
    }
    return format == FORMAT_EXR ? "image/x-exr" : "application/x-npy";
}

image_format pass_format(pass_kind pass, image_format format) {
    return is_png(format) && passes_have(1 << PASS_DEPTH | PASSES_OF_IDS, pass) ? FORMAT_PNG : format;
}

bool pass_check_format(pass_kind pass, image_format format, kiln_error *error) {
    return pass != PASS_POSITION || !is_png(format) ||
           error_set(error, ERROR_INVALID, "a PNG cannot hold the coordinates of \"position\"; use npy or exr");
}
