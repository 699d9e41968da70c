/* The names that C, C++ and their standard headers have taken. */
#ifndef GRADC_EMIT_RESERVED_NAMES_H
#define GRADC_EMIT_RESERVED_NAMES_H

#include "base/map.h"

typedef enum {
    NOT_RESERVED,
    RESERVED_FUNCTION, /* or another name that a struct's member may share */
    RESERVED_WORD,     /* a keyword, a macro or a type */
} Reservation;

typedef struct Reserved Reserved;

const Reserved *reserved_names(Context *cx);
Reservation reservation_of(const Reserved *reserved, const char *name);

#endif
