#include "repl/save.h"

#include "base/text.h"
#include "elab/module.h"
#include "elab/name_usage.h"
#include "io/file.h"
#include "syntax/formula.h"
#include "syntax/parse.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

/* The comment by which read_piece knows the function. */
#define SESSION_COMMENT "The statements of a REPL session. ':load' runs them again."

#define LAST_ONLY "note: of a name that was defined twice, the file holds only the last definition"

typedef VECTOR(const Expr *) PathLiterals;

typedef struct {
    Context *cx;
    const char *folder; /* of the file that is being written */
    Text text;
} SessionWriter;

static Stmts statements_of(Context *cx, ReplSession session) {
    Stmts all = {0};
    FOR_EACH(piece, session.pieces) {
        Stmts own = parse_again(cx, piece);
        FOR_EACH(stmt, own)
            if (stmt->kind != STMT_SHOW) PUSH(cx, all, stmt);
    }
    return all;
}

static void find_loads(Context *cx, const Expr *expr, PathLiterals *found) {
    if (!expr) return;
    Expr *const *parts = expr->parts.items;
    if (expr->kind == EXPR_CALL && expr->parts.count == 2 && parts[0]->kind == EXPR_NAME &&
        strcmp(parts[0]->text, "load") == 0 && parts[1]->kind == EXPR_STRING)
        PUSH(cx, *found, parts[1]);
    FOR_EACH(part, expr->parts) find_loads(cx, part, found);
}

/* In the order of the text. */
static void find_loads_in(Context *cx, const Stmt *stmt, PathLiterals *found) {
    const Decl *decl = stmt->declaration;
    if (decl) {
        FOR_EACH(parameter, decl->parameters) find_loads(cx, parameter->fallback, found);
        find_loads(cx, decl->value, found);
        FOR_EACH(inner, decl->body) find_loads_in(cx, inner, found);
    }
    find_loads(cx, stmt->target, found);
    find_loads(cx, stmt->value, found);
    find_loads(cx, stmt->message, found);
    FOR_EACH(inner, stmt->body) find_loads_in(cx, inner, found);
    FOR_EACH(inner, stmt->otherwise) find_loads_in(cx, inner, found);
}

/* A literal for the same file, from the new folder. What -I finds, it finds from anywhere. */
static const char *moved_path(const SessionWriter *w, const Source *from, const char *path) {
    Context *cx = w->cx;
    const char *found = path_beside(cx, from, path);
    if (path[0] == '/' || access(found, F_OK) != 0) return string_literal(cx, path);
    const char *whole = absolute_path(cx, found);
    const char *folder = format(cx, "%s/", absolute_path(cx, w->folder));
    if (strcmp(whole, absolute_path(cx, format(cx, "%s%s", folder, path))) == 0)
        return string_literal(cx, path);
    bool is_within = strncmp(whole, folder, strlen(folder)) == 0;
    return string_literal(cx, is_within ? whole + strlen(folder) : whole);
}

/* With the comment that ends its line. */
static const char *statement_text(const SessionWriter *w, const Stmt *stmt) {
    Context *cx = w->cx;
    const Source *source = stmt->at.source;
    const Decl *decl = stmt->declaration;
    if (decl && decl->kind == DECL_IMPORT)
        return format(cx, "import %s", moved_path(w, source, decl->name));
    PathLiterals paths = {0};
    find_loads_in(cx, stmt, &paths);
    Text text = {0};
    uint32_t done = stmt->at.begin;
    FOR_EACH(path, paths) {
        if (path->at.begin < done) continue;
        text_append(cx, &text, source->text + done, path->at.begin - done);
        text_printf(cx, &text, "%s", moved_path(w, source, path->text));
        done = path->at.end;
    }
    const char *end = source->text + stmt->at.end;
    text_append(cx, &text, source->text + done, stmt->at.end - done);
    const char *comment = end + strspn(end, "; \t");
    if (*comment == '#') text_printf(cx, &text, "  %.*s", (int)strcspn(comment, "\r\n"), comment);
    return text_string(&text);
}

/* Lines after the first lose up to `old_indent` spaces. */
static void write_lines(SessionWriter *w, const char *prefix, const char *text, size_t old_indent) {
    while (*text) {
        int length = (int)strcspn(text, "\r\n");
        text_printf(w->cx, &w->text, "%s%.*s\n", prefix, length, text);
        text += length;
        text += *text == '\r';
        text += *text == '\n';
        size_t spaces = strspn(text, " ");
        text += spaces < old_indent ? spaces : old_indent;
    }
}

