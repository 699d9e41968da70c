#include "io/numeral.h"

#include "io/array.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *from;
    char *to;
} Copy;

static bool skip(Copy *copy, const char *text) {
    if (*copy->from != *text || strncmp(copy->from, text, strlen(text)) != 0) return false;
    copy->from += strlen(text);
    return true;
}

static int copy_digits(Copy *copy) {
    int count = 0;
    for (; *copy->from >= '0' && *copy->from <= '9'; count++) *copy->to++ = *copy->from++;
    return count;
}

static void copy_sign(Copy *copy) {
    if (skip(copy, "-") || skip(copy, "\u2212"))
        *copy->to++ = '-';
    else
        skip(copy, "+");
}

static bool skip_grouping(Copy *copy, DecimalMark mark) {
    return skip(copy, mark == DECIMAL_POINT ? "," : ".") || skip(copy, "\u00A0") ||
           skip(copy, "\u202F") || skip(copy, "'");
}

/* Returns how many digits it has, or -1 if they are wrongly grouped. */
static int copy_whole_part(Copy *copy, DecimalMark mark) {
    bool leading_zero = *copy->from == '0';
    int digits = copy_digits(copy);
    if (leading_zero || digits < 1 || digits > 3) return digits;
    for (; skip_grouping(copy, mark); digits += 3)
        if (copy_digits(copy) != 3) return -1;
    return digits;
}

static bool copy_word(Copy *copy) {
    static const char *const WORDS[][2] = {
        {"nan", "nan"}, {"inf", "inf"}, {"infinity", "inf"}, {"true", "1"}, {"false", "0"}};
    for (int i = 0; i < COUNT_OF(WORDS); i++) {
        if (strcasecmp(copy->from, WORDS[i][0]) != 0) continue;
        memcpy(copy->to, WORDS[i][1], strlen(WORDS[i][1]) + 1);
        return true;
    }
    return false;
}

bool read_numeral(const char *cell, DecimalMark mark, Numeral *numeral) {
    if (strlen(cell) > LONGEST_NUMERAL) return false;
    Copy copy = {cell, numeral->text};
    copy_sign(&copy);
    int digits = copy_whole_part(&copy, mark);
    if (digits < 0) return false;
    if (*copy.from == (char)mark) {
        copy.from++;
        *copy.to++ = '.';
        int decimals = copy_digits(&copy);
        /* "1," is a number and a separator. */
        if (decimals == 0 && (digits == 0 || mark == DECIMAL_COMMA)) return false;
    } else if (digits == 0) {
        return copy_word(&copy);
    }
    /* Fortran's 1.0D+00, but not a label such as 3D4. */
    bool may_be_fortran = strpbrk(cell + 1, ".,+-");
    if (skip(&copy, "e") || skip(&copy, "E") ||
        (may_be_fortran && (skip(&copy, "D") || skip(&copy, "d")))) {
        *copy.to++ = 'e';
        copy_sign(&copy);
        if (copy_digits(&copy) == 0) return false;
    }
    *copy.to = '\0';
    return *copy.from == '\0';
}

bool is_numeral(const char *cell) {
    Numeral numeral;
    return read_numeral(cell, DECIMAL_POINT, &numeral) ||
           read_numeral(cell, DECIMAL_COMMA, &numeral);
}

DecimalMark evident_mark(const char *cell) {
    if (!strpbrk(cell, ".,")) return DECIMAL_UNKNOWN;
    Numeral numeral;
    /* Nobody groups thousands before an exponent. */
    if (strpbrk(cell, "eEdD") && is_numeral(cell))
        return strchr(cell, '.') ? DECIMAL_POINT : DECIMAL_COMMA;
    bool point = read_numeral(cell, DECIMAL_POINT, &numeral);
    bool comma = read_numeral(cell, DECIMAL_COMMA, &numeral);
    if (point == comma) return DECIMAL_UNKNOWN;
    return point ? DECIMAL_POINT : DECIMAL_COMMA;
}

bool numeral_value(const Numeral *numeral, DType dtype, Scalar *value) {
    char *end = NULL;
    errno = 0;
    DType from = I64;
    if (!is_float(dtype)) value->whole = strtoll(numeral->text, &end, 10);
    if (!end || *end) {
        from = F64;
        errno = 0;
        value->real = strtod(numeral->text, NULL);
        /* From 2^53 on, a double has lost digits that the integer type would keep. */
        if (!is_float(dtype) && fabs(value->real) > 0x1p53) return false;
    }
    bool overflowed = errno == ERANGE && (from == I64 || isinf(value->real));
    if (overflowed || !value_fits(*value, from, dtype)) return false;
    *value = convert_scalar(*value, from, dtype);
    return true;
}
