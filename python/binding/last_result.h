#pragma once

#include <vector>

#include "api/script_engine.h"
#include "binding/batches.h"

namespace headrace::python {

// Keeps the last result of a script's last statement.
class LastResult final : public ScriptSink {
 public:
  void StartStatement(bool /*returns_rows*/) override { batches_.clear(); }
  void Add(const BatchPtr& batch) override;
  void EndResult() override { has_ended_ = true; }

  // The rows, with one scale for each decimal. Throws kValue if no decimal holds all values of a column.
  Batches Take();

 private:
  std::vector<BatchPtr> batches_;
  bool has_ended_ = false;
};

}  // namespace headrace::python
