// A Python extension that opens a range for each call of the user's own functions, named as trace/code_ranges.hpp says.
//
// It is a profile function, so it sees every call. The GIL guards it.

#include "python_object.hpp"
// Python.h must come first.
#include <frameobject.h>

#include <unordered_map>
#include <vector>

#include "cupti_tracer/pytorch_api.h"

namespace {

struct Function {
  /// Keeps the address from being reused.
  PythonObject code;
  /// Empty for a library's function.
  std::string range_name;
};

/// Never destroyed, since Python is gone by then.
auto& functions = *new std::unordered_map<PyObject*, Function>;
/// Takes a file's path, and gives its name in reports, or an empty one for a library's file. Null once
/// all threads have been stopped.
PyObject* name_of_file = nullptr;

/// The frames of this thread that have a range. They are only compared.
thread_local std::vector<PyFrameObject*> open_frames;

std::string range_name_of(const PyCodeObject& code) {
  // Another thread may stop us while this call has let go of the GIL.
  Py_INCREF(name_of_file);
  const PythonObject namer(name_of_file);
  const PythonObject file(PyObject_CallOneArg(namer.get(), code.co_filename));
  if (!file) PyErr_Clear();
  const std::string name = file ? text_of(file.get()) : "";
  if (name.empty()) return "";
  return name + '(' + std::to_string(code.co_firstlineno) + "): " + text_of(code.co_name);
}

void enter(PyFrameObject* frame) try {
  PyCodeObject* const code = PyFrame_GetCode(frame);
  PythonObject owned(reinterpret_cast<PyObject*>(code));
  PyObject* const key = owned.get();
  auto known = functions.find(key);
  if (known == functions.end()) {
    Function function{std::move(owned), range_name_of(*code)};
    // A program can make new code for ever, as `eval` in a loop does.
    constexpr size_t most_functions = 100'000;
    if (functions.size() >= most_functions) functions.clear();
    known = functions.emplace(key, std::move(function)).first;
  }
  if (known->second.range_name.empty()) return;
  open_frames.push_back(frame);
  optally_pytorch_push(OPTALLY_PYTORCH_LINE, known->second.range_name.c_str());
} catch (const std::bad_alloc&) {
  // The call goes without a range.
}

void leave_innermost() {
  optally_pytorch_pop(OPTALLY_PYTORCH_LINE);
  open_frames.pop_back();
}

void stop_this_thread() {
  PyEval_SetProfile(nullptr, nullptr);
  while (!open_frames.empty()) leave_innermost();
}

int on_event(PyObject*, PyFrameObject* frame, int event, PyObject*) {
  if (name_of_file == nullptr) {
    stop_this_thread();
    return 0;
  }
  if (event == PyTrace_CALL) enter(frame);
  if (event == PyTrace_RETURN && !open_frames.empty() && open_frames.back() == frame) leave_innermost();
  return 0;
}

PyObject* stop(PyObject*, PyObject*) {
  stop_this_thread();
  Py_RETURN_NONE;
}

/// Each of the others stops at its next event.
PyObject* stop_all_threads(PyObject*, PyObject*) {
  stop_this_thread();
  Py_CLEAR(name_of_file);
  Py_RETURN_NONE;
}

/// Takes name_of_file and a list of the frames that are already running, outermost first.
PyObject* start(PyObject*, PyObject* arguments) {
  PyObject* namer = nullptr;
  PyObject* frames = nullptr;
  if (PyArg_ParseTuple(arguments, "OO!", &namer, &PyList_Type, &frames) == 0) return nullptr;
  Py_INCREF(namer);
  Py_XSETREF(name_of_file, namer);
  for (Py_ssize_t index = 0; index < PyList_GET_SIZE(frames) && name_of_file != nullptr; ++index) {
    enter(reinterpret_cast<PyFrameObject*>(PyList_GET_ITEM(frames, index)));
  }
  PyEval_SetProfile(on_event, nullptr);
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {{"start", start, METH_VARARGS, nullptr},
                         {"stop", stop, METH_NOARGS, nullptr},
                         {"stop_all_threads", stop_all_threads, METH_NOARGS, nullptr},
                         {}};
PyModuleDef extension{PyModuleDef_HEAD_INIT, "lines", nullptr, -1, methods};

}  // namespace

PyMODINIT_FUNC PyInit_lines() { return PyModule_Create(&extension); }
