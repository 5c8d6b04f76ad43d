/* dialect.h: how each broker spells addresses, and what it can do. */
#pragma once

typedef enum {
    CGW_DIALECT_AUTO, /* taken from the broker's open frame */
    CGW_DIALECT_ACTIVEMQ,
    CGW_DIALECT_ARTEMIS,
    CGW_DIALECT_RABBITMQ3,
    CGW_DIALECT_RABBITMQ4,
    CGW_DIALECT_GENERIC,
} cgw_dialect_id;
