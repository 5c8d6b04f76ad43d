/* settings.c: checks the keys outside auth, brokers and routes against each other. */
#include "base/alloc.h"
#include "config/checks.h"
#include "config/cpus.h"
#include "config/file.h"

bool cgw_tls_finish(const cgw_value *tls)
{
    const cgw_config *config = tls->target;
    cgw_value key = cgw_section_member(tls, "key");
    return cgw_pem_check_pair(&key, config->tls.cert, config->tls.key);
}

static bool check_origins(const cgw_value *root, const cgw_config *config)
{
    cgw_value origins = cgw_section_member(root, "origins");
    for (size_t i = 0; i < config->origins.count; i++)
        if (config->auth.jwt.cookie && strcmp(config->origins.at[i], "*") == 0)
            return cgw_value_refuse(
                &origins,
                "with auth.jwt.cookie, \"*\" would let any site act as a signed-in user; list the origins");
    return true;
}

static bool check_ports(const cgw_value *root, const cgw_config *config)
{
    const cgw_endpoint *own = &config->listen, *admin = &config->admin.listen;
    if (!admin->host || admin->port != own->port)
        return true;
    bool clash = strcmp(admin->host, own->host) == 0 || strcmp(admin->host, "0.0.0.0") == 0 ||
                 strcmp(own->host, "0.0.0.0") == 0;
    return !clash || CGW_REFUSE(root->reader, cgw_node_value(cgw_node_value(root->node, "admin"), "listen"),
                                "the admin port is the one that clients use; choose another, such as 9090");
}

static const char *first_secret_inside(const cgw_config *config, const char *folder)
{
    for (size_t i = 0; i < config->sources.count; i++)
        if (cgw_file_is_inside(config->sources.at[i], folder))
            return config->sources.at[i];
    return config->data_dir && cgw_file_is_inside(config->data_dir, folder) ? config->data_dir : NULL;
}

static bool check_folders(const cgw_value *root, const cgw_config *config)
{
    cgw_value served = cgw_section_member(root, "static"), data = cgw_section_member(root, "data_dir");
    if (config->data_dir && cgw_file_kind_of(config->data_dir) == CGW_FILE_OTHER)
        return cgw_value_refuse(&data, "%s is a file; name a folder", config->data_dir);
    if (!config->static_dir)
        return true;
    if (cgw_file_kind_of(config->static_dir) != CGW_FILE_FOLDER)
        return cgw_value_refuse(&served, "there is no folder %s", config->static_dir);
    const char *exposed = first_secret_inside(config, config->static_dir);
    if (exposed)
        cgw_reader_warn(root->reader, served.node,
                        "anyone can download %s, which lies in the `static` folder; move it out", exposed);
    return true;
}

static bool is_loopback(const char *host)
{
    return strncmp(host, "127.", strlen("127.")) == 0 || strcmp(host, "::1") == 0 ||
           strcasecmp(host, "localhost") == 0;
}

/* A limit that the file lifts with 0 is a choice, and gets no warning. */
static void warn_of_missing_shares(const cgw_value *root, const cgw_config *config)
{
    bool has_links_on_demand = false;
    for (size_t i = 0; i < config->route_count; i++)
        has_links_on_demand |= config->routes[i].on_demand;
    const struct {
        const char *key;
        bool applies;
    } shares[] = {{"sessions_per_address", true},
                  {"handshake_rate_per_address", true},
                  {"subscribe_rate", true},
                  {"sessions_per_user", config->auth.jwt.enabled},
                  {"publish_rate_per_user", config->auth.jwt.enabled},
                  {"links_per_session", has_links_on_demand}};
    CGW_AUTO_BUF(missing);
    for (size_t i = 0; i < CGW_COUNT(shares); i++)
        if (shares[i].applies && !cgw_node_key(cgw_node_value(root->node, "limits"), shares[i].key))
            cgw_buf_printf(&missing, "%s%s", missing.len ? ", " : "", shares[i].key);
    if (missing.len && !is_loopback(config->listen.host))
        cgw_reader_warn(
            root->reader, cgw_node_value(root->node, "listen"),
            "the port is public, and one client could take what all share; under `limits`, set %s",
            missing.at);
}

bool cgw_root_finish(const cgw_value *root)
{
    cgw_config *config = root->target;
    if (!check_origins(root, config) || !check_ports(root, config) || !check_folders(root, config) ||
        !cgw_stomp_check(root) || !cgw_events_check(root) || !cgw_cluster_check(root))
        return false;
    if (!cgw_blazeds_check(root) || !cgw_websub_check(root) || !cgw_web_feeds_check(root))
        return false;
    if (!config->workers)
        config->workers = cgw_cpus_usable();
    if (config->limits.message_size > config->limits.queue_size)
        cgw_reader_warn(root->reader, cgw_node_value(root->node, "limits"),
                        "message_size is above queue_size, so one large message can end a session");
    if (!config->route_count)
        cgw_reader_warn(root->reader, root->node, "there are no routes, so every channel is refused");
    warn_of_missing_shares(root, config);
    cgw_exposure_warn(root->reader, cgw_node_value(root->node, "routes"));
    return true;
}
