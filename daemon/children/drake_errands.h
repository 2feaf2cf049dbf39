/* A converter's part in Drake's protocol. */
#pragma once

#include "daemon/children/protocol.h"

/* CONVERT_DRAKE_IMAGE, whose `file` is the labels. */
bool drake_errand_image(const char *root, const convert_order *order, byte_span labels, const byte_sink *out,
                        kiln_error *error);
