/* gradc._core: libgradc for Python, on the stable ABI of CPython 3.9. */
#ifndef GRADC_PYTHON_CORE_H
#define GRADC_PYTHON_CORE_H

#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include "api/gradc.h"

/* Py_RETURN_NONE in later headers leaves out the count that 3.9 needs. */
static inline PyObject *new_reference(PyObject *object) {
    Py_IncRef(object);
    return object;
}

/* A tuple of the diagnostic's fields. */
PyObject *diagnostic_fields(const gradc_diagnostic *diagnostic);

/* Takes what it needs of NumPy. Returns -1 with an exception set. */
int import_numpy(void);

/* Takes over `code`, which is of `export` and differentiates by the `wanted` arguments. */
PyObject *new_code(gradc_code *code, const gradc_export *export, const uint8_t *wanted);

PyObject *core_run(PyObject *module, PyObject *args);
PyObject *core_leaves(PyObject *module, PyObject *args);
PyObject *core_tape_bytes(PyObject *module, PyObject *capsule);

#endif
