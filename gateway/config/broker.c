/* broker.c: checks a broker's keys against each other. */
#include "base/alloc.h"
#include "base/hash.h"
#include "config/checks.h"

uint64_t cgw_id_add(uint64_t id, const char *text)
{
    return cgw_hash_stable(id, (cgw_text){text ? text : "", text ? strlen(text) + 1 : 0});
}

static bool adopt(const cgw_value *url, const char *what, char *from_url, char **setting)
{
    if (from_url && *setting && strcmp(from_url, *setting) != 0)
        return cgw_value_refuse(url, "the %s in this URL differs from one given elsewhere; keep one", what);
    if (from_url)
        *setting = from_url;
    return true;
}

static bool check_login(const cgw_value *section, cgw_broker *broker)
{
    cgw_value urls = cgw_section_member(section, "url");
    for (size_t i = 0; i < broker->url_count; i++) {
        cgw_value url = {urls.reader, urls.key, .node = cgw_node_item(urls.node, i)};
        if (!adopt(&url, "user", broker->urls[i].user, &broker->user) ||
            !adopt(&url, "password", broker->urls[i].password, &broker->password) ||
            !adopt(&url, "vhost", broker->urls[i].vhost, &broker->vhost))
            return false;
    }
    cgw_value password = cgw_section_member(section, "password");
    if (broker->password && !broker->user)
        return cgw_value_refuse(password.node ? &password : &urls,
                                "there is a password but no user; add one");
    return true;
}

static bool check_tls(const cgw_value *section, cgw_broker *broker)
{
    enum { CA, CERT, KEY, FILES };
    static const char *const names[FILES] = {"ca", "cert", "key"};
    cgw_value lone = cgw_section_member(section, broker->key ? "key" : "cert");
    if (!broker->cert != !broker->key)
        return cgw_value_refuse(&lone, "a client certificate needs both `cert` and `key`");
    bool uses_tls = false;
    for (size_t i = 0; i < broker->url_count; i++)
        uses_tls |= broker->urls[i].tls;
    const char *texts[FILES];
    for (int i = 0; i < FILES; i++) {
        cgw_value file = cgw_section_member(section, names[i]);
        if (file.node && !uses_tls)
            return cgw_value_refuse(&file, "this is for TLS, but the URL is plain; start it with amqps://");
        texts[i] = file.node ? cgw_value_load(&file) : "";
        if (!texts[i])
            return false;
        broker->id = cgw_id_add(broker->id, texts[i]);
    }
    return !broker->key || cgw_pem_check_pair(&lone, texts[CERT], texts[KEY]);
}

static void add_settings_to_id(cgw_broker *broker)
{
    const char *texts[] = {broker->user, broker->password, broker->vhost,
                           broker->ca,   broker->cert,     broker->key};
    for (size_t i = 0; i < CGW_COUNT(texts); i++)
        broker->id = cgw_id_add(broker->id, texts[i]);
    for (size_t i = 0; i < broker->url_count; i++) {
        const cgw_broker_url *url = &broker->urls[i];
        int64_t numbers[] = {url->endpoint.port, url->tls, broker->dialect, broker->idle_timeout_ms};
        broker->id = cgw_id_add(broker->id, url->endpoint.host);
        broker->id = cgw_hash_stable(broker->id, (cgw_text){(const char *)numbers, sizeof numbers});
    }
}

bool cgw_broker_finish(const cgw_value *section)
{
    cgw_broker *broker = section->target;
    if (!cgw_config_is_name(section->name->text))
        return CGW_REFUSE(section->reader, section->name,
                          "\"%.70s\" cannot name a broker; use " CGW_NAME_RULE, section->name->text);
    broker->name = cgw_reader_keep(section->reader, section->name->text);
    broker->id = cgw_id_add(0, broker->name);
    if (!check_login(section, broker) || !check_tls(section, broker))
        return false;
    add_settings_to_id(broker);
    return true;
}
