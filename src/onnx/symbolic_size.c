#include "onnx/symbolic_size.h"

#include "base/diagnostic.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A few nodes could otherwise square a polynomial until memory ran out. */
enum { MOST_TERMS = 32, LONGEST_TERM = 1000 };

typedef enum { SYMBOL, QUOTIENT, LESSER, GREATER, WRAPPED } AtomKind;

/* A symbol, or a function of two sizes that is no polynomial. Its text identifies it. */
typedef struct {
    AtomKind kind;
    const SymbolicSize *left, *right;
    const char *text;
    double least;
} Atom;

typedef VECTOR(const Atom *) Atoms;

struct SizeTerm {
    int64_t factor;
    Atoms atoms;      /* in the order of their text */
    const char *text; /* of the atoms' product, which orders the terms of a size */
};

Numbers number_range(Context *cx, int first, int end) {
    Numbers numbers = {0};
    for (int number = first; number < end; number++) PUSH(cx, numbers, number);
    return numbers;
}

bool has_number(Numbers numbers, int64_t number) {
    FOR_EACH(each, numbers)
        if (each == number) return true;
    return false;
}

static int64_t wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t wrapping_product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static _Noreturn void fail_too_complex(Context *cx) {
    fail_at(cx, NOWHERE,
            "the model's arithmetic on symbolic sizes is too complex to follow\n"
            "help: export it with fixed sizes");
}

static double least_of_term(const SizeTerm *term) {
    if (term->factor < 0) return -INFINITY;
    if (term->atoms.count == 1) return (double)term->factor * term->atoms.items[0]->least;
    double least = (double)term->factor;
    FOR_EACH(atom, term->atoms) {
        if (atom->least < 0) return -INFINITY;
        least = fmin(least * atom->least, INT32_MAX);
    }
    return least;
}

static const SymbolicSize *finished(Context *cx, SymbolicSize size) {
    if (size.terms.count > MOST_TERMS) fail_too_complex(cx);
    size.least = (double)size.number;
    FOR_EACH(term, size.terms) size.least += least_of_term(term);
    return duplicate(cx, &size, 1, sizeof size);
}

static const SizeTerm *with_factor(Context *cx, const SizeTerm *term, int64_t factor) {
    return duplicate(cx, &(SizeTerm){factor, term->atoms, term->text}, 1, sizeof *term);
}

static const SymbolicSize *monomial(Context *cx, int64_t factor, Atoms atoms) {
    if (factor == 0 || atoms.count == 0) return size_of(cx, factor);
    Strings parts = {0};
    FOR_EACH(atom, atoms)
        PUSH(cx, parts, atom->kind == QUOTIENT ? format(cx, "(%s)", atom->text) : atom->text);
    SizeTerm *term = NEW(cx, SizeTerm);
    *term = (SizeTerm){factor, atoms, join(cx, parts, " * ")};
    if (strlen(term->text) > LONGEST_TERM) fail_too_complex(cx);
    SymbolicSize size = {0};
    PUSH(cx, size.terms, term);
    return finished(cx, size);
}

static const SymbolicSize *atom_size(Context *cx, Atom atom) {
    Atoms atoms = {0};
    PUSH(cx, atoms, duplicate(cx, &atom, 1, sizeof atom));
    return monomial(cx, 1, atoms);
}

/* The atom, if the size is just that plus its constant term. */
static const Atom *lone_atom(const SymbolicSize *size) {
    if (size->terms.count != 1) return NULL;
    const SizeTerm *term = size->terms.items[0];
    return term->factor == 1 && term->atoms.count == 1 ? term->atoms.items[0] : NULL;
}

const SymbolicSize *size_of(Context *cx, int64_t number) {
    return finished(cx, (SymbolicSize){.number = number});
}

const SymbolicSize *size_symbol(Context *cx, const char *name) {
    return atom_size(cx, (Atom){.text = format(cx, "%c%s", SYMBOL_MARK, name), .least = 1});
}

const SymbolicSize *size_as_length(Context *cx, const SymbolicSize *size) {
    SymbolicSize *length = duplicate(cx, size, 1, sizeof *size);
    length->least = fmax(size->least, 0);
    return length;
}

