/* tls.h: what the gateway's port offers with `tls`, and a trial of a certificate with GnuTLS, which serves
 * it. OpenSSL reads kinds of key that GnuTLS cannot load, or loads and cannot sign with. Any thread. */
#pragma once

#define CGW_TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

/* Runs a handshake in memory with this PEM text. Returns NULL, or GnuTLS's reason for its failure. */
const char *cgw_tls_try(const char *cert, const char *key);
