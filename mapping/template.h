/* template.h: the parsed form of a mapping: its channel and address templates, such as /prices/{symbol} and
 * PRICES.{symbol}, split into segments. Private to this library. */
#pragma once

#include "mapping/definition.h"
#include "mapping/span.h"

enum { CGW_SEGMENTS_MAX = 32, CGW_VARIABLE_MAX = 200 };

typedef enum {
    CGW_SEGMENT_LITERAL,
    CGW_SEGMENT_VARIABLE, /* {name}, or a nameless `*`: the client chooses it */
    CGW_SEGMENT_REST,     /* a last `**` */
    CGW_SEGMENT_IDENTITY, /* {user} or {claims.NAME} */
    CGW_SEGMENT_HEADER,   /* {headers.NAME} */
} cgw_segment_kind;

typedef struct {
    cgw_span text; /* the literal, or the name without its braces; a NUL follows it */
    cgw_segment_kind kind;
    int counterpart; /* for a variable or `**`: its place in the other template, or -1 */
} cgw_segment;

typedef struct {
    cgw_segment at[CGW_SEGMENTS_MAX];
    int count;
    bool has[CGW_SEGMENT_HEADER + 1]; /* by kind of segment */
    char *storage;
} cgw_template;

struct cgw_mapping {
    cgw_template channel, address; /* `address` is empty for a local route */
    char *selector;
    bool selects_by_identity, selects_by_channel; /* what the variables of the selector name */
};

/* What `{name}` stands for; CGW_SEGMENT_LITERAL if that is no name for a variable. */
cgw_segment_kind cgw_variable_kind(cgw_span name);
/* The place of {name} in `template`, or -1. */
int cgw_template_find(const cgw_template *template, cgw_span name);
/* Formats into `fault` and returns false. */
__attribute__((format(printf, 2, 3))) bool cgw_mapping_fail(cgw_mapping_fault *fault, const char *format,
                                                            ...);
