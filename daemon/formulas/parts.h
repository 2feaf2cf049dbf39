/* The sheets in an expression job's folder, N.rows or N.scores, which together are all that it has safely worked out.
 * N is a part's first step. Rows give way to the picture, and scores stay as the job's result. */
#pragma once

#include "core/film/picture.h"
#include "core/formulas/sheet.h"
#include "daemon/children/protocol.h"

typedef enum {
    PARTS_OF_ROWS,
    PARTS_OF_SCORES,
} parts_kind;

typedef enum {
    PARTS_TO_COUNT,    /* Without their values. */
    PARTS_TO_BUILD_ON, /* With them. Either way, one that is found damaged is removed, to be worked out again. */
    PARTS_TO_SHOW,     /* For a user, to whom one that is damaged is an error. */
} parts_use;

static inline parts_kind parts_kind_of(const job_view *view) {
    return view->formulas.is_scored ? PARTS_OF_SCORES : PARTS_OF_ROWS;
}

/* With no steps yet. */
static inline sheet parts_blank_sheet(const job_view *view) {
    return (sheet){.label.step_count = view->formulas.is_scored ? view->formulas.count : view->render.height};
}

/* `steps` is not empty, and shares none with the job's other parts. */
bool parts_write(const char *root, const picture_target *target, parts_kind kind, const sheet *source,
                 const span_list *steps, kiln_error *error);
/* Adds them to `total`. */
bool parts_gather(const char *root, const job_id *job, parts_kind kind, parts_use use, sheet *total, kiln_error *error);
bool parts_have_score(const char *root, const job_id *job, uint32_t formula);
/* ERROR_NOT_FOUND unless what was gathered has this many steps. */
bool parts_check_count(const sheet *total, uint64_t steps, kiln_error *error);
/* Stores the job's picture, and then removes its rows. */
bool parts_replace_rows(const char *root, const picture_target *target, const job_view *view, const picture *image,
                        kiln_error *error);
