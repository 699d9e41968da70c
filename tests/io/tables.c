#include "base/diagnostic.h"
#include "base/text.h"
#include "io/csv.h"
#include "io/json.h"
#include "support/test.h"

#include <string.h>

typedef struct {
    const char *text;
    const char *outcome; /* the values as JSON, or a part of the error */
} Example;

typedef struct {
    Bytes bytes;
    const char *names; /* a letter for each column to read, or "" for a matrix */
    DType dtype;
    const char *values;
} Attempt;

static void read_table(Context *cx, void *state) {
    Attempt *attempt = state;
    Strings names = {0};
    for (const char *letter = attempt->names; *letter; letter++)
        PUSH(cx, names, copy_string(cx, letter, 1));
    Table table = query_table(cx, "log.csv", attempt->bytes, &(TableQuery){.names = names});
    NamedArrays arrays = {0};
    TableColumn columns[2];
    FOR_EACH_INDEXED(name_index, name, names) {
        if (table.named_columns[name_index] < 0) fail_at(cx, NOWHERE, "no column %s", name);
        columns[name_index] =
            (TableColumn){table.named_columns[name_index], attempt->dtype, {{0}, NULL}};
    }
    if (names.count)
        read_columns(cx, &table, columns, names.count);
    else
        PUSH(cx, arrays, (NamedArray){"m", read_matrix(cx, &table, attempt->dtype)});
    FOR_EACH_INDEXED(name_index, name, names)
        PUSH(cx, arrays, (NamedArray){name, columns[name_index].values});
    attempt->values = encode_json(cx, arrays);
}

static const char *values_of(Context *cx, const char *text, const char *names, DType dtype) {
    Attempt attempt = {{text, strlen(text)}, names, dtype, NULL};
    read_table(cx, &attempt);
    return attempt.values;
}

static const char *refusal_of(Context *cx, const char *text, const char *names, DType dtype) {
    return error_of(cx, read_table, &(Attempt){{text, strlen(text)}, names, dtype, NULL});
}

static const char CLEAN[] = "{\"t\": [0.5, 1.0], \"y\": [1234.5, -2.0]}";

static void every_way_of_saving_gives_the_same_columns(Context *cx) {
    static const char *const FILES[] = {
        "t,y\n0.5,1234.5\n1,-2\n",
        "\uFEFFt,y\r\n0.5,1234.5\r\n1,-2",
        "t,y\r0.5,1234.5\r1,-2\r",
        "t\ty\n0,5\t1234,5\n1\t-2\n",
        "t;y\n0,5;1.234,5\n1;-2\n",
        "sep=;\nt;y\n0,5;1\u00A0234,5\n1;\u22122\n",
        "t|y\n.5|1.2345E+03\n+1.|-2\n",
        "\"t\", \"y\"\n\"0.5\", \"1,234.5\"\n\"1\", \"-2\"\n",
        "t,y\n\"0,5\",\"1234,5\"\n1,-2\n",
        "Bench 5\" log, run 7\n\nRate,100\n,\n T , Y \n0.5,1234.5\n\n  \n1,-2\n\n",
        "y,volts\nt,y\n0.5,1234.5\n1,-2\n",
        "note,y,id,t\n\"a;b,\nc\",1234.5,#1,0.5\nd;e,-2,,1\n",
        "t,y,note\n0.5,1234.5\n1,-2,y\n",
        "t,y,\n0.5,1234.5,\n1,-2,\n",
        "t (s),Y [m/s]\n0.5,1234.5\n1,-2\n",
        "t,y\n(s),[m]\n0.5,1234.5\n1,-2\n",
        "# t y\n  0.5   1234.5\n# paused\n  1 \t -2\n",
        "```csv\nt,y\n0.5,1234.5\n1,-2\n```\n",
        "Data:  t (s)  y\n0.5 1234.5\n1 -2\n",
        "kind,t,y\nmean,0.5,1234.5\nmean,1,-2\n",
        ",t,y\n0,0.5,1234.5\n1,1,-2\n",
        "% t y\n  5.0000000e-01   1.2345D+03\n%paused\n  1.d0  -2\n",
        "%t,y\n0.5,1234.5\n1,-2\n",
        "%\tt\ty\n0.5\t1234.5\n1\t-2\n",
        "%\tt\ty\n9\t0.5\t1234.5\n9\t1\t-2\n",
        "kind,t,y\n% on,0.5,1234.5\n% off,1,-2\n",
        "\"t\" \"y\"\n\"1\" 0.5 1234.5\n\"2\" 1 -2\n",
        "\"t\",\"y\"\n\"run a\",0.5,1234.5\n\"7\",1,-2\n",
        "\"t\"\t\"y\"\t\"note\"\n\"1\"\t0.5\t1234.5\t\"a\"\n\"2\"\t1\t-2\t\"b\"\n",
        "T,t,y\n9,0.5,1234.5\n9,1,-2\n",
    };
    for (int i = 0; i < COUNT_OF(FILES); i++)
        assert_string_equal(values_of(cx, FILES[i], "ty", F64), CLEAN);
    assert_null(cx->diagnostics);
}

