#include "protocol/stomp/destination.h"

#include "base/alloc.h"
#include "core/permit.h"
#include "mapping/wildcard.h"

#define NO_SEND_TO_MANY ((cgw_status){400, "a SEND cannot go to a wildcard"})
#define DEFAULT_EXCHANGE "amq.topic"

enum { NAMES_MAX = 256 };

/* A destination in a broker's spelling. */
typedef struct {
    bool is_topic, is_queue; /* a bare name may be either */
    bool is_percent_encoded;
    cgw_text exchange;
    cgw_text prefix;                  /* all that comes before the address */
    char filter[CGW_ADDRESS_MAX + 1]; /* see wildcard.h; empty for an exchange without a key */
} address;

static const struct {
    const char *prefix;
    bool is_topic, is_queue, is_percent_encoded;
} spellings[] = {
    {"/topic/", .is_topic = true},
    {"/queue/", .is_queue = true},
    {"/exchange/", .is_topic = true, .is_percent_encoded = true},
    {"/amq/queue/", .is_queue = true, .is_percent_encoded = true},
    {"topic://", .is_topic = true},
    {"queue://", .is_queue = true},
    {"jms.topic.", .is_topic = true},
    {"jms.queue.", .is_queue = true},
    {"", .is_topic = true, .is_queue = true},
};

static bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool cgw_stomp_is_temporary(const char *destination)
{
    return starts_with(destination, "/temp-queue/") || starts_with(destination, "/temp-topic/");
}

/* Classic's `>` is the others' `#`. */
static bool read_filter(address *self, const char *text)
{
    size_t len = 0;
    for (const char *at = text; *at; at++) {
        if (len == CGW_ADDRESS_MAX)
            return false;
        bool is_slash = self->is_percent_encoded && strncasecmp(at, "%2F", 3) == 0;
        bool is_segment = (at == text || at[-1] == '.') && (!at[1] || at[1] == '.');
        self->filter[len] = *at;
        if (is_slash)
            self->filter[len] = '/';
        else if (*at == '>' && is_segment)
            self->filter[len] = '#';
        at += is_slash ? 2 : 0;
        len++;
    }
    self->filter[len] = '\0';
    return true;
}

/* False if it can only be a channel. */
static bool read_address(address *self, const char *destination)
{
    size_t row = 0;
    while (!starts_with(destination, spellings[row].prefix))
        row++;
    const char *rest = destination + strlen(spellings[row].prefix);
    *self = (address){spellings[row].is_topic, spellings[row].is_queue, spellings[row].is_percent_encoded,
                      CGW_TEXT(DEFAULT_EXCHANGE)};
    if (!*rest || (rest == destination && *rest == '/'))
        return false;
    if (self->is_topic && self->is_percent_encoded) {
        self->exchange = (cgw_text){rest, strcspn(rest, "/")};
        rest += self->exchange.len + (rest[self->exchange.len] == '/');
    }
    self->prefix = (cgw_text){destination, (size_t)(rest - destination)};
    return read_filter(self, rest);
}

static bool is_of_kind(const address *self, const cgw_route *route)
{
    if (route->kind != CGW_ROUTE_TOPIC)
        return route->kind == CGW_ROUTE_QUEUE && self->is_queue;
    return self->is_topic &&
           cgw_text_is(self->exchange, route->exchange ? route->exchange : DEFAULT_EXCHANGE);
}

bool cgw_stomp_spell(const cgw_config *config, const char *destination, const char *channel, cgw_buf *out)
{
    const cgw_route *route = cgw_config_route_of(config, channel);
    address wanted;
    char actual[CGW_STANDING_ADDRESS_MAX + 1];
    if (!route || !read_address(&wanted, destination) || !is_of_kind(&wanted, route) ||
        cgw_mapping_standing_address(route->mapping, channel, actual) != CGW_MAPPED ||
        (*wanted.filter && !cgw_wildcard_matches(wanted.filter, actual)))
        return false;
    cgw_buf_add(out, wanted.prefix);
    cgw_buf_puts(out, *wanted.filter ? actual : "");
    return true;
}