const SymbolicSize *size_add(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    SymbolicSize sum = {.number = wrapping_sum(a->number, b->number)};
    for (int i = 0, j = 0; i < a->terms.count || j < b->terms.count;) {
        int order = i == a->terms.count ? 1
                    : j == b->terms.count
                        ? -1
                        : strcmp(a->terms.items[i]->text, b->terms.items[j]->text);
        const SizeTerm *term = order <= 0 ? a->terms.items[i++] : b->terms.items[j++];
        if (order == 0)
            term = with_factor(cx, term, wrapping_sum(term->factor, b->terms.items[j++]->factor));
        if (term->factor) PUSH(cx, sum.terms, term);
    }
    return finished(cx, sum);
}

const SymbolicSize *size_plus(Context *cx, const SymbolicSize *size, int64_t number) {
    return number ? size_add(cx, size, size_of(cx, number)) : size;
}

const SymbolicSize *size_times(Context *cx, const SymbolicSize *size, int64_t number) {
    if (number == 1) return size;
    SymbolicSize product = {.number = wrapping_product(size->number, number)};
    FOR_EACH(term, size->terms) {
        int64_t factor = wrapping_product(term->factor, number);
        if (factor) PUSH(cx, product.terms, with_factor(cx, term, factor));
    }
    return finished(cx, product);
}

const SymbolicSize *size_subtract(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    return size_add(cx, a, size_times(cx, b, -1));
}

static Atoms merged(Context *cx, Atoms a, Atoms b) {
    Atoms all = {0};
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        bool from_a =
            j == b.count || (i < a.count && strcmp(a.items[i]->text, b.items[j]->text) < 0);
        PUSH(cx, all, from_a ? a.items[i++] : b.items[j++]);
    }
    return all;
}

const SymbolicSize *size_multiply(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    if (is_fixed(a)) return size_times(cx, b, a->number);
    const SymbolicSize *product = size_times(cx, b, a->number);
    FOR_EACH(left, a->terms) {
        int64_t factor = wrapping_product(left->factor, b->number);
        product = size_add(cx, product, monomial(cx, factor, left->atoms));
        FOR_EACH(right, b->terms) {
            factor = wrapping_product(left->factor, right->factor);
            Atoms atoms = merged(cx, left->atoms, right->atoms);
            product = size_add(cx, product, monomial(cx, factor, atoms));
        }
    }
    return a->least >= 0 && b->least >= 0 ? size_as_length(cx, product) : product;
}

static const char *operand_text(Context *cx, const SymbolicSize *size) {
    const Atom *atom = size->number == 0 ? lone_atom(size) : NULL;
    bool bare = is_fixed(size) || (atom && atom->kind != QUOTIENT);
    return bare ? size_text(cx, size) : format(cx, "(%s)", size_text(cx, size));
}

static const SymbolicSize *quotient_atom(Context *cx, const SymbolicSize *a,
                                         const SymbolicSize *b) {
    const char *text = format(cx, "%s // %s", operand_text(cx, a), operand_text(cx, b));
    double least = is_fixed(b) ? floor(a->least / (double)b->number) : a->least < 0 ? -INFINITY : 0;
    return atom_size(cx, (Atom){QUOTIENT, a, b, text, least});
}

static const SymbolicSize *divide_by_number(Context *cx, const SymbolicSize *size,
                                            int64_t divisor) {
    int64_t remainder = size->number % divisor;
    SymbolicSize whole = {.number = size->number / divisor - (remainder < 0)};
    SymbolicSize rest = {.number = remainder < 0 ? remainder + divisor : remainder};
    FOR_EACH(term, size->terms) {
        if (term->factor % divisor)
            PUSH(cx, rest.terms, term);
        else
            PUSH(cx, whole.terms, with_factor(cx, term, term->factor / divisor));
    }
    if (is_fixed(&rest)) return finished(cx, whole);

    /* (a // m + c) // n is (a + c * m) // (m * n), which keeps a chain of strides short. */
    const SymbolicSize *numerator = finished(cx, rest);
    const Atom *inner = lone_atom(&rest);
    if (inner && inner->kind == QUOTIENT && is_fixed(inner->right) &&
        inner->right->number <= INT32_MAX && divisor <= INT32_MAX) {
        numerator = size_plus(cx, inner->left, rest.number * inner->right->number);
        divisor *= inner->right->number;
    }
    return size_add(cx, finished(cx, whole), quotient_atom(cx, numerator, size_of(cx, divisor)));
}

