/* What a converter does for each kind of job. */
#pragma once

#include "daemon/children/protocol.h"

typedef struct {
    /* Fills the scene cache's `folder` with plain files. */
    bool (*import)(const char *root, const convert_order *order, job_document *document, const char *folder,
                   error_list *warnings, kiln_error *error);
    /* CONVERT_MERGE, CONVERT_RESULT and CONVERT_PREVIEW. */
    bool (*paint)(const char *root, const convert_order *order, kiln_error *error);
} converter_work;

extern const converter_work SCENE_CONVERTER;
