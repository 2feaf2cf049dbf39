#include "core/import/model.h"

#include "core/import/gltf.h"
#include "core/import/model_formats.h"
#include "core/import/signature.h"

#include <stdio.h>

static bool read_model(byte_span file, const model_source *source, model_data *out, kiln_error *error) {
    switch (signature_format(file)) {
    case SIGNATURE_PLY:
        return ply_import(file, source, out, error);
    case SIGNATURE_GLTF:
        return gltf_import(file, source, out, error);
    case SIGNATURE_OBJ:
        return obj_import(file, source, out, error);
    case SIGNATURE_STL:
        return stl_import(file, source, out, error);
    case SIGNATURE_NPY:
        return npy_import(file, source, out, error);
    default:
        return signature_refuse(file, "a glTF, OBJ, PLY, STL or NPY model", error);
    }
}

static bool check_attribute(const model_data *model, const char *attribute, kiln_error *error) {
    if (!attribute || (model->part_count > 0 && model->parts[0].mesh.values)) {
        return true;
    }
    char names[sizeof error->message] = "none";
    for (size_t i = 0, used = 0; i < model->attribute_count && used < sizeof names; i++) {
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", model->attributes[i]);
    }
    return error_set(error, ERROR_INVALID, "the model has no attribute \"%s\"; it has %s", attribute, names);
}

bool model_import(byte_span file, const model_source *source, model_data *out, kiln_error *error) {
    model_data model = {0};
    bool ok = read_model(file, source, &model, error) && check_attribute(&model, source->attribute, error);
    if (ok) {
        *out = model;
    }
    return ok;
}