static void utf16_is_converted(Context *cx) {
    Text file = {0};
    text_append(cx, &file, "\xFF\xFE", 2);
    for (const char *c = "t\ty\r\n0.5\t1234.5\r\n1\t-2\r\n"; *c; c++)
        text_append(cx, &file, (char[]){*c, 0}, 2);
    Attempt attempt = {{file.chars, file.length}, "ty", F64, NULL};
    read_table(cx, &attempt);
    assert_string_equal(attempt.values, CLEAN);
}

static void faults_are_placed(Context *cx) {
    static const Example EXAMPLES[] = {
        {"t,y\n1,2\n\n3,\n", "'log.csv', row 4, column 2 ('y'): the cell is empty"},
        {"t,y\r\n1,2\r\nn/a,4\r\n", "row 3, column 1 ('t'): 'n/a' is not a number"},
        {"t,y\n#N/A,2\n1,2\n", "row 2, column 1 ('t'): '#N/A' is not a number"},
        {"t,y\n1,12 kg\n", "'12 kg' is not a number"},
        {"t,y\n1,\x1b[2J\xc2\x9b\n", "'\\x1b[2J\\xc2\\x9b' is not a number"},
        {"t,y\n1,0x10\n", "'0x10' is not a number"},
        {"t,y\n(1),(2)\n1,2\n", "'(1)' is not a number"},
        {"t,y\n1,1e999\n", "'1e999' does not fit f64"},
        {"t,y\n1,\"1,234\"\n", "row 2, column 2 ('y'): '1,234' is ambiguous"},
        {"t;y\n1;0,5\n2;0.5\n", "row 3, column 2 ('y'): '0.5' has another decimal mark"},
        {"t,y\n0,5,2\n", "row 2, column 3: '2' lies beyond the 2 columns"},
        {"t,y,z\n1,2,3\n4,6\n", "row 3, column 3 ('z'): the cell is missing"},
        {"t,y,note\n1,2,\"a\n3,4,\"b\"\n", "row 2: a quote is not closed"},
        {"t,y,y\n1,2,3\n", "columns 2 and 3 both name 'y'"},
        {"t,y\n1,2\nt,y\n3,4\n", "row 3, column 1 ('t'): 't' is not a number"},
        {"run id t y note\n7 1 2 3\n", "row 2: there are 4 cells, but 5 headings in row 1"},
        {"day,t,y\nMon,1,2\nTue,3,4\nTotal,4,6\n", "row 4: 'Total' marks a summary"},
        {"t,y\n1,5,2\n2,5,3\n", "lies beyond the 2 columns"},
        {"t,y\n-,-\n1,2\n", "if this row gives units"},
        {"t,y\n1,3D4\n", "'3D4' is not a number"},
        {"t,y\n1,NA\n", "--missing nan"},
        {"t,y\n", "has no rows of numbers"},
        {"\n", "'log.csv' is empty"},
    };
    for (int i = 0; i < COUNT_OF(EXAMPLES); i++)
        assert_contains(refusal_of(cx, EXAMPLES[i].text, "ty", F64), EXAMPLES[i].outcome);
}

static void doubtful_readings_are_told(Context *cx) {
    assert_string_equal(values_of(cx, "t;y\n1;1,234\n", "y", F64), "{\"y\": [1.234]}");
    assert_contains(cx->last_diagnostic->message, "'1,234' is read as a fraction");
    assert_string_equal(values_of(cx, "y\n1\n\n2\n", "y", F64), "{\"y\": [1.0, 2.0]}");
    assert_contains(cx->last_diagnostic->message, "row 3, column 1: the row is blank");
    assert_string_equal(values_of(cx, "y\nNaN\n", "y", F64), "{\"y\": [\"nan\"]}");
    assert_contains(cx->last_diagnostic->message, "row 2, column 1 ('y'): 'NaN' is not a finite");
}

static void rows_that_may_be_misread_are_told(Context *cx) {
    static const Example EXAMPLES[] = {
        {"t,y\n0.5,1234.5\n,\n1,-2\n", "row 3: the row is empty, and is left out\nhelp: if"},
        {"t,y\n0.5,1234.5\n1,-2\n,\n,\n", "row 4: the row is empty, and is left out, as no"},
        {"id,t,y\na,0.5,1234.5\n# 1 pump,1,2\nb,1,-2\n", "row 3 has the cells of a row of data"},
        {"id,t,y\na,0.5,1234.5\nMax,1,-2\n", "row 3 is read as data, though 'Max' may"},
        {"id,t,y\na,0.5,1234.5\nStd. dev.,1,-2\n", "'Std. dev.' may mark a summary"},
        {"t y\n1 0.5 1234.5\n2 1 -2\n", "column 1 is taken to have none"},
        {"% t y\n9 0.5 1234.5\n8 1 -2\n", "has a heading too few"},
    };
    for (int i = 0; i < COUNT_OF(EXAMPLES); i++) {
        keep_diagnostics_to(cx, NULL);
        assert_string_equal(values_of(cx, EXAMPLES[i].text, "ty", F64), CLEAN);
        assert_non_null(cx->last_diagnostic);
        assert_contains(cx->last_diagnostic->message, EXAMPLES[i].outcome);
    }
}

