/* types.h: the types that a key can have, each under the name of the file that reads it. */
#pragma once

#include "config/reader.h"

/* scalar.c */
extern const cgw_type cgw_type_text, cgw_type_name, cgw_type_secret, cgw_type_folder, cgw_type_flag;
extern const cgw_type cgw_type_choice; /* into an enum */
extern const cgw_type cgw_type_either; /* of two choices, into a bool that is true for the second */
/* quantity.c: each into an int64_t, but the last into cgw_history_limits */
extern const cgw_type cgw_type_count, cgw_type_size, cgw_type_duration, cgw_type_rate, cgw_type_on_subscribe;
/* address.c */
extern const cgw_type cgw_type_endpoint, cgw_type_network, cgw_type_mount;
/* url.c */
extern const cgw_type cgw_type_broker_url, cgw_type_http_url, cgw_type_origin;
/* websub.c: in the normal form of url_prefix.h */
extern const cgw_type cgw_type_url_prefix;
/* pem.c: a `_path` type checks the file and keeps its path; the others keep the text */
extern const cgw_type cgw_type_cert, cgw_type_private_key, cgw_type_public_key;
extern const cgw_type cgw_type_cert_path, cgw_type_private_key_path;
/* auth.c: into cgw_required_claims */
extern const cgw_type cgw_type_claims;
/* rule.c */
extern const cgw_type cgw_type_rule;
