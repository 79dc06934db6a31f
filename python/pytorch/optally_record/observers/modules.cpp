// A Python extension that opens a range for each call of an nn.Module, named as trace/code_ranges.hpp says.
//
// It is not in Python because TorchDynamo would try to compile every function that is given a module. The GIL guards
// it.

#include "python_object.hpp"
// Python.h must come first.
#include <unordered_map>
#include <vector>

#include "cupti_tracer/pytorch_api.h"

namespace {

struct Module {
  /// A weak reference, whose callback forgets the module before its address can be reused.
  PythonObject watcher;
  uint64_t id = 0;
  /// The id of the outermost module that it was found in, or 0, and its path there.
  uint64_t root = 0;
  std::string path;
  /// The name of its range, by the id of the module that calls it. 0 stands for none.
  std::unordered_map<uint64_t, std::string> range_names;
};

/// Never destroyed, since Python is gone by then.
auto& modules = *new std::unordered_map<PyObject*, Module>;
uint64_t last_id = 0;

/// This thread's open calls. Each owns a reference to its module.
thread_local std::vector<PyObject*> open_calls;

/// How often the hooks have been removed, and how often this thread knows of.
uint64_t stops = 0;
thread_local uint64_t stops_seen = 0;

void leave_innermost() {
  optally_pytorch_pop(OPTALLY_PYTORCH_MODULE);
  const PythonObject ended(open_calls.back());
  open_calls.pop_back();
}

/// A call that was open when the hooks were removed is never told of its end.
void leave_calls_from_before_stop() {
  if (stops_seen == stops) return;
  stops_seen = stops;
  while (!open_calls.empty()) leave_innermost();
}

PyObject* forget(PyObject* address, PyObject*) {
  modules.erase(static_cast<PyObject*>(PyLong_AsVoidPtr(address)));
  Py_RETURN_NONE;
}

Module& module_of(PyObject* object) {
  Module& module = modules[object];
  if (module.id != 0) return module;
  module.id = ++last_id;
  static PyMethodDef definition{"forget", forget, METH_O, nullptr};
  const PythonObject address(PyLong_FromVoidPtr(object));
  const PythonObject callback(address ? PyCFunction_New(&definition, address.get()) : nullptr);
  if (callback) module.watcher.reset(PyWeakref_NewRef(object, callback.get()));
  PyErr_Clear();
  return module;
}

/// Calls `visit(path, module)` for each item of `object.named_modules()`.
template <class Visit>
void each_named_module(PyObject* object, Visit visit) {
  const PythonObject named(PyObject_CallMethod(object, "named_modules", nullptr));
  const PythonObject items(named ? PyObject_GetIter(named.get()) : nullptr);
  while (const PythonObject item{items ? PyIter_Next(items.get()) : nullptr}) {
    const char* path = nullptr;
    PyObject* inner = nullptr;
    if (PyArg_ParseTuple(item.get(), "sO", &path, &inner) == 0) break;
    visit(path, inner);
  }
  PyErr_Clear();
}

std::string class_of(PyObject* object) {
  const std::string name = Py_TYPE(object)->tp_name;
  return name.substr(name.rfind('.') + 1);
}

/// A layer keeps its path when no module calls it, as when checkpointing recomputes it in the backward pass.
std::string label_at_top(PyObject* object) {
  const Module& module = module_of(object);
  if (module.root != 0) return module.path;
  each_named_module(object, [&](const char* path, PyObject* inner) {
    Module& found = module_of(inner);
    found.root = module.id;
    found.path = path;
    found.range_names.erase(0);
  });
  return "";
}

std::string label_inside(PyObject* caller, PyObject* object) {
  const Module& outer = module_of(caller);
  const Module& module = module_of(object);
  const std::string prefix = outer.path.empty() ? "" : outer.path + '.';
  if (module.root != 0 && module.root == outer.root && module.path.size() > prefix.size() &&
      module.path.compare(0, prefix.size(), prefix) == 0) {
    return module.path.substr(prefix.size());
  }
  // It is shared with another layer or was added later. If it is no part of its caller, only its class is known.
  std::string label = class_of(object);
  each_named_module(caller, [&](const char* path, PyObject* inner) {
    if (inner == object && *path != '\0') label = path;
  });
  return label;
}

const std::string& range_name(PyObject* caller, PyObject* object) {
  auto& names = module_of(object).range_names;
  const uint64_t caller_id = caller != nullptr ? module_of(caller).id : 0;
  if (const auto known = names.find(caller_id); known != names.end()) return known->second;
  const std::string label = caller != nullptr ? label_inside(caller, object) : label_at_top(object);
  // A program can make a new caller for every call, as slicing a Sequential does.
  constexpr size_t most_callers = 1024;
  if (names.size() >= most_callers) names.clear();
  return names[caller_id] = class_of(object) + ": " + label;
}

PyObject* enter(PyObject*, PyObject* module) {
  leave_calls_from_before_stop();
  try {
    const std::string& name = range_name(open_calls.empty() ? nullptr : open_calls.back(), module);
    open_calls.push_back(module);
    Py_INCREF(module);
    optally_pytorch_push(OPTALLY_PYTORCH_MODULE, name.c_str());
  } catch (const std::bad_alloc&) {
    // The call goes without a range.
  }
  Py_RETURN_NONE;
}

/// Also ends the calls inside it that PyTorch ran no hook for, as after a KeyboardInterrupt.
PyObject* leave(PyObject*, PyObject* module) {
  leave_calls_from_before_stop();
  size_t depth = open_calls.size();
  while (depth > 0 && open_calls[depth - 1] != module) --depth;
  while (depth > 0 && open_calls.size() >= depth) leave_innermost();
  Py_RETURN_NONE;
}

/// Gives a model's layers their paths in it, even if the model itself is never called.
PyObject* name_modules(PyObject*, PyObject* model) try {
  module_of(model).root = 0;
  label_at_top(model);
  Py_RETURN_NONE;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

PyObject* stop(PyObject*, PyObject*) {
  ++stops;
  leave_calls_from_before_stop();
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {{"enter", enter, METH_O, nullptr},
                           {"leave", leave, METH_O, nullptr},
                           {"name_modules", name_modules, METH_O, nullptr},
                           {"stop", stop, METH_NOARGS, nullptr},
                           {}};
PyModuleDef extension{PyModuleDef_HEAD_INIT, "modules", nullptr, -1, functions};

}  // namespace

PyMODINIT_FUNC PyInit_modules() { return PyModule_Create(&extension); }
