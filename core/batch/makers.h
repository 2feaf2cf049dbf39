/* Each kind of piece: its key, and how it is made. All are made by the steps that flatten a single scene, and `draft`
 * is that of the frame which wants the piece. They return NULL on failure. */
#pragma once

#include "core/batch/pieces.h"
#include "core/flatten/expansion.h"

/* These two are unpacked. */
piece *piece_of_model(piece_store *store, const scene_draft *draft, const object_spec *object,
                      const loaded_model *model, kiln_error *error);
piece *piece_of_shape(piece_store *store, const scene_draft *draft, const object_spec *object, kiln_error *error);

/* The IDs of a supplied model's materials. Those of a new model start at `next_id`. */
piece *piece_of_numbering(piece_store *store, const loaded_model *model, uint32_t next_id, kiln_error *error);
piece *piece_of_image(piece_store *store, const scene_draft *draft, uint32_t file, bool is_sky, kiln_error *error);
piece *piece_of_albedos(piece_store *store, bool with_glass, kiln_error *error);
/* It lies about its own origin, or with `about_origin` about the one that the draft has chosen. */
piece *piece_of_fixed_world(piece_store *store, const scene_draft *draft, bool about_origin, kiln_error *error);
