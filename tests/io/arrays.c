#include "base/text.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/npz.h"
#include "support/test.h"

#include <string.h>
#include <zip.h>

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})

static Bytes npy_file(Context *cx, int version, const char *descr, const char *order,
                      const char *shape, Bytes data) {
    const char *header =
        format(cx, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, order, shape);
    char numbers[] = {(char)version, 0, (char)strlen(header), 0, 0, 0};
    Text file = {0};
    text_printf(cx, &file, "\x93NUMPY");
    text_append(cx, &file, numbers, version == 1 ? 4 : 6);
    text_printf(cx, &file, "%s", header);
    text_append(cx, &file, data.data, data.length);
    return (Bytes){file.chars, file.length};
}

static const char *array_text(Context *cx, Array array) {
    NamedArray named = {"x", array};
    return format(cx, "%s %s", dtypes[array.type.dtype].name,
                  encode_json(cx, (NamedArrays){&named, 1, 1}));
}

static const char *npy_text(Context *cx, Bytes file) {
    return array_text(cx, parse_npy(cx, NOWHERE, "x.npy", file));
}

static void try_npy(Context *cx, void *file) {
    parse_npy(cx, NOWHERE, "x.npy", *(Bytes *)file);
}

static void try_npz(Context *cx, void *file) {
    select_npz(cx, "x.npz", *(Bytes *)file, &(EntryFilter){0});
}

static void try_json(Context *cx, void *text) {
    select_json(cx, "x.json", (Bytes){text, strlen(text)}, &(EntryFilter){0});
}

static void npy_of_any_number_type_and_order(Context *cx) {
    const struct {
        const char *descr, *order, *shape;
        Bytes data;
        const char *want;
    } EXAMPLES[] = {
        {"|u1", "True", "2, 3", BYTES("\1\4\2\5\3\6"), "u8 {\"x\": [[1, 2, 3], [4, 5, 6]]}"},
        {"|i1", "True", "2, 1, 2", BYTES("\1\3\2\xFC"), "i8 {\"x\": [[[1, 2]], [[3, -4]]]}"},
        {">i2", "False", "2,", BYTES("\1\0\xFF\xFE"), "i16 {\"x\": [256, -2]}"},
        {"<u2", "False", "", BYTES("\xFF\xFF"), "i32 {\"x\": 65535}"},
        {"<u4", "False", "1L,", BYTES("\xFF\xFF\xFF\xFF"), "i64 {\"x\": [4294967295]}"},
        {">f4", "False", "", BYTES("\x3F\xC0\0\0"), "f32 {\"x\": 1.5}"},
        {">f8", "False", "", BYTES("\xC0\x04\0\0\0\0\0\0"), "f64 {\"x\": -2.5}"},
        {"<f2", "False", "4,", BYTES("\0\xBE\1\0\0\x7C\0\x7E"),
         "f32 {\"x\": [-1.5, 5.9604645e-08, \"inf\", \"nan\"]}"},
        {"|b1", "False", "2,", BYTES("\0\2"), "bool {\"x\": [false, true]}"},
        {"<f8", "True", "2, 0", BYTES(""), "f64 {\"x\": [[], []]}"},
    };
    for (int version = 1; version <= 3; version++)
        for (int i = 0; i < COUNT_OF(EXAMPLES); i++)
            assert_string_equal(
                npy_text(cx, npy_file(cx, version, EXAMPLES[i].descr, EXAMPLES[i].order,
                                      EXAMPLES[i].shape, EXAMPLES[i].data)),
                EXAMPLES[i].want);
}

static void npy_round_trips(Context *cx) {
    for (DType dtype = BOOL; dtype < DTYPE_COUNT; dtype++) {
        Array array = new_array(cx, tensor_type(cx, dtype, 2, (int64_t[]){3, 2}));
        write_element(array.data, dtype, 4, convert_scalar((Scalar){.real = -7.25}, F64, dtype));
        Bytes file = encode_npy(cx, array);
        assert_int_equal((file.length - array_bytes(array.type)) % 64, 0);
        assert_string_equal(npy_text(cx, file), array_text(cx, array));
    }
}

