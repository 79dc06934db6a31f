#pragma once

#include "cli/file_roles.hpp"
#include "cli/report_options.hpp"
#include "runtime/session.hpp"

namespace optally::cli {

/// The checked options of `optally run`, for either engine.
struct RunRequest {
  runtime::SessionOptions session;
  int64_t warmup = 0;
  int64_t iterations = 0;
  std::string outputs_folder;
  std::string capture;
  std::string label;
  bool force = false;
};

void run_on_optally(const RunRequest& request, FileRoles& roles, ReportPrinter& printer);
void run_on_onnxruntime(const RunRequest& request, FileRoles& roles, ReportPrinter& printer);

}  // namespace optally::cli
