#pragma once

#include <Python.h>

#include <memory>
#include <string>

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};

/// Owns a reference. It must be destroyed with the GIL held.
using PythonObject = std::unique_ptr<PyObject, Release>;

/// A `str` as UTF-8, or nothing if it has no such spelling.
inline std::string text_of(PyObject* text) {
  const char* const utf8 = PyUnicode_AsUTF8(text);
  if (utf8 == nullptr) PyErr_Clear();
  return utf8 != nullptr ? utf8 : "";
}
