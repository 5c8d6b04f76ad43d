/* checks.h: the checks that involve several keys. The table of keys names one as a section's `finish`, which
 * runs once that section's keys are read. */
#pragma once

#include "config/section.h"

bool cgw_root_finish(const cgw_value *root);
bool cgw_auth_finish(const cgw_value *section);
/* Runs after the entries before it. */
bool cgw_jwt_finish(const cgw_value *section);
bool cgw_introspection_finish(const cgw_value *section);
bool cgw_tls_finish(const cgw_value *tls);
bool cgw_broker_finish(const cgw_value *section);
bool cgw_reply_finish(const cgw_value *reply);
/* Runs after the brokers and `auth` are read, and after the routes before it. */
bool cgw_route_finish(const cgw_value *section);

bool cgw_web_feeds_check_route(const cgw_value *section, const cgw_route *route);

/* Runs once everything else is read. */
bool cgw_web_feeds_check(const cgw_value *root);
bool cgw_events_check(const cgw_value *root);
bool cgw_stomp_check(const cgw_value *root);
bool cgw_websub_check(const cgw_value *root);
bool cgw_blazeds_check(const cgw_value *root);
bool cgw_cluster_check(const cgw_value *root);
/* For a section with a `topic` and perhaps a `broker`: checks both, and finds the broker. */
bool cgw_own_topic_check(const cgw_value *section, const char *topic, const char *broker_name,
                         const cgw_broker **broker);
/* Whether some channel of `route` leads to `topic`, which is one valid name. */
bool cgw_route_reaches_topic(const cgw_config *config, const cgw_route *route, const cgw_broker *broker,
                             const char *topic);
/* Checks a route's `subscribe` or `publish` against its channel and `auth`, and drops `nobody`. */
bool cgw_rules_finish(cgw_value list, const cgw_route *route, cgw_rules *rules);
/* Checks that a certificate and a private key, both PEM text that was checked, belong together. */
bool cgw_pem_check_pair(const cgw_value *key, const char *cert_text, const char *key_text);
/* Where the OpenID configuration of `issuer` is; or NULL, once it is reported to be no fit URL. */
char *cgw_url_of_discovery(const cgw_value *value, const char *issuer);
/* Warns where one route opens addresses that another guards. `routes` is their list in the document. */
void cgw_exposure_warn(cgw_reader *reader, const cgw_node *routes);
/* Folds a string, which may be NULL, into an id. */
uint64_t cgw_id_add(uint64_t id, const char *text);
