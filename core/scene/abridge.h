/* Parts a document's text into what describes its scene and the rest, far sooner than it could be parsed. So a new view
 * of a scene that has been read before need not have its objects read again. */
#pragma once

#include "core/scene/document.h"

/* Takes any text. `abridged` becomes a document with its view and labels and no objects, and `scene` is given the other
 * bytes. If those are the same as of a valid document, this one is valid if `abridged` is. False if it cannot be
 * parted, as a batch or an expression job cannot. */
bool document_abridge(byte_span text, arena *memory, byte_span *abridged, struct sha256_ctx *scene);

/* Whether any other such view would have left its scene just as valid, and with the same digest. */
bool document_has_plain_view(const job_document *document);
