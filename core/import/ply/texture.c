/* MeshLab and photogrammetry programs name a scan's texture in a comment. */
#include "core/import/ply/texture.h"

#include "core/import/model_formats.h"

static bool add_material(model_image image, arena *memory, model_data *model, kiln_error *error) {
    model->images = arena_alloc(memory, 1, sizeof *model->images);
    model->materials = arena_alloc(memory, 1, sizeof *model->materials);
    texture_map *maps = arena_alloc(memory, MAP_COUNT, sizeof *maps);
    if (!model->images || !model->materials || !maps) {
        return error_no_memory(error);
    }
    maps[MAP_COLOR] = TEXTURE_MAP_OF(0);
    model->images[0] = image;
    model->materials[0] = (model_material){"texture", PLAIN_PBR_MATERIAL};
    model->materials[0].spec.type = MATERIAL_DIFFUSE;
    model->materials[0].spec.maps = maps;
    model->image_count = model->material_count = 1;
    model->parts[0].material = 0;
    model->parts[0].mesh.colors = NULL; /* They are a coarser copy of the texture, or a placeholder. */
    return true;
}

bool ply_add_texture(const ply_layout *layout, const model_source *source, model_data *model, kiln_error *error) {
    const mesh_data *mesh = &model->parts[0].mesh;
    if (layout->texture_count == 0 || !mesh->uvs || mesh->triangle_count == 0) {
        return true;
    }
    if (layout->texture_count > 1) {
        error_set(error_list_add(source->warnings), ERROR_INVALID,
                  "a PLY with several textures is drawn without them; export it as OBJ or glTF");
        return true;
    }
    model_image image = {.name = text_copy_name(layout->texture, source->memory)};
    if (!image.name) {
        return error_no_memory(error);
    }
    return model_open_image(source, image.name, &image, error) && add_material(image, source->memory, model, error);
}
