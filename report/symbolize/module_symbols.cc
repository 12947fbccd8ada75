#include "report/symbolize/module_symbols.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <span>
#include <tuple>
#include <utility>

#include "interpose/format/frame.h"
#include "report/model/demangle.h"
#include "report/symbolize/platform/call_site.h"

namespace seep {
namespace {

constexpr const char* kDebugFolder = "/usr/lib/debug";

std::string DebugFileFor(const std::string& folder, const std::string& build_id) {
  const std::span bytes(reinterpret_cast<const unsigned char*>(build_id.data()), build_id.size());
  return fmt::format("{}/.build-id/{:02x}/{:02x}.debug", folder, bytes[0],
                     fmt::join(bytes.subspan(1), ""));
}

// A debug file is known by the module's build id, or else by the checksum in its link.
bool IsDebugFile(const Descriptor& file, std::string_view build_id, GElf_Word checksum) {
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  if (elf == nullptr) return false;
  if (build_id.empty()) {
    size_t size = 0;
    const auto* bytes = reinterpret_cast<const Bytef*>(elf_rawfile(elf.get(), &size));
    return crc32_z(0, bytes, size) == checksum;
  }
  const void* bits = nullptr;
  const ssize_t length = dwelf_elf_gnu_build_id(elf.get(), &bits);
  return length > 0 && std::string_view(static_cast<const char*>(bits), length) == build_id;
}

}  // namespace

ModuleSymbols::ModuleSymbols(ModuleFile module, std::span<const uint64_t> addresses,
                             const SearchPaths& paths, Lines lines)
    : expected_(std::move(module)), process_(paths.process) {
  std::vector<std::string> folders;
  folders.reserve(paths.debug_folders.size() + 2);
  for (const std::string& folder : paths.debug_folders) {
    folders.push_back(std::filesystem::absolute(folder));
  }
  folders.emplace_back(kDebugFolder);
  if (!paths.root.empty()) folders.push_back(paths.root + folders.back());
  search_path_ = fmt::format("{}{}", process_ ? "" : ":.debug:", fmt::join(folders, ":"));
  search_path_pointer_ = search_path_.data();
  callbacks_.find_elf = dwfl_build_id_find_elf;
  callbacks_.find_debuginfo = process_ ? FindDebugFile : dwfl_standard_find_debuginfo;
  callbacks_.debuginfo_path = &search_path_pointer_;

  const auto consider = [&](const std::string& path) {
    if (status_ != Status::kFound) status_ = std::min(status_, Open(path, addresses));
  };
  if (!paths.root.empty()) consider(paths.root + expected_.path);
  const auto consider_recorded = [&](const std::string& path) {
    if (!process_) return consider(path);
    if (const Descriptor file = process_->Open(path)) consider(file.path());
  };
  consider_recorded(expected_.path);
  const Status at_its_path = status_;
  std::ranges::for_each(paths.files, consider);
  for (const std::string& folder : folders) {
    if (!expected_.build_id.empty()) consider(DebugFileFor(folder, expected_.build_id));
  }
  if (process_ && !expected_.build_id.empty())
    consider_recorded(DebugFileFor(kDebugFolder, expected_.build_id));
  if (const int file = status_ == Status::kFound ? -1 : Download(); file >= 0) {
    consider(fmt::format("/proc/self/fd/{}", file));
    close(file);
  }
  if (status_ != Status::kFound) status_ = at_its_path;
  if (status_ != Status::kFound) return;
  IndexSymbols();
  // HotSpot's DWARF takes seconds to unpack, for lines that only its own developers can act on.
  const bool wants_lines = lines == Lines::kWith && !expected_.path.ends_with("/libjvm.so");
  Dwarf* dwarf = wants_lines ? dwfl_module_getdwarf(module_, &debug_bias_) : nullptr;
  if (wants_lines && dwarf == nullptr && HasZstdDebugInfo(module_)) {
    unread_ =
        "its debug information is compressed with zstd, which this libdw cannot read: unpack "
        "it with objcopy --decompress-debug-sections";
  }
  if (dwarf != nullptr) {
    const auto open = [&](const std::string& path) {
      return process_ ? process_->Open(path) : Descriptor();
    };
    if (const std::string missing = shared_debug_file_.Link(dwarf, paths.root, folders, open);
        !missing.empty()) {
      unread_ = fmt::format(
          "its debug information is partly in {}, which was not found: put that "
          "under --debug-dir or --sysroot",
          missing);
    }
  }
  Reading([&] { debug_info_.emplace(dwarf); });
  if (debug_info_ && debug_info_->lacks_split_units()) {
    unread_ =
        "its debug information is partly in .dwo files that were not found, or in a .dwp file, "
        "which libdw reads only from release 0.191 on";
  }
}

void ModuleSymbols::Reading(const std::function<void()>& work) const {
  process_ ? process_->WithItsRights(work) : work();
}

Descriptor ModuleSymbols::FindDebugFileOfProcess(const char* link, GElf_Word checksum) const {
  const std::filesystem::path module(expected_.path);
  const std::string folder = module.parent_path();
  const std::string name = link != nullptr ? link : module.filename().string() + ".debug";
  std::vector<std::string> places = {fmt::format("{}/{}", folder, name),
                                     fmt::format("{}/.debug/{}", folder, name),
                                     fmt::format("{}{}/{}", kDebugFolder, folder, name)};
  if (!expected_.build_id.empty()) places.push_back(DebugFileFor(kDebugFolder, expected_.build_id));
  for (const std::string& place : places) {
    if (place == expected_.path) continue;
    Descriptor file = process_->Open(place);
    if (file && IsDebugFile(file, expected_.build_id, checksum)) return file;
  }
  return {};
}

// libdw calls this for a module's debug file, and again for a file that several of those share.
int ModuleSymbols::FindDebugFile(Dwfl_Module* module, void** self, const char* name,
                                 Dwarf_Addr base, const char*, const char* link, GElf_Word checksum,
                                 char** found) {
  auto& symbols = *static_cast<ModuleSymbols*>(*self);
  if (!std::exchange(symbols.has_sought_debug_file_, true)) {
    if (const Descriptor file = symbols.FindDebugFileOfProcess(link, checksum))
      return fcntl(file.get(), F_DUPFD_CLOEXEC, 0);
  }
  // Only a bare name is left to look for, in the user's own folders.
  const std::string bare = link != nullptr ? std::filesystem::path(link).filename() : "";
  return dwfl_standard_find_debuginfo(module, self, name, base, nullptr,
                                      bare.empty() ? nullptr : bare.c_str(), checksum, found);
}

// Returns a descriptor of the file that debuginfod has, or -1. libdw asks debuginfod by itself, but
// only about a module whose build id it has been told.
int ModuleSymbols::Download() {
  if (expected_.build_id.empty() || std::getenv("DEBUGINFOD_URLS") == nullptr) return -1;
  session_.reset(dwfl_begin(&callbacks_));
  Dwfl_Module* wanted = dwfl_report_module(session_.get(), "", 0, 1);
  dwfl_module_report_build_id(wanted,
                              reinterpret_cast<const unsigned char*>(expected_.build_id.data()),
                              expected_.build_id.size(), 0);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  char* name = nullptr;
  Elf* elf = nullptr;
  // A debug file has no code, and so does not say which offset is which address.
  const int file =
      expected_.has_file_offsets
          ? dwfl_build_id_find_elf(wanted, nullptr, "", 0, &name, &elf)
          : dwfl_standard_find_debuginfo(wanted, nullptr, "", 0, nullptr, nullptr, 0, &name);
  std::free(name);
  elf_end(elf);
  return file;
}

std::optional<uint64_t> ModuleSymbols::AddressOf(uint64_t file_offset, bool is_call) const {
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(module_, &bias);
  size_t size = 0;
  const auto* bytes = reinterpret_cast<const unsigned char*>(elf_rawfile(elf, &size));
  GElf_Ehdr header;
  if (bytes == nullptr || file_offset >= size || gelf_getehdr(elf, &header) == nullptr ||
      (is_call && expected_.build_id.empty() &&
       !EndsInCall({bytes, file_offset + 1}, header.e_machine))) {
    return std::nullopt;
  }
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
        file_offset - segment.p_offset < segment.p_filesz) {
      return file_offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return std::nullopt;
}

ModuleSymbols::Status ModuleSymbols::Open(const std::string& path,
                                          std::span<const uint64_t> addresses) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return Status::kMissing;
  session_.reset(dwfl_begin(&callbacks_));
  module_ = dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  if (module_ == nullptr) return Status::kMissing;
  void** self = nullptr;
  dwfl_module_info(module_, &self, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  *self = this;

  if (expected_.has_file_offsets && expected_.build_id.empty()) {
    // Few addresses follow a call by chance. In the right file, only the odd frame does not: that
    // of a signal, or the bottom of a coroutine.
    is_newer_ = expected_.modified_seconds != 0 &&
                std::cmp_greater(file.st_mtime, expected_.modified_seconds);
    const auto misfits = std::ranges::count_if(
        addresses, [this](uint64_t offset) { return !AddressOf(offset, true); });
    return 10 * misfits <= std::ssize(addresses) + 5 ? Status::kFound : Status::kChanged;
  }
  const unsigned char* bits = nullptr;
  GElf_Addr ignored = 0;
  const int length = std::max(0, dwfl_module_build_id(module_, &bits, &ignored));
  const bool same =
      std::string_view(reinterpret_cast<const char*>(bits), length) == expected_.build_id &&
      (length > 0 || (std::cmp_equal(file.st_size, expected_.size) &&
                      std::cmp_equal(file.st_mtime, expected_.modified_seconds)));
  return same ? Status::kFound : Status::kChanged;
}

void ModuleSymbols::IndexSymbols() {
  struct Symbol {
    GElf_Addr address;
    GElf_Sym entry;
    const char* name;
  };
  std::vector<Symbol> symbols;
  const int count = dwfl_module_getsymtab(module_);
  for (int index = 1; index < count; ++index) {
    Symbol symbol{};
    GElf_Word section = SHN_UNDEF;
    symbol.name = dwfl_module_getsym_info(module_, index, &symbol.entry, &symbol.address, &section,
                                          nullptr, nullptr);
    const int type = GELF_ST_TYPE(symbol.entry.st_info);
    if (symbol.name != nullptr && section != SHN_UNDEF &&
        (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT)) {
      symbols.push_back(symbol);
    }
  }
  // Among several names for one function, the public one is added last, and so wins.
  std::ranges::sort(symbols, std::greater{}, [](const Symbol& symbol) {
    return std::tuple(GELF_ST_BIND(symbol.entry.st_info) == STB_LOCAL,
                      std::strspn(symbol.name, "_"));
  });
  for (const Symbol& symbol : symbols) {
    const bool is_old_start = symbol.entry.st_size == 0 && std::strcmp(symbol.name, "_start") == 0;
    const uint64_t size = is_old_start ? format::kEntryPointBytes : symbol.entry.st_size;
    (GELF_ST_TYPE(symbol.entry.st_info) == STT_OBJECT ? variables_ : symbols_)
        .Add(symbol.address, symbol.address + size, symbol.name);
  }
  symbols_.Sort();
  variables_.Sort();
}

std::vector<SourcePosition> ModuleSymbols::ResolveVariable(uint64_t address) const {
  const char* const* symbol = variables_.Find(address);
  // A compiler's merged globals have a name of its own, and its suffixes follow a dot.
  if (symbol == nullptr || std::string_view(*symbol).starts_with('.')) return {};
  return {{Demangle({*symbol, std::strcspn(*symbol, ".")})}};
}

std::optional<uint64_t> ModuleSymbols::FindVariable(std::string_view name) const {
  return variables_.FindStart([name](const char* each) { return each == name; });
}

uint64_t ModuleSymbols::OffsetInFunction(uint64_t address) {
  if (status_ != Status::kFound) return 0;
  if (expected_.has_file_offsets) address = AddressOf(address, false).value_or(0);
  if (!function_starts_) function_starts_.emplace(module_);
  return address - function_starts_->Find(address).value_or(address);
}

std::vector<SourcePosition> ModuleSymbols::Resolve(uint64_t address, bool is_call) {
  if (!debug_info_) return {};
  if (expected_.has_file_offsets) {
    const std::optional<uint64_t> in_memory = AddressOf(address, is_call);
    if (!in_memory) return {};
    address = *in_memory;
  }
  std::vector<SourcePosition> positions = debug_info_->Resolve(address - debug_bias_);
  if (const char* const* symbol = symbols_.Find(address)) {
    if (positions.empty()) positions.emplace_back();
    // DWARF knows strdup by its internal name, __strdup.
    std::string& function = positions.back().function;
    const std::string name = Demangle(*symbol);
    if (function.empty() || (function.starts_with('_') && function.ends_with(name))) {
      function = name;
    }
  }
  return positions;
}

}  // namespace seep
