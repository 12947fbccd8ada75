#include "report/symbolize/debug_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <gelf.h>

#include <filesystem>
#include <span>

namespace seep {

bool HasZstdDebugInfo(Dwfl_Module* module) {
  constexpr GElf_Word kZstd = 2;
  const char* main_path = nullptr;
  const char* debug_path = nullptr;
  dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, &main_path, &debug_path);
  const char* path = debug_path != nullptr ? debug_path : main_path;
  const Descriptor file(path != nullptr ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    if (GElf_Chdr header; gelf_getchdr(section, &header) != nullptr && header.ch_type == kZstd)
      return true;
  }
  return false;
}

bool SharedDebugFile::Take(Descriptor file, std::string_view build_id) {
  dwarf_.reset(file ? dwarf_begin(file.get(), DWARF_C_READ) : nullptr);
  file_ = std::move(file);
  const void* bits = nullptr;
  const ssize_t size = dwarf_ ? dwelf_elf_gnu_build_id(dwarf_getelf(dwarf_.get()), &bits) : 0;
  return size > 0 && std::string_view(static_cast<const char*>(bits), size) == build_id;
}

std::string SharedDebugFile::Link(
    Dwarf* dwarf, const std::string& root, const std::vector<std::string>& folders,
    const std::function<Descriptor(const std::string&)>& open_recorded) {
  const char* link = nullptr;
  const void* bits = nullptr;
  const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bits);
  if (size <= 1 || dwarf_getalt(dwarf) != nullptr) return "";
  const std::string_view build_id(static_cast<const char*>(bits), size);
  const std::span bytes(static_cast<const unsigned char*>(bits), size);

  // A link may be relative, as in "../../.dwz/name", so each of its tails is tried in each folder.
  const std::filesystem::path path = std::filesystem::path(link).lexically_normal();
  std::vector<std::string> tails = {
      fmt::format(".build-id/{:02x}/{:02x}.debug", bytes[0], fmt::join(bytes.subspan(1), ""))};
  std::filesystem::path tail;
  for (auto part = path.end(); part != path.begin() && *--part != ".." && *part != "/";)
    tails.push_back(tail = tail.empty() ? *part : *part / tail);
  std::vector<std::string> places = folders;
  if (!root.empty()) places.push_back(root);

  bool is_found = Take(open_recorded(link), build_id);
  for (const std::string& place : places) {
    for (const std::string& each : tails) {
      const std::string candidate = fmt::format("{}/{}", place, each);
      is_found =
          is_found ||
          Take(Descriptor(open(candidate.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), build_id);
    }
  }
  if (is_found) dwarf_setalt(dwarf, dwarf_.get());
  return is_found ? "" : link;
}

}  // namespace seep
