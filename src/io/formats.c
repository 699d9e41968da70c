#include "io/formats.h"

#include "base/diagnostic.h"

#include <string.h>

static const char SAVE_MATLAB[] =
    "save a variable with writematrix(x, 'x.csv'), or with numpy.save after scipy.io.loadmat";
static const char SAVE_SHEET[] = "save its sheet as CSV";
static const char SAVE_FRAME[] = "save it as CSV, as pandas does with to_csv";
static const char SAVE_ARRAYS[] = "load it in Python, and save its arrays with numpy.savez";
static const char SAVE_R[] = "save it with write.csv";

/* Either the mark or the extension tells. A format comes before the container that it uses. */
static const struct {
    const char *mark, *extension, *name, *mend;
} FORMATS[] = {
    {"MATLAB ", ".mat", "a MATLAB file", SAVE_MATLAB},
    {NULL, ".xlsx", "a workbook", SAVE_SHEET},
    {NULL, ".ods", "a workbook", SAVE_SHEET},
    {"\xD0\xCF\x11\xE0", ".xls", "a workbook", SAVE_SHEET},
    {NULL, ".rds", "an R data file", SAVE_R},
    {NULL, ".rdata", "an R data file", SAVE_R},
    {NULL, ".pt", "a PyTorch file", SAVE_ARRAYS},
    {NULL, ".pth", "a PyTorch file", SAVE_ARRAYS},
    {NULL, ".safetensors", "a safetensors file", SAVE_ARRAYS},
    {"\x89HDF", NULL, "an HDF5 file", SAVE_ARRAYS},
    {"CDF", NULL, "a NetCDF file", SAVE_ARRAYS},
    {"PAR1", NULL, "a Parquet file", SAVE_FRAME},
    {"ARROW1", NULL, "an Arrow file", SAVE_FRAME},
    {"SQLite format", NULL, "an SQLite database", "export a table with sqlite3 -csv -header"},
    {NPY_MAGIC, NULL, "a NumPy array", "end its name with .npy, and give it as NAME=FILE.npy"},
    {"\x1F\x8B", NULL, "compressed with gzip",
     "unpack it with gunzip, or pipe it: zcat FILE | gradc ... --data -"},
    {"BZh", NULL, "compressed with bzip2", "unpack it with bunzip2"},
    {"\xFD\x37zXZ", NULL, "compressed with xz", "unpack it with unxz"},
    {"\x28\xB5\x2F\xFD", NULL, "compressed with zstd", "unpack it with unzstd"},
    {ZIP_MAGIC, NULL, "a zip archive", "unpack it with unzip; give NumPy's .npz to --inputs"},
    {"\x80\x04", ".pkl", "a Python pickle", SAVE_ARRAYS},
    {"\x80\x05", ".pickle", "a Python pickle", SAVE_ARRAYS},
};

bool starts_with(Bytes bytes, const char *mark) {
    return bytes.length >= strlen(mark) && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

void refuse_binary(Context *cx, const char *path, Bytes bytes) {
    for (int i = 0; i < COUNT_OF(FORMATS); i++)
        if ((FORMATS[i].mark && starts_with(bytes, FORMATS[i].mark)) ||
            (FORMATS[i].extension && has_extension(path, FORMATS[i].extension)))
            fail_at(cx, NOWHERE, "'%s' is %s\nhelp: %s", path, FORMATS[i].name, FORMATS[i].mend);
    fail_at(cx, NOWHERE,
            "'%s' is not a text file: it holds a zero byte\n"
            "help: if it is text, save it as UTF-8; if it is numbers, as .npy or CSV",
            path);
}