/* One destination on its way to names. */
typedef struct {
    cgw_values values;
    const cgw_stomp_asker *asker;
    bool sends, has_wildcard;
    address address;
    cgw_stomp_target *target;
    size_t count;       /* of the target's names */
    cgw_status refusal; /* why a route that maps the address is of no use */
    cgw_buf scratch;
} search;

static const char *find_value(cgw_values *values, const char *variable)
{
    search *self = CGW_OWNER(values, search, values);
    if (starts_with(variable, "headers."))
        return self->sends ? cgw_stomp_header(self->asker->frame, variable + strlen("headers.")) : NULL;
    return self->asker->identity ? cgw_identity_value(self->asker->identity, variable, &self->scratch) : NULL;
}

static bool is_pattern(const char *name)
{
    return name[strlen(name) - 1] == '*';
}

static bool covers(const char *wide, const char *narrow)
{
    size_t stem = strcspn(wide, "*");
    if (!wide[stem] || strncmp(wide, narrow, stem) != 0)
        return strcmp(wide, narrow) == 0;
    return wide[stem + 1] || (!strchr(narrow + stem, '/') && strcmp(narrow + stem, "**") != 0);
}

/* Two names are either apart, or one covers the other. */
static void add_name(search *self, const char *name)
{
    const char *names = cgw_buf_string(&self->target->names);
    for (const char *other = names; *other; other = cgw_stomp_next(other))
        if (covers(other, name))
            return;
    cgw_buf kept = {0};
    self->count = 1;
    for (const char *other = names; *other; other = cgw_stomp_next(other))
        if (!covers(name, other)) {
            cgw_buf_add(&kept, (cgw_text){other, strlen(other) + 1});
            self->count++;
        }
    cgw_buf_add(&kept, (cgw_text){name, strlen(name) + 1});
    cgw_buf_free(&self->target->names);
    self->target->names = kept;
}

/* The channel of inbox.{user} is the same for everybody, but only one user's has this address. */
static cgw_status check_own(const search *self, const cgw_route *route, const char *channel,
                            const char *filter)
{
    const cgw_identity *identity = self->asker->identity;
    cgw_target own;
    cgw_map_result result = is_pattern(channel)
                                ? CGW_MAP_NO_IDENTITY
                                : cgw_identity_target(identity, route->mapping, channel, &own);
    if (result == CGW_MAPPED && strcmp(own.address, filter) != 0)
        result = CGW_MAP_NOT_OWN;
    return cgw_status_of_mapping(result, identity);
}

/* Picks among routes. Whether the client may use the one that is picked is for the core to say. */
static cgw_status check_route(const search *self, const cgw_route *route, const char *name,
                              const char *filter)
{
    cgw_decision decision = cgw_rules_decide(self->sends ? &route->publish : &route->subscribe, route, name,
                                             self->asker->identity);
    if (decision == CGW_DENY || decision == CGW_NEEDS_TOKEN)
        return cgw_status_of_decision(decision);
    if (!self->sends && !route->standing && self->has_wildcard)
        return (cgw_status){403, "its route takes no wildcards"};
    if (cgw_mapping_uses_identity(route->mapping))
        return check_own(self, route, name, filter);
    if (is_pattern(name) && (self->sends || !route->standing))
        return (cgw_status){400, "its route needs more than an address; use the channel"};
    if (self->has_wildcard && route->require_ack && !self->asker->acks)
        return CGW_STOMP_NEEDS_ACKS;
    return CGW_OK;
}

static void try_route(search *self, const cgw_route *route, const char *filter)
{
    char name[CGW_CHANNEL_MAX + 1];
    if (!cgw_wildcard_to_name(route->mapping, filter, &self->values, name) ||
        (self->has_wildcard && cgw_channel_is_service(name)) ||
        (!is_pattern(name) && cgw_config_route_of(self->asker->config, name) != route))
        return;
    cgw_status status = check_route(self, route, name, filter);
    if (!status.code)
        add_name(self, name);
    else if (self->refusal.code != 401)
        self->refusal = status;
}

