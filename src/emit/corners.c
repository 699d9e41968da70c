#include "emit/corners.h"

/* Whether the choice is between two neighbours in memory, which all lanes share. */
static bool selects_in_a_pair(const Tile *tile, const KernelExpr *choice) {
    const Access *first = choice->operands[2]->access, *second = choice->operands[1]->access;
    Index next = first->flat;
    next.offset++;
    return first->buffer == second->buffer && !has_axis(first->varies, tile->vector_axis) &&
           same_index(&next, &second->flat);
}

bool permutes_corners(const Tile *tile, const KernelExpr *expr) {
    if (!is_x86(tile->writer->unit->options->target) || tile->vector_axis == NO_AXIS ||
        expr->dtype != F32 || tile->lanes < 8 || !selects_a_corner(expr))
        return false;
    KernelExpr *const *rows = expr->operands + 1;
    return rows[0]->operands[0] == rows[1]->operands[0] && selects_in_a_pair(tile, rows[0]) &&
           selects_in_a_pair(tile, rows[1]);
}

CValue permute_corners(Tile *tile, const KernelExpr *expr) {
    const KernelExpr *lower = expr->operands[1], *upper = expr->operands[2];
    const char *is_lower = as_vector(tile, value_of(tile, expr->operands[0])).text;
    const char *is_right = as_vector(tile, value_of(tile, upper->operands[0])).text;
    const char *arguments = format(tile->writer->cx, "%s, %s, %s, %s", is_lower, is_right,
                                   address_text(tile, upper->operands[2]->access),
                                   address_text(tile, lower->operands[2]->access));
    return call_piece(tile, "corner", F32, true, arguments);
}