static void bad_npy_is_refused(Context *cx) {
    const char *const EXAMPLES[][3] = {
        {"<c8", "", "complex numbers"},
        {"|O", "", "Python objects"},
        {"<u8", "", "too large for i64"},
        {"<f8", "2,", "is cut short"},
        {"<f4", "1,", "goes on after"},
        {"<f8", "-1,", "damaged"},
        {"<f8", "1,1,1,1,1,1,1,1,1", "limit of 8"},
        {"<f8", "2000000000, 2000000000, 2000000000", "cut short"},
    };
    for (int i = 0; i < COUNT_OF(EXAMPLES); i++) {
        Bytes file =
            npy_file(cx, 1, EXAMPLES[i][0], "False", EXAMPLES[i][1], BYTES("\0\0\0\0\0\0\0\x80"));
        assert_contains(error_of(cx, try_npy, &file), EXAMPLES[i][2]);
    }
    Bytes file = npy_file(cx, 2, "<i2", "False", "", BYTES("\0\0"));
    while (file.length-- > 0) assert_contains(error_of(cx, try_npy, &file), "'x.npy' ");
}

static void npz_is_unpacked_and_verified(Context *cx) {
    const char *path = format(cx, "%s/x.npz", scratch_folder(cx));
    Bytes npy = npy_file(cx, 1, "|u1", "False", "3,", BYTES("ABC"));
    zip_t *archive = zip_open(path, ZIP_CREATE, NULL);
    zip_file_add(archive, "net.w.npy", zip_source_buffer(archive, npy.data, npy.length, 0), 0);
    zip_file_add(archive, "b.npy", zip_source_buffer(archive, npy.data, npy.length, 0), 0);
    zip_set_file_compression(archive, 0, ZIP_CM_STORE, 0);
    zip_set_file_compression(archive, 1, ZIP_CM_DEFLATE, 0);
    assert_int_equal(zip_close(archive), 0);

    Bytes file = read_file(cx, NOWHERE, path, 1 << 20);
    assert_string_equal(encode_json(cx, select_npz(cx, path, file, &(EntryFilter){0})),
                        "{\"net\": {\"w\": [65, 66, 67]}, \"b\": [65, 66, 67]}");
    *(char *)memmem(file.data, file.length, "ABC", 3) = 'X';
    assert_contains(error_of(cx, try_npz, &file), "'x.npz/net.w.npy' is damaged");
    file.length /= 2;
    assert_contains(error_of(cx, try_npz, &file), "is cut short");
}

static void json_round_trips(Context *cx) {
    const char *text = "{\"a\": {\"b\": {\"c\": 9007199254740993}, \"d\": [true]}, \"ab\": [], "
                       "\"x\": [[0.1, \"-inf\"], [\"nan\", 1e+300]]}";
    NamedArrays arrays = select_json(cx, "x.json", (Bytes){text, strlen(text)}, &(EntryFilter){0});
    assert_string_equal(arrays.items[0].name, "a.b.c");
    assert_string_equal(encode_json(cx, arrays), text);
    arrays = select_json(cx, "x.json", BYTES("\uFEFF{\"x\": [1, 2.5]}"), &(EntryFilter){0});
    assert_string_equal(array_text(cx, arrays.items[0].array), "f64 {\"x\": [1.0, 2.5]}");
}

static void bad_json_is_placed(Context *cx) {
    char *const EXAMPLES[][2] = {
        {"{\"x\": [[1, 2], [3]]}", "x[1] is not a list of 2"},
        {"{\"x\": [1, [2]]}", "x[1] is a list"},
        {"{\"n\": {\"w\": [1, null]}}", "n.w[1] is null"},
        {"{\"x\": \"1.5\"}", "x is the text '1.5'"},
        {"{\"x\": 1,\n \"x\": 2}", "x.json:2:4: error: not valid JSON: duplicate"},
        {"{\"x\": nan}", "write NaN"},
        {"[NaN, 99999999999999999999, -Infinity ?]", "x.json:1:39: error"},
        {"[{\"t\": 1}, {\"y\": 2}]", "t[1] is null or left out"},
    };
    for (int i = 0; i < COUNT_OF(EXAMPLES); i++)
        assert_contains(error_of(cx, try_json, EXAMPLES[i][0]), EXAMPLES[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(npy_of_any_number_type_and_order), TEST(npy_round_trips),  TEST(bad_npy_is_refused),
        TEST(npz_is_unpacked_and_verified),     TEST(json_round_trips), TEST(bad_json_is_placed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