static void write_statement(SessionWriter *w, const Stmt *stmt, const char *indent) {
    const char *comment = comment_above(w->cx, stmt->at);
    if (comment) write_lines(w, format(w->cx, "%s# ", indent), comment, 0);
    Span line = span_whole_line(stmt->at);
    write_lines(w, indent, statement_text(w, stmt), strspn(line.source->text + line.begin, " "));
}

/* Each declaration, by a key that one which replaces it has too. */
static const char *declaration_key(const SessionWriter *w, const Stmt *stmt) {
    const Decl *decl = stmt->declaration;
    if (decl->kind == DECL_IMPORT) return statement_text(w, stmt);
    return decl->name;
}

static void write_declarations(SessionWriter *w, Stmts statements) {
    NameMap latest = {0};
    FOR_EACH(stmt, statements)
        if (stmt->declaration) name_put(w->cx, &latest, declaration_key(w, stmt), stmt);
    FOR_EACH(stmt, statements) {
        if (!stmt->declaration || name_get(&latest, declaration_key(w, stmt)) != stmt) continue;
        if (w->text.length) text_printf(w->cx, &w->text, "\n");
        write_statement(w, stmt, "");
    }
}

static bool is_variable(SessionName name) {
    return strcmp(name.kind, "variable") == 0;
}

/* A tensor, under a name that a C header can hold. */
static bool can_be_result(SessionName name) {
    for (const char *c = name.name; *c; c++)
        if (!isascii(*c)) return false;
    size_t length = strcspn(name.description, "[");
    for (int dtype = 0; is_variable(name) && dtype < DTYPE_COUNT; dtype++)
        if (strlen(dtypes[dtype].name) == length &&
            strncmp(name.description, dtypes[dtype].name, length) == 0)
            return strcmp(name.name, "_") != 0;
    return false;
}

static void write_function(SessionWriter *w, Stmts statements, SessionNames names) {
    Context *cx = w->cx;
    Strings results = {0}, typed = {0};
    NameMap taken = {0};
    bool has_f64 = false;
    FOR_EACH(name, names) {
        if (!is_variable(name)) name_put(cx, &taken, name.name, name.name);
        if (!can_be_result(name)) continue;
        PUSH(cx, results, name.name);
        PUSH(cx, typed, format(cx, "%s: %s", name.name, name.description));
        has_f64 |= strncmp(name.description, "f64", 3) == 0;
    }
    const char *function = "session";
    while (name_get(&taken, function)) function = format(cx, "%s_", function);

    /* The working type must stay f64, which a signature or else the file has to name. */
    text_printf(cx, &w->text, "%s# " SESSION_COMMENT "\n%sfn %s()%s {\n",
                w->text.length ? "\n" : "", results.count ? "export " : "", function,
                has_f64 ? list_text(cx, " -> (", typed, ")") : "");
    FOR_EACH(stmt, statements)
        if (!stmt->declaration) write_statement(w, stmt, "    ");
    const AstFile *file = parse(
        cx, new_source(cx, "", format(cx, "%s}", w->text.chars), w->text.length + 1), PARSE_MODEL);
    if (file->names_f32 && !file->names_f64)
        write_lines(w, "    ", "_ = f64(0)  # keeps f64 as the working type", 0);
    if (results.count) text_printf(cx, &w->text, "    return %s\n", join(cx, results, ", "));
    text_printf(cx, &w->text, "}\n");
}

const char *session_as_model(Context *cx, ReplSession session, const char *path) {
    SessionWriter w = {cx, .folder = folder_of(cx, path)};
    Stmts statements = statements_of(cx, session);
    write_declarations(&w, statements);
    bool has_statements = false;
    FOR_EACH(stmt, statements) has_statements |= !stmt->declaration;
    if (has_statements) write_function(&w, statements, defined_names(cx, session));
    return text_string(&w.text);
}

Strings files_imported(Context *cx, ReplSession session) {
    return elaborate_last(cx, session, (SessionQuery){0}).program->files_read;
}

static bool is_saved_function(Context *cx, const Stmt *stmt) {
    const Decl *decl = stmt->declaration;
    if (!decl || decl->kind != DECL_FUNCTION || decl->parameters.count) return false;
    const char *comment = comment_above(cx, decl->head);
    return comment && strstr(comment, SESSION_COMMENT) &&
           stmt->at.source->text[stmt->at.end - 1] == '}';
}

