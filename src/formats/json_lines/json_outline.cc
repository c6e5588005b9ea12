#include "formats/json_lines/json_outline.h"

#include <utility>

#include "base/strings.h"

namespace headrace::files {
namespace {

constexpr size_t kDeepestPath = 8;
constexpr size_t kMostMembers = 1000;

class Outliner {
 public:
  Outliner(JsonInput& input, const std::optional<std::string>& wanted) : input_(input), wanted_(wanted) {}

  std::vector<OutlineMember> Run() && {
    Object();
    return std::move(members_);
  }

 private:
  int64_t Object() {
    input_.Expect('{');
    if (input_.Accept('}')) return 0;
    int64_t count = 0;
    do {
      path_.push_back(input_.TakeKey());
      Member();
      if (found_) return 0;
      path_.pop_back();
      ++count;
    } while (input_.Accept(','));
    input_.Expect('}');
    return count;
  }

  void Member() {
    const int opening = input_.Peek();
    const std::string name = wanted_ ? Join(path_, ".") : "";
    found_ = opening == '[' && name == wanted_;
    const bool leads_there = wanted_ && wanted_->starts_with(name + '.');
    // The members of the top have room of their own, however many those below have.
    size_t& listed = path_.size() == 1 ? listed_at_top_ : listed_below_;
    if (!found_ && !leads_there && listed++ >= kMostMembers) return input_.SkipValue();
    const size_t index = members_.size();
    members_.push_back({path_, opening});
    if (found_) return;
    if (opening == '[') {
      Array(members_[index]);
    } else if (opening == '{' && path_.size() < kDeepestPath) {
      const int64_t parts = Object();
      members_[index].parts = parts;
    } else {
      input_.SkipValue();
    }
  }

  void Array(OutlineMember& member) {
    input_.Expect('[');
    if (input_.Accept(']')) return;
    do {
      if (member.first_element == 0 && input_.Peek() != 'n') member.first_element = input_.Peek();
      input_.SkipValue();
      ++member.parts;
    } while (input_.Accept(','));
    input_.Expect(']');
  }

  JsonInput& input_;
  const std::optional<std::string>& wanted_;
  std::vector<std::string> path_;
  std::vector<OutlineMember> members_;
  size_t listed_at_top_ = 0;
  size_t listed_below_ = 0;
  bool found_ = false;
};

}  // namespace

std::vector<OutlineMember> OutlineObject(JsonInput& input, const std::optional<std::string>& wanted) {
  return Outliner(input, wanted).Run();
}

}  // namespace headrace::files
