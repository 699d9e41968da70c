/* The buffer protocol joined the stable ABI in 3.11, in the form that it has had since 3.3. So 3.9
 * and 3.10 have all this too, though their limited API does not declare it. */
#ifndef GRADC_PYTHON_BUFFER_PROTOCOL_H
#define GRADC_PYTHON_BUFFER_PROTOCOL_H

#include "core.h"

typedef struct {
    void *buf;
    PyObject *obj;
    Py_ssize_t len, itemsize;
    int readonly, ndim;
    char *format;
    Py_ssize_t *shape, *strides, *suboffsets;
    void *internal;
} Py_buffer;

enum { PyBUF_WRITABLE = 1, PyBUF_FORMAT = 4, PyBUF_ND = 8 };

PyAPI_FUNC(int) PyObject_GetBuffer(PyObject *object, Py_buffer *view, int flags);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer *view);

#endif