/* `text` has reached `*done` in the source. Blanks keep what follows in its line and column. */
static void copy_to(Context *cx, Text *text, const char **done, const char *end, bool is_blank) {
    for (; *done < end; ++*done)
        text_append(cx, text, is_blank && !strchr("\r\n", **done) ? " " : *done, 1);
}

const Source *read_piece(Context *cx, const char *path) {
    const Source *source = read_source(cx, NOWHERE, path);
    const char *whole = source->text, *done = whole;
    if (!strstr(whole, SESSION_COMMENT)) return source;
    Text text = {0};
    Stmts statements = parse_again(cx, source);
    FOR_EACH(stmt, statements) {
        if (!is_saved_function(cx, stmt)) continue;
        copy_to(cx, &text, &done, whole + stmt->at.begin, false);
        copy_to(cx, &text, &done, strchr(whole + stmt->declaration->head.end, '{') + 1, true);
        /* Outside a block, statements need semicolons. */
        text_append(cx, &text, ";", 1);
        FOR_EACH(inner, stmt->declaration->body) {
            if (inner->kind == STMT_RETURN) break;
            copy_to(cx, &text, &done, whole + inner->at.end, false);
            text_append(cx, &text, ";", 1);
        }
        copy_to(cx, &text, &done, whole + stmt->at.end, true);
    }
    copy_to(cx, &text, &done, whole + source->length, false);
    return new_source(cx, path, text.chars, text.length);
}

/* Whether a declaration took a name that was in use, so that the order of the entries matters. */
static bool reuses_a_name(Context *cx, Stmts statements) {
    NameUsage seen = {0};
    FOR_EACH(stmt, statements) {
        if (!stmt->declaration) {
            note_statement(cx, &seen, stmt);
        } else if (stmt->declaration->kind == DECL_IMPORT) {
            if (seen.uses.count) return true;
        } else {
            if (name_get(&seen.by_name, stmt->declaration->name)) return true;
            note_name(cx, &seen, stmt->declaration->name);
        }
    }
    return false;
}

typedef struct {
    ReplSession session;
    NamedArrays values;
} ValueQuery;

static void query_value(Context *cx, void *state) {
    ValueQuery *query = state;
    query->values = evaluate_last(cx, query->session).values;
}

/* None if the name holds what is not numbers, or has no value. */
static NamedArrays numbers_of(Context *cx, ReplSession session, const char *name) {
    Diagnostic *before = cx->last_diagnostic;
    ValueQuery query = {.session = with_text(cx, session, name)};
    (void)context_try(cx, query_value, &query);
    keep_diagnostics_to(cx, before);
    return query.values;
}

static bool have_same_value(Context *cx, ReplSession a, ReplSession b, const char *name) {
    NamedArrays first = numbers_of(cx, a, name), second = numbers_of(cx, b, name);
    if (first.count != second.count) return false;
    for (int i = 0; i < first.count; i++) {
        Array x = first.items[i].array, y = second.items[i].array;
        if (!same_type(x.type, y.type) || memcmp(x.data, y.data, array_bytes(x.type)) != 0)
            return false;
    }
    return true;
}

typedef struct {
    const char *path;
    const ElabOptions *options;
} SavedFile;

static void load_saved(Context *cx, void *state) {
    const SavedFile *file = state;
    load_model(cx, file->path, file->options);
}

bool check_saved(Context *cx, ReplSession session, const char *path) {
    if (!context_try(cx, load_saved, &(SavedFile){path, session.model}))
        fail_at(cx, NOWHERE, "%s is saved, but will not build until that is mended\n" LAST_ONLY,
                path);
    if (!reuses_a_name(cx, statements_of(cx, session))) return true;
    ReplSession saved = {.model = session.model, .call = session.call};
    saved = with_piece(cx, saved, read_piece(cx, path));
    Strings changed = {0};
    SessionNames names = defined_names(cx, session);
    FOR_EACH(name, names) {
        bool has_value = is_variable(name) || strcmp(name.kind, "const") == 0;
        if (has_value && !have_same_value(cx, session, saved, name.name))
            PUSH(cx, changed, name.name);
    }
    if (changed.count)
        warn_at(cx, NOWHERE, "%s gives another value to %s\n" LAST_ONLY, path,
                join(cx, changed, ", "));
    return !changed.count;
}
