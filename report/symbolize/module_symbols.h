// Names the addresses of one module from its file and its separate debug file.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/model/profile.h"
#include "report/model/range_index.h"
#include "report/symbolize/debug_files.h"
#include "report/symbolize/debug_info.h"
#include "report/symbolize/function_starts.h"
#include "report/symbolize/symbolizer.h"

namespace seep {

class ModuleSymbols {
 public:
  enum class Status { kFound, kChanged, kMissing };  // best first
  enum class Lines { kWith, kWithout };

  // Debug files are sought by build id and by debuglink: beside the module, in the debug folders,
  // in /usr/lib/debug, and by debuginfod if DEBUGINFOD_URLS is set. A file that is not the recorded
  // one is never used. For a dump's module, which has no build id, the `addresses` tell that.
  ModuleSymbols(ModuleFile module, std::span<const uint64_t> addresses, const SearchPaths& paths,
                Lines lines = Lines::kWith);
  ModuleSymbols(const ModuleSymbols&) = delete;
  ModuleSymbols& operator=(const ModuleSymbols&) = delete;

  // Returns whether the file is newer than the dump that it was found for. A dump has no build id
  // to prove the match.
  bool is_newer() const { return is_newer_ && status_ == Status::kFound; }
  Status status() const { return status_; }

  // Returns why some of its debug information cannot be read, or an empty string.
  const std::string& unread() const { return unread_; }

  // Runs work that calls Resolve(), with the rights of the process that the module is from.
  void Reading(const std::function<void()>& work) const;

  // Returns the positions of the address, with the innermost inlined function first, or none if it
  // lies outside every symbol.
  std::vector<SourcePosition> Resolve(uint64_t address, bool is_call = true);

  // Returns how far into its function the address is, whether the function has a name or not, or 0
  // if that is unknown.
  uint64_t OffsetInFunction(uint64_t address);

  // Returns the global variable that holds the address, as a position without a file, or none.
  std::vector<SourcePosition> ResolveVariable(uint64_t address) const;

  // Returns the address of the variable that has this name in the symbol table.
  std::optional<uint64_t> FindVariable(std::string_view name) const;

 private:
  Status Open(const std::string& path, std::span<const uint64_t> addresses);
  static int FindDebugFile(Dwfl_Module* module, void** self, const char* name, Dwarf_Addr base,
                           const char* file_name, const char* link, GElf_Word checksum,
                           char** found);
  Descriptor FindDebugFileOfProcess(const char* link, GElf_Word checksum) const;
  int Download();
  std::optional<uint64_t> AddressOf(uint64_t file_offset, bool is_call) const;
  void IndexSymbols();

  ModuleFile expected_;
  std::shared_ptr<const ProcessFiles> process_;
  bool has_sought_debug_file_ = false;
  bool is_newer_ = false;
  std::string search_path_;
  char* search_path_pointer_ = nullptr;
  Dwfl_Callbacks callbacks_{};
  std::string unread_;
  SharedDebugFile shared_debug_file_;  // it outlasts the session
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  Status status_ = Status::kMissing;
  RangeIndex<const char*> symbols_;
  RangeIndex<const char*> variables_;
  std::optional<DebugInfo> debug_info_;
  std::optional<FunctionStarts> function_starts_;
  Dwarf_Addr debug_bias_ = 0;
};

}  // namespace seep
