#include "emit/nonzero_terms.h"

Strings declare_nonzeros(Tile *tile) {
    CWriter *writer = tile->writer;
    KernelExpr *const *words = tile->kernel->nonzeros;
    TileAxis *place = &tile->places[axis_of_nonzeros(tile->kernel)];
    Strings rows = {0};
    begin_values(tile);
    for (; place->copy < place->copies; place->copy++) {
        const char *bits = format(writer->cx, "(uint32_t)%s", value_of(tile, words[0]).text);
        if (words[1])
            bits = format(writer->cx, "%s | (uint64_t)%s << %d", bits,
                          value_of(tile, words[1]).text, TERMS_IN_A_WORD);
        PUSH(writer->cx, rows, claim_name(writer->cx, writer->scope, "terms"));
        write_line(writer, "const uint64_t %s = %s;", LAST(rows), bits);
    }
    place->copy = 0;
    return rows;
}

void open_nonzero_terms(Tile *tile, Strings rows, unsigned idle, const char *counter) {
    CWriter *writer = tile->writer;
    Context *cx = writer->cx;
    Strings tests = {0};
    for (int row = 0; row < rows.count; row++)
        PUSH(cx, tests, format(cx, "%s%s", idle >> row & 1 ? "~" : "", rows.items[row]));
    const char *left = claim_name(cx, writer->scope, "left");
    open_block(writer, format(cx, "for (uint64_t %s = %s; %s; %s &= %s - 1)", left,
                              join(cx, tests, " & "), left, left, left));
    write_line(writer, "const long %s = __builtin_ctzll(%s);", counter, left);
}
