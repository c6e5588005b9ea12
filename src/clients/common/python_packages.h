#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Where users install the native libraries that Headrace loads at run time. No folder here depends on the
// current one, so that no code is ever taken from there.
namespace headrace {

// The absolute entries of a variable such as PATH.
std::vector<std::filesystem::path> FoldersIn(const char* variable);

// The virtual and conda environments that the user works in: that of the Python which runs Headrace, and the
// activated ones.
std::vector<std::filesystem::path> ActiveEnvironments();

// The folders that have a bin/ and a lib/: the program's own, the active environments, those
// on PATH, and the user's.
std::vector<std::filesystem::path> EnvironmentRoots();

// The folders that may hold Python packages, nearest first: those of the Python that runs Headrace, the one
// that holds Headrace itself, PYTHONPATH, and those of `EnvironmentRoots`.
std::vector<std::filesystem::path> PackageFolders();

// Gives the `sys.path` of the Python in this process, before anything is loaded. The wheel's command passes
// its own in HEADRACE_PYTHON_PATH.
void SetPythonPath(const std::vector<std::string>& entries);

}  // namespace headrace
