/* The certificate that TLS handshakes present. GnuTLS gives its callback no context, so a process has one. */
#pragma once

#include "core/base/error.h"
#include "daemon/config/settings.h"

#include <gnutls/abstract.h>

#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

bool tls_check(const http_settings *chosen, kiln_error *error);
/* Reads the certificate and its key for the handshakes to come. On failure those before stay. One thread at a time. */
bool tls_load(const http_settings *chosen, kiln_error *error);
/* Only once every connection has closed. */
void tls_unload(void);

/* For MHD_OPTION_HTTPS_CERT_CALLBACK. */
gnutls_certificate_retrieve_function2 tls_present;