/* NULL unless the division is exact. */
static const SymbolicSize *divide_term(Context *cx, const SizeTerm *term, const SizeTerm *divisor) {
    if (divisor->factor < 0 || term->factor % divisor->factor) return NULL;
    Atoms rest = {0};
    int matched = 0;
    FOR_EACH(atom, term->atoms) {
        if (matched < divisor->atoms.count &&
            strcmp(atom->text, divisor->atoms.items[matched]->text) == 0)
            matched++;
        else
            PUSH(cx, rest, atom);
    }
    if (matched < divisor->atoms.count) return NULL;
    return monomial(cx, term->factor / divisor->factor, rest);
}

const SymbolicSize *size_divide(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    if (is_fixed(b)) return divide_by_number(cx, a, b->number);
    if (size_equals(a, b)) return size_of(cx, 1);
    if (a->number || b->number || b->terms.count > 1) return quotient_atom(cx, a, b);
    const SymbolicSize *quotient = size_of(cx, 0);
    FOR_EACH(term, a->terms) {
        const SymbolicSize *part = divide_term(cx, term, b->terms.items[0]);
        if (!part) return quotient_atom(cx, a, b);
        quotient = size_add(cx, quotient, part);
    }
    return quotient;
}

static const SymbolicSize *function_atom(Context *cx, AtomKind kind, const SymbolicSize *a,
                                         const SymbolicSize *b, double least) {
    const char *name = kind == LESSER ? "min" : kind == GREATER ? "max" : "wrap_index";
    const char *text = format(cx, "%s(%s, %s)", name, size_text(cx, a), size_text(cx, b));
    return atom_size(cx, (Atom){kind, a, b, text, least});
}

const SymbolicSize *size_min(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    if (size_at_least(cx, b, a)) return a;
    if (size_at_least(cx, a, b)) return b;
    return function_atom(cx, LESSER, a, b, fmin(a->least, b->least));
}

const SymbolicSize *size_max(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    if (size_at_least(cx, a, b)) return a;
    if (size_at_least(cx, b, a)) return b;
    return function_atom(cx, GREATER, a, b, fmax(a->least, b->least));
}

const SymbolicSize *size_wrap(Context *cx, const SymbolicSize *index, const SymbolicSize *length) {
    if (index->least >= 0) return index;
    if (size_exceeds(cx, size_of(cx, 0), index)) return size_add(cx, index, length);
    return function_atom(cx, WRAPPED, index, length, index->least);
}

bool size_equals(const SymbolicSize *a, const SymbolicSize *b) {
    if (a->number != b->number || a->terms.count != b->terms.count) return false;
    for (int i = 0; i < a->terms.count; i++) {
        const SizeTerm *left = a->terms.items[i], *right = b->terms.items[i];
        if (left->factor != right->factor || strcmp(left->text, right->text) != 0) return false;
    }
    return true;
}

bool size_at_least(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    if (is_fixed(b)) return is_fixed(a) ? a->number >= b->number : a->least >= (double)b->number;
    if (size_subtract(cx, a, b)->least >= 0) return true;
    const Atom *atom = b->number == 0 ? lone_atom(b) : NULL;
    return atom && atom->kind == LESSER &&
           (size_at_least(cx, a, atom->left) || size_at_least(cx, a, atom->right));
}

bool size_exceeds(Context *cx, const SymbolicSize *a, const SymbolicSize *b) {
    return !size_is(b, INT64_MAX) && size_at_least(cx, a, size_plus(cx, b, 1));
}

static void append_signed(Context *cx, Text *text, int64_t factor, const char *product) {
    uint64_t magnitude = factor < 0 ? -(uint64_t)factor : (uint64_t)factor;
    const char *sign = text->length ? (factor < 0 ? " - " : " + ") : factor < 0 ? "-" : "";
    if (!product)
        text_printf(cx, text, "%s%" PRIu64, sign, magnitude);
    else if (magnitude == 1)
        text_printf(cx, text, "%s%s", sign, product);
    else
        text_printf(cx, text, "%s%" PRIu64 " * %s", sign, magnitude, product);
}

const char *size_text(Context *cx, const SymbolicSize *size) {
    if (size_is(size, INT64_MIN)) return format(cx, "%" PRId64 " - 1", INT64_MIN + 1);
    Text text = {0};
    FOR_EACH(term, size->terms) {
        bool alone = term->factor == 1 && term->atoms.count == 1;
        append_signed(cx, &text, term->factor, alone ? term->atoms.items[0]->text : term->text);
    }
    if (size->number || is_fixed(size)) append_signed(cx, &text, size->number, NULL);
    return text_string(&text);
}