/* An address belongs to the first route that the client may use, and a wildcard covers all of them. */
static void try_routes(search *self, const char *filter)
{
    const cgw_config *config = self->asker->config;
    size_t most = self->has_wildcard ? NAMES_MAX : 0;
    for (size_t at = 0; at < config->route_count; at++) {
        const cgw_route *route = &config->routes[at];
        if (self->count > most || !is_of_kind(&self->address, route))
            continue;
        if (*filter)
            try_route(self, route, filter);
        else if (!strpbrk(route->address, "{*")) /* a fanout exchange ignores the key */
            try_route(self, route, route->address);
    }
}

static void find_names(search *self)
{
    const char *kind =
        cgw_stomp_header(self->asker->frame, self->sends ? "destination-type" : "subscription-type");
    if (kind && !self->address.prefix.len) {
        self->address.is_queue &= strcasecmp(kind, "MULTICAST") != 0;
        self->address.is_topic = strcasecmp(kind, "ANYCAST") != 0;
    }
    const char *filter = self->address.filter;
    try_routes(self, filter);
    /* a.# takes a itself too, which no pattern does. */
    size_t len = strlen(filter);
    while (len > 2 && starts_with(filter + len - 2, ".#"))
        len -= 2;
    CGW_AUTO_FREE char *stem = filter[len] ? cgw_text_dup((cgw_text){filter, len}) : NULL;
    if (stem)
        try_routes(self, stem);
}

/* Leaves the target without names, and gives no refusal, if no route maps the address. */
static cgw_status resolve_address(search *self)
{
    self->has_wildcard = cgw_wildcard_is_in(self->address.filter);
    self->address.is_queue &= !self->has_wildcard;
    if (strpbrk(self->address.filter, ",?"))
        return (cgw_status){400, "a destination cannot be composite or have options"};
    if (self->has_wildcard && self->sends)
        return NO_SEND_TO_MANY;
    find_names(self);
    cgw_buf_free(&self->scratch);
    if (self->count > NAMES_MAX)
        return (cgw_status){400, "the wildcard covers over 256 routes; make it narrower"};
    if (self->count && (self->has_wildcard || is_pattern(self->target->names.at)))
        self->target->spelling = CGW_STOMP_BY_ADDRESS;
    return self->count ? CGW_OK : self->refusal;
}

/* A dot is no part of a channel, but Spring's destinations are full of them. */
static cgw_status resolve_channel(search *self, const char *destination)
{
    cgw_buf *name = &self->target->names;
    for (const char *at = destination; *at; at++)
        cgw_buf_add(name, *at == '.' ? CGW_TEXT("~2E") : (cgw_text){at, 1});
    cgw_name_kind kind = cgw_channel_classify(cgw_buf_string(name), name->len);
    cgw_buf_putc(name, '\0');
    if (kind == CGW_NAME_PATTERN)
        self->target->spelling = CGW_STOMP_BY_CHANNEL;
    if (kind == CGW_NAME_PATTERN && self->sends)
        return NO_SEND_TO_MANY;
    return kind == CGW_NAME_INVALID ? CGW_STOMP_NO_ROUTE : CGW_OK;
}

cgw_status cgw_stomp_resolve(const cgw_stomp_asker *asker, cgw_stomp_target *out)
{
    const char *destination = cgw_stomp_header(asker->frame, "destination");
    search self = {{find_value}, asker, strcmp(cgw_stomp_command(asker->frame), "SEND") == 0, .target = out};
    cgw_status status = read_address(&self.address, destination) ? resolve_address(&self) : CGW_OK;
    if (!status.code && !self.count)
        status = resolve_channel(&self, destination);
    if (!status.code && out->spelling == CGW_STOMP_AS_GIVEN)
        out->route = cgw_config_route_of(asker->config, out->names.at);
    return status;
}
