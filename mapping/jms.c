#include "mapping/jms.h"

#include "mapping/span.h"

#define AS_ROW(id, name, settable) [CGW_JMS_##id] = {name, settable},
static const struct {
    const char *name;
    bool settable;
} headers[] = {CGW_JMS_HEADERS(AS_ROW)};

cgw_jms_header cgw_jms_header_named(const char *name)
{
    for (cgw_jms_header header = 0; cgw_after(name, "JMS") && header < CGW_JMS_NONE; header++)
        if (strcmp(name, headers[header].name) == 0)
            return header;
    return CGW_JMS_NONE;
}

bool cgw_jms_crosses(const char *name, bool to_broker)
{
    cgw_jms_header header = cgw_jms_header_named(name);
    if (header != CGW_JMS_NONE)
        return !to_broker || headers[header].settable;
    /* A vendor's JMS_ name is an ordinary property, but ActiveMQ keeps those of JMS_AMQP_ to itself. */
    return !cgw_after(name, "JMS") || (cgw_after(name, "JMS_") && !cgw_after(name, "JMS_AMQP_"));
}
