/* sample.h: configurations for tests. Each is read as test.yaml in a scratch folder, which is also the
 * working folder. A ^ in the text marks where a fault or a warning must be placed, and is left out. */
#pragma once

#include "config/config.h"
#include "unit.h"

#define BROKER "brokers: {main: {url: 'amqp://mq'}}\n"
#define SECRET "0123456789abcdef0123456789abcdef"
#define JWT "auth: {jwt: {secret: " SECRET "}}\n"
#define ROUTE "routes: [{channel: /a}]\n"

/* The group's set-up and teardown. */
int enter_scratch(void **state);
int leave_scratch(void **state);
void write_file(const char *name, const char *text);

/* The result lasts until the next call, or until the teardown. */
const cgw_config *must_parse(const char *text);
void assert_has(const char *text, const char *words);
/* Returns the message, which lasts until the next call. */
const char *assert_fault(const char *text, const char *words);
void assert_warning(const char *text, const char *words);
void assert_no_warning(const char *text);
