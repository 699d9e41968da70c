/* The module, and the calls on a model. Each gives a value and a list of diagnostics, and its
 * caller keeps a model to one thread at a time. */
#include "core.h"

#include <string.h>

static const char model_capsule[] = "gradc.model";

static PyObject *decoded(const char *text) {
    if (!text) return new_reference(Py_None);
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

/* Takes over `item`, and on a failure clears `*list`. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *diagnostic_fields(const gradc_diagnostic *diagnostic) {
    return Py_BuildValue("(iNiiNN)", diagnostic->is_error, decoded(diagnostic->file),
                         diagnostic->line, diagnostic->column, decoded(diagnostic->message),
                         decoded(diagnostic->text));
}

/* Takes over `value`. */
static PyObject *with_diagnostics(const gradc_model *model, PyObject *value) {
    if (!value) return NULL;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && gradc_get_diagnostic(model, i); i++)
        append(&list, diagnostic_fields(gradc_get_diagnostic(model, i)));
    return Py_BuildValue("(NN)", value, list);
}

static PyObject *only_diagnostics(const gradc_model *model) {
    return with_diagnostics(model, new_reference(Py_None));
}

static int as_model(PyObject *capsule, void *model) {
    *(gradc_model **)model = PyCapsule_GetPointer(capsule, model_capsule);
    return *(gradc_model **)model != NULL;
}

static void free_model(PyObject *capsule) {
    gradc_model_free(PyCapsule_GetPointer(capsule, model_capsule));
}

static PyObject *new_model(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    gradc_model *model = gradc_model_new();
    if (!model) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(model, model_capsule, free_model);
    if (!capsule) gradc_model_free(model);
    return capsule;
}

static PyObject *set_option(PyObject *Py_UNUSED(module), PyObject *args) {
    gradc_model *model;
    int option;
    const char *value;
    if (!PyArg_ParseTuple(args, "O&iy", as_model, &model, &option, &value)) return NULL;
    gradc_set_option(model, (gradc_option)option, value);
    return only_diagnostics(model);
}

static PyObject *define_extern(PyObject *Py_UNUSED(module), PyObject *args) {
    gradc_model *model;
    const char *name;
    PyObject *number;
    if (!PyArg_ParseTuple(args, "O&sO", as_model, &model, &name, &number)) return NULL;
    void *address = PyLong_AsVoidPtr(number);
    if (PyErr_Occurred()) return NULL;
    gradc_define_extern(model, name, (gradc_c_function)address);
    return only_diagnostics(model);
}

static PyObject *give_shape(PyObject *Py_UNUSED(module), PyObject *args) {
    gradc_model *model;
    const char *name;
    PyObject *sizes;
    if (!PyArg_ParseTuple(args, "O&sO!", as_model, &model, &name, &PyTuple_Type, &sizes))
        return NULL;
    int rank = (int)PyTuple_Size(sizes);
    int64_t shape[rank + 1];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(sizes, axis));
    if (PyErr_Occurred()) return NULL;
    gradc_give_shape(model, name, rank, shape);
    return only_diagnostics(model);
}

static PyObject *int32_bytes(const int32_t *numbers, int64_t count) {
    return PyBytes_FromStringAndSize((const char *)numbers, count * (Py_ssize_t)sizeof *numbers);
}

static PyObject *pattern_fields(const gradc_pattern *pattern) {
    if (!pattern) return new_reference(Py_None);
    int64_t columns = pattern->column_count;
    return Py_BuildValue("((LL)NN)", (long long)pattern->row_count, (long long)columns,
                         int32_bytes(pattern->rows, pattern->column_starts[columns]),
                         int32_bytes(pattern->column_starts, columns + 1));
}

static PyObject *tensor_fields(const gradc_tensor *tensor) {
    PyObject *shape = PyList_New(0);
    for (int axis = 0; shape && axis < tensor->rank; axis++)
        append(&shape, PyLong_FromLongLong(tensor->shape[axis]));
    return Py_BuildValue("(siiNzN)", tensor->name, tensor->role, tensor->type, shape,
                         tensor->length, pattern_fields(tensor->pattern));
}

static PyObject *export_fields(const gradc_export *export) {
    PyObject *tensors = PyList_New(0);
    for (size_t i = 0; tensors && gradc_get_tensor(export, i); i++)
        append(&tensors, tensor_fields(gradc_get_tensor(export, i)));
    return Py_BuildValue("(sNNN)", export->name, decoded(export->comment),
                         decoded(export->declaration), tensors);
}

static PyObject *read_outline(PyObject *Py_UNUSED(module), PyObject *args) {
    gradc_model *model;
    const char *name, *text = NULL;
    const gradc_outline *outline;
    if (!PyArg_ParseTuple(args, "O&y|y", as_model, &model, &name, &text)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gradc_read_outline(model, name, text, &outline);
    PyEval_RestoreThread(thread);
    if (!outline) return only_diagnostics(model);
    PyObject *exports = PyList_New(0);
    for (size_t i = 0; exports && i < outline->export_count; i++)
        append(&exports, export_fields(outline->exports[i]));
    return with_diagnostics(
        model, Py_BuildValue("(yNN)", outline->text, decoded(outline->comment), exports));
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *args) {
    gradc_model *model;
    const char *name, *text;
    if (!PyArg_ParseTuple(args, "O&yy", as_model, &model, &name, &text)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gradc_compile_string(model, name, text);
    PyEval_RestoreThread(thread);
    PyObject *exports = PyList_New(0);
    for (size_t i = 0; exports && gradc_get_export(model, i); i++)
        append(&exports, export_fields(gradc_get_export(model, i)));
    return with_diagnostics(model, exports);
}

static PyObject *generate(PyObject *Py_UNUSED(module), PyObject *args) {
    gradc_model *model;
    const char *source, *header;
    if (!PyArg_ParseTuple(args, "O&", as_model, &model)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gradc_generate(model, &source, &header);
    PyEval_RestoreThread(thread);
    return with_diagnostics(model, Py_BuildValue("(yy)", source, header));
}

static PyObject *jit(PyObject *Py_UNUSED(module), PyObject *args) {
    gradc_model *model;
    int position;
    PyObject *flags;
    if (!PyArg_ParseTuple(args, "O&iS", as_model, &model, &position, &flags)) return NULL;
    const gradc_export *export = gradc_get_export(model, (size_t)position);
    const uint8_t *wanted = (const uint8_t *)PyBytes_AsString(flags);
    gradc_code *code;
    PyThreadState *thread = PyEval_SaveThread();
    gradc_jit_code(model, export->name, wanted, &code);
    PyEval_RestoreThread(thread);
    return code ? with_diagnostics(model, new_code(code, export, wanted)) : only_diagnostics(model);
}

static PyMethodDef functions[] = {
    {"new_model", new_model, METH_NOARGS, NULL},
    {"set_option", set_option, METH_VARARGS, NULL},
    {"define_extern", define_extern, METH_VARARGS, NULL},
    {"give_shape", give_shape, METH_VARARGS, NULL},
    {"read_outline", read_outline, METH_VARARGS, NULL},
    {"compile", compile, METH_VARARGS, NULL},
    {"generate", generate, METH_VARARGS, NULL},
    {"jit", jit, METH_VARARGS, NULL},
    {"run", core_run, METH_VARARGS, NULL},
    {"leaves", core_leaves, METH_VARARGS, NULL},
    {"tape_bytes", core_tape_bytes, METH_O, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gradc._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = import_numpy() < 0 ? NULL : PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "version", gradc_version()) < 0)
        Py_CLEAR(module);
    return module;
}
