#include "core/flatten/albedo_tables.h"

#include "core/flatten/draft.h"

#include <string.h>

__asm__(".pushsection .rodata\n"
        "albedo_table_bytes: .incbin \"" ALBEDO_TABLES_PATH "\"\n"
        ".popsection");
extern const uint8_t albedo_table_bytes[sizeof(albedo_tables)] __attribute__((visibility("hidden")));

void draft_reserve_albedo_tables(scene_draft *draft, bool with_glass) {
    scene_constants *constants = &draft->summary.constants;
    constants->albedo_table = (uint32_t)draft->texel_count;
    constants->glass_table = constants->albedo_table + ALBEDO_TABLE_SIDE * ALBEDO_TABLE_SIDE;
    draft->texel_count =
        constants->glass_table + (with_glass ? GLASS_TABLE_SLICES * GLASS_TABLE_SIDE * GLASS_TABLE_SIDE : 0);
    draft->albedo_tables_end = draft->texel_count;
}

void draft_fill_albedo_tables(scene_draft *draft) {
    size_t first = draft->summary.constants.albedo_table;
    if (draft->albedo_tables_end > first) {
        memcpy(&draft->texels[first], albedo_table_bytes, (draft->albedo_tables_end - first) * sizeof(vec4));
    }
}
