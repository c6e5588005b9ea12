#pragma once

#include <string>
#include <vector>

#include "api/sql_text.h"

namespace headrace::python {

// A session's temporary views in an operational database. They are written into each statement that names
// one, as a WITH clause: MySQL has no temporary views, and one of PostgreSQL's would keep others from
// altering its tables.
class InlineViews {
 public:
  // Makes or replaces a view. The views that `query` names stay in it as they are now.
  void Define(const std::string& name, const std::string& query, const SqlText& dialect);
  // The statement, with the definitions of the views that it reads.
  std::string Expand(const std::string& statement, const SqlText& dialect) const;

 private:
  struct View {
    std::string name;
    std::string query;
  };

  std::vector<View> views_;
};

}  // namespace headrace::python
