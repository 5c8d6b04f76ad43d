/* keys.h: the table of keys (keys.c). Loading, the reference page and the JSON Schema all read it. */
#pragma once

#include "config/reader.h"

extern const cgw_section cgw_root_section;
