#include "clients/common/python_packages.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <iterator>

#include "base/os/environment.h"
#include "base/strings.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

// Python puts the current folder on its path by itself, at times under its full name.
std::vector<fs::path> WithoutCurrentFolder(const std::vector<std::string>& entries) {
  std::vector<fs::path> folders;
  for (const fs::path folder : entries) {
    std::error_code ignored;
    if (folder.is_absolute() && !fs::equivalent(folder, ".", ignored)) folders.push_back(folder);
  }
  return folders;
}

std::vector<fs::path>& PythonPath() {
  static std::vector<fs::path> folders =
      WithoutCurrentFolder(SplitAt(EnvironmentValue("HEADRACE_PYTHON_PATH"), ':'));
  return folders;
}

std::vector<fs::path> Children(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> children(fs::directory_iterator(folder, ignored), {});
  std::ranges::sort(children);
  return children;
}

}  // namespace

std::vector<fs::path> FoldersIn(const char* variable) {
  std::vector<fs::path> folders;
  for (const std::string& entry : SplitAt(EnvironmentValue(variable), ':')) {
    if (const fs::path path(entry); path.is_absolute()) folders.push_back(path);
  }
  return folders;
}

std::vector<fs::path> ActiveEnvironments() {
  std::vector<fs::path> roots;
  for (const fs::path& folder : PythonPath()) {
    const fs::path root = folder.parent_path().parent_path().parent_path();
    std::error_code ignored;
    const bool is_environment =
        fs::exists(root / "pyvenv.cfg", ignored) || fs::exists(root / "conda-meta", ignored);
    if (folder.filename() == "site-packages" && is_environment) roots.push_back(root);
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    std::ranges::copy(FoldersIn(variable), std::back_inserter(roots));
  }
  return roots;
}

std::vector<fs::path> EnvironmentRoots() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel hands it over.
  const fs::path program(reinterpret_cast<const char*>(::getauxval(AT_EXECFN)));
  std::vector<fs::path> roots;
  std::error_code ignored;
  if (program.parent_path().filename() == "bin")
    roots.push_back(fs::absolute(program, ignored).parent_path().parent_path());
  std::ranges::copy(ActiveEnvironments(), std::back_inserter(roots));
  for (const fs::path& folder : FoldersIn("PATH")) {
    roots.push_back(folder / "..");
    // pyenv's programs only stand for those of its Pythons.
    if (folder.filename() == "shims")
      std::ranges::copy(Children(folder.parent_path() / "versions"), std::back_inserter(roots));
  }
  for (const fs::path& home : FoldersIn("HOME")) roots.push_back(home / ".local");
  return roots;
}

std::vector<fs::path> PackageFolders() {
  std::vector<fs::path> folders = PythonPath();
  if (Dl_info self{}; ::dladdr(reinterpret_cast<void*>(&PackageFolders), &self) != 0) {
    for (fs::path above = self.dli_fname; above.has_relative_path(); above = above.parent_path()) {
      if (above.is_absolute() && above.filename() == "headrace") folders.push_back(above.parent_path());
    }
  }
  std::ranges::copy(FoldersIn("PYTHONPATH"), std::back_inserter(folders));
  for (const fs::path& root : EnvironmentRoots()) {
    for (const fs::path& python : Children(root / "lib")) {
      if (!python.filename().string().starts_with("python3")) continue;
      for (const char* name : {"site-packages", "dist-packages"}) folders.push_back(python / name);
    }
  }
  return folders;
}

void SetPythonPath(const std::vector<std::string>& entries) { PythonPath() = WithoutCurrentFolder(entries); }

}  // namespace headrace
