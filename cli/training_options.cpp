#include "cli/training_options.hpp"

#include <fmt/format.h>

#include <cmath>

#include "runtime/load/parse_number.hpp"

namespace optally::cli {

std::shared_ptr<const std::optional<runtime::TrainingOptions>> add_training_options(CLI::App& app) {
  using runtime::TrainingOptions;
  const auto options = std::make_shared<std::optional<TrainingOptions>>();
  const auto training = [options]() -> TrainingOptions& { return *options ? **options : options->emplace(); };
  const std::string group = "Training";
  CLI::Option* const train =
      app.add_flag_callback("--train", training, "Profile training steps: forward, backward and update")->group(group);
  const auto add = [&](const char* name, const char* help, const std::function<void(const std::string&)>& take) {
    return app.add_option_function<std::string>(name, take, help)->needs(train)->group(group);
  };
  const auto add_number = [&](const char* name, std::optional<float> TrainingOptions::* member, const char* range,
                              bool (*allowed)(float), const char* help) {
    add(name, help, [=](const std::string& text) {
      const auto number = runtime::parse_number<float>(text);
      if (!number || !std::isfinite(*number) || !allowed(*number)) {
        throw CLI::ValidationError(name, fmt::format("'{}' is not a number {}", text, range));
      }
      training().*member = number;
    })->type_name("NUMBER");
  };

  add("--loss", "On the first output; mse if the target is like it, else cross-entropy",
      [=](const std::string& name) {
        training().loss = name == "mse" ? runtime::Loss::mean_squared_error : runtime::Loss::cross_entropy;
      })
      ->transform(CLI::IsMember({"cross-entropy", "mse"}, CLI::ignore_case).description(""))
      ->type_name("cross-entropy|mse");
  add("--optimizer", "sgd by default",
      [=](const std::string& name) {
        training().optimizer = name == "sgd" ? runtime::Optimizer::sgd : runtime::Optimizer::adamw;
      })
      ->transform(CLI::IsMember({"sgd", "adamw"}, CLI::ignore_case).description(""))
      ->type_name("sgd|adamw");
  const auto not_negative = [](float value) { return value >= 0; };
  add_number("--learning-rate,--lr", &TrainingOptions::learning_rate, "of 0 or more", not_negative,
             "By default 0.01 for SGD and 0.001 for AdamW");
  add_number(
      "--momentum", &TrainingOptions::momentum, "from 0 to below 1",
      [](float value) { return value >= 0 && value < 1; }, "SGD's, or AdamW's first beta; 0.9 by default");
  add_number("--weight-decay", &TrainingOptions::weight_decay, "of 0 or more", not_negative,
             "By default 0 for SGD and 0.01 for AdamW");
  add_number(
      "--loss-scale", &TrainingOptions::loss_scale, "above 0",
      [](float value) { return std::isnormal(value) && value > 0; },
      "Multiplies gradients until the update; by default found by trial in fp16, else 1");
  app.add_option_function<std::vector<std::string>>(
         "--freeze", [=](const std::vector<std::string>& patterns) { training().frozen = patterns; },
         "Do not train the weights whose names match, as in 'conv1.*'")
      ->allow_extra_args(false)
      ->needs(train)
      ->group(group)
      ->type_name("PATTERN");
  return options;
}

}  // namespace optally::cli
