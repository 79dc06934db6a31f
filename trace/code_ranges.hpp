// Ranges in the first two of these domains say where in the user's code a thread is. Reports keep them apart from the
// other ranges: they fill the tables of modules and lines, and get no self time.
#pragma once

#include <string_view>

namespace optally::trace {

/// One call of a module, such as PyTorch's `nn.Module`. Its name is `CLASS: LABEL`, and its path is the labels of the
/// modules that are open around it and its own, joined by dots. A label may have dots itself, as `layers.3` does. An
/// empty label, as in `ResNet: `, is the root of a model: it shows as its class, and adds nothing to the paths inside
/// it.
inline constexpr std::string_view module_domain = "optally.module";

/// One call of a function of the user's own. Its name is `FILE(LINE): FUNCTION`.
inline constexpr std::string_view line_domain = "optally.line";

/// Ordinary ranges, for a profiler that tells a gradient or an update only by its name. The modules and the line inside
/// one are those of the forward operator.
inline constexpr std::string_view pass_domain = "optally.pass";
inline constexpr std::string_view backward_range = "backward";
inline constexpr std::string_view update_range = "update";

}  // namespace optally::trace