static void only_columns_in_use_decide_the_decimal_mark(Context *cx) {
    assert_string_equal(values_of(cx, "t;y\n0,5;1.234\n", "ty", F64),
                        "{\"t\": [0.5], \"y\": [1234.0]}");
    assert_string_equal(values_of(cx, "tags,y\n\"1,2\",1.234\n", "y", F64), "{\"y\": [1.234]}");
    assert_string_equal(values_of(cx, "y\n1,5\n2\n", "y", F64), "{\"y\": [1.5, 2.0]}");
}

static void integers_are_exact_or_refused(Context *cx) {
    assert_string_equal(values_of(cx, "t\n9007199254740993\n12.0\n", "t", I64),
                        "{\"t\": [9007199254740993, 12]}");
    assert_string_equal(values_of(cx, "t\nTRUE\n0\n", "t", BOOL), "{\"t\": [true, false]}");
    assert_contains(refusal_of(cx, "t\n1.5\n", "t", I32), "'1.5' does not fit i32");
    assert_contains(refusal_of(cx, "t\n256\n", "t", U8), "from 0 to 255");
    assert_contains(refusal_of(cx, "t\n9223372036854775808\n", "t", I64), "does not fit i64");
    assert_contains(refusal_of(cx, "t\n1e39\n", "t", F32), "does not fit f32");
}

static void a_matrix_needs_no_header(Context *cx) {
    static const char *const FILES[] = {
        "1.5,2\n3,4\n",
        "1,5;2\n3;4\n",
        "1.5e+00 2\n3 4\n",
        "Weights\n\na,b\n1.5,2\n3,4\n",
        "a,note,b\n1.5,x,2\n3,y,4\n",
        "% on,1.5,2\n% off,3,4\n",
        "first,1.5,2\nsecond,3,4\n",
    };
    for (int i = 0; i < COUNT_OF(FILES); i++)
        assert_string_equal(values_of(cx, FILES[i], "", F64), "{\"m\": [[1.5, 2.0], [3.0, 4.0]]}");
    assert_null(cx->diagnostics);
}

static void what_a_matrix_leaves_out_is_told(Context *cx) {
    static const Example EXAMPLES[] = {
        {",a,b\n0,1.5,2\n1,3,4\n", "column 1 has no name"},
        {",0,1\n7,1.5,2\n3,3,4\n", "column 1 has no name"},
        {"Unnamed: 0,a,b\n0,1.5,2\n1,3,4\n", "column 1 has no name"},
        {"\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3,4\n", "column 1 has no name"},
        {"\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" 3 4\n", "column 1 has no name"},
        {"# 1 pump,7,7\nfan,1.5,2\nvalve,3,4\n", "row 1 has the cells of a row of data"},
        {"a,share,b\n1.5,5%,2\n3,6%,4\n", "column 2 ('share'): '5%' is not a number"},
        {"a,b,c\n1.5,2,\n3,4,\n", "column 3 ('c'): the cell is not a number"},
        {"a,b\nerr,err\n1.5,2\n3,4\n", "row 2 holds no numbers"},
    };
    for (int i = 0; i < COUNT_OF(EXAMPLES); i++) {
        cx->diagnostics = cx->last_diagnostic = NULL;
        assert_string_equal(values_of(cx, EXAMPLES[i].text, "", F64),
                            "{\"m\": [[1.5, 2.0], [3.0, 4.0]]}");
        assert_non_null(cx->last_diagnostic);
        assert_contains(cx->last_diagnostic->message, EXAMPLES[i].outcome);
    }
    assert_string_equal(values_of(cx, "0,1\n3,4\n", "", F64), "{\"m\": [[0.0, 1.0], [3.0, 4.0]]}");
    assert_contains(cx->last_diagnostic->message, "may only number the columns");
}

static void a_damaged_first_row_is_no_header(Context *cx) {
    assert_contains(refusal_of(cx, "1,abc\n3,4\n", "", F64), "row 1, column 2: 'abc'");
    assert_contains(refusal_of(cx, "abc,2\n3,4\n", "", F64), "row 1, column 1: 'abc'");
    assert_contains(refusal_of(cx, "n/a\n3\n", "", F64), "row 1, column 1: 'n/a'");
    assert_contains(refusal_of(cx, "1,abc,3\n", "", F64), "row 1, column 2: 'abc'");
    assert_contains(refusal_of(cx, "1\n3,4\n", "", F64), "row 1, column 2: the cell is missing");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_way_of_saving_gives_the_same_columns),
        TEST(utf16_is_converted),
        TEST(faults_are_placed),
        TEST(doubtful_readings_are_told),
        TEST(rows_that_may_be_misread_are_told),
        TEST(only_columns_in_use_decide_the_decimal_mark),
        TEST(integers_are_exact_or_refused),
        TEST(a_matrix_needs_no_header),
        TEST(what_a_matrix_leaves_out_is_told),
        TEST(a_damaged_first_row_is_no_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
