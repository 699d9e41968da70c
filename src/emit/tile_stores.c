/* The C for the stores of a register tile. */
#include "emit/nest.h"

static void store_scalar(Nest *nest, const Store *store, CValue value) {
    CWriter *writer = nest->tile.writer;
    Buffer *buffer = store->access->buffer;
    if (!is_written_in_place(nest->tile.kernel)) {
        nest->returned = value.text;
    } else if (buffer->storage != IN_VARIABLE || map_get(&writer->names, buffer)) {
        write_store(&nest->tile, store, value);
    } else if (store->value->kind == EXPR_OPERATION && value.binding == BINDS_NAME &&
               !buffer->is_reassigned) {
        map_put(writer->cx, &writer->names, buffer,
                value.text); /* it is in a new variable already */
    } else {
        const char *name = buffer_text(writer, buffer);
        write_line(writer, "%s%s %s = %s;", buffer->is_reassigned ? "" : "const ",
                   variable_type(writer->unit, value.dtype), name, value.text);
    }
}

static bool is_set_here(const Kernel *kernel, const KernelExpr *expr) {
    const Buffer *home = expr->kind == EXPR_LOAD ? home_of(expr->access->buffer) : NULL;
    if (!home || !home->lanes) return false;
    FOR_EACH(store, kernel->stores)
        if (home_of(store.access->buffer) == home) return true;
    return false;
}

/* So many values could not all wait in registers. A filled buffer is none that the kernel reads. */
static bool is_stored_at_once(const Kernel *kernel, const Store *store) {
    enum { MOST_WAITING_VALUES = 8 };
    return kernel->stores.count > MOST_WAITING_VALUES && store->use == USE_FILL;
}

/* The other values come before any store, which may overwrite what they read. */
void write_stores(Nest *nest, bool per_term) {
    Tile *tile = &nest->tile;
    const Kernel *kernel = tile->kernel;
    CValue *values = NEW_ARRAY(tile->writer->cx, CValue, kernel->stores.count);
    for (int i = 0; i < kernel->stores.count; i++) {
        const Store *store = &kernel->stores.items[i];
        if (store->per_term != per_term) continue;
        values[i] = (kernel->zips_rows ? zipped_value : value_of)(tile, store->value);
        if (is_stored_at_once(kernel, store)) {
            write_store(tile, store, values[i]);
            values[i].text = NULL;
            continue;
        }
        if (is_set_here(kernel, store->value)) values[i].binding = BINDS_TERM; /* so it is copied */
        if (kernel->stores.count > 1 && kernel->rank)
            values[i] = named_value(tile, values[i], name_of(tile, store->value));
    }
    for (int i = 0; i < kernel->stores.count; i++) {
        const Store *store = &kernel->stores.items[i];
        if (!values[i].text) continue;
        if (store->access->buffer->type.rank)
            write_store(tile, store, values[i]);
        else
            store_scalar(nest, store, values[i]);
    }
}
