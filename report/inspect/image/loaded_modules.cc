#include "report/inspect/image/loaded_modules.h"

#include <elf.h>
#include <sys/stat.h>

#include <cstring>

#include "report/model/frames.h"
#include "report/symbolize/module_symbols.h"

namespace seep {
namespace {

template <typename Value>
bool ReadValue(const MemoryImage& image, uint64_t address, Value& value) {
  return image.Read(address, std::as_writable_bytes(std::span(&value, 1)));
}

std::string BuildIdIn(const MemoryImage& image, uint64_t start, uint64_t bytes) {
  constexpr size_t kLongest = 64;
  Elf64_Nhdr note{};
  for (uint64_t at = 0;
       at < std::min(bytes, kSmallestPageBytes) && ReadValue(image, start + at, note);) {
    at += sizeof note + AlignUp(note.n_namesz, 4);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= kLongest) {
      std::string id(note.n_descsz, '\0');
      image.Read(start + at, std::as_writable_bytes(std::span(id)));
      return id;
    }
    at += AlignUp(note.n_descsz, 4);
  }
  return "";
}

}  // namespace

LoadedModules::LoadedModules(const MemoryImage& image, SearchPaths paths)
    : image_(image), paths_(std::move(paths)) {
  for (const Region& region : image.regions()) {
    if (region.HasFile() && region.offset == 0 && !region.is_shared &&
        (modules_.empty() || modules_.back().end <= region.start)) {
      Add(region);
    }
  }
}

void LoadedModules::Add(const Region& first) {
  constexpr size_t kMostSegments = 64;
  Elf64_Ehdr header{};
  if (!ReadValue(image_, first.start, header) ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > kMostSegments) {
    return;
  }
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  image_.Read(first.start + header.e_phoff, std::as_writable_bytes(std::span(segments)));
  const auto lowest = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
  if (lowest == segments.end()) return;

  LoadedModule module{{first.start, first.end}, first.path, FileName(first.path)};
  if (module.name.ends_with(kDeletedSuffix))
    module.name.resize(module.name.size() - kDeletedSuffix.size());
  module.bias = first.start - AlignDown(lowest->p_vaddr, kSmallestPageBytes);
  module.has_file = image_.FileOf(first.path) != nullptr;
  for (const Elf64_Phdr& segment : segments) {
    const uint64_t start = module.bias + segment.p_vaddr;
    if (segment.p_type == PT_NOTE && module.build_id.empty())
      module.build_id = BuildIdIn(image_, start, segment.p_memsz);
    if (segment.p_type != PT_LOAD) continue;
    if (start < first.start || start >= kAddressLimit || segment.p_memsz >= kAddressLimit) return;
    module.end = std::max(module.end, AlignUp(start + segment.p_memsz, kSmallestPageBytes));
    if ((segment.p_flags & PF_W) == 0 || segment.p_memsz == 0) continue;
    // A file that is only mapped to be read, as by a symbolizer, has no data of its own.
    const Region* data = image_.RegionAt(start + segment.p_memsz - 1);
    if (data == nullptr || (data->start == first.start && !data->is_writable)) return;
    module.data.push_back({start, start + segment.p_memsz});
  }
  modules_.push_back(std::move(module));
}

const LoadedModule* LoadedModules::At(uint64_t address) const {
  const auto module = std::ranges::upper_bound(modules_, address, {}, &LoadedModule::end);
  return module != modules_.end() && module->Contains(address) ? &*module : nullptr;
}

const LoadedModule* LoadedModules::Named(std::string_view name_start) const {
  const auto module = std::ranges::find_if(
      modules_, [&](const LoadedModule& each) { return each.name.starts_with(name_start); });
  return module == modules_.end() ? nullptr : &*module;
}

ModuleSymbols& LoadedModules::SymbolsOf(const LoadedModule& module) {
  std::shared_ptr<ModuleSymbols>& symbols = symbols_[&module];
  if (symbols == nullptr) {
    SearchPaths paths = paths_;
    struct stat status {};
    if (const Descriptor* file = image_.FileOf(module.path)) {
      paths.files.push_back(file->path());
      fstat(file->get(), &status);
    }
    symbols = std::make_shared<ModuleSymbols>(
        ModuleFile{module.path, module.build_id, static_cast<uint64_t>(status.st_size),
                   static_cast<uint64_t>(status.st_mtime)},
        std::span<const uint64_t>(), paths, ModuleSymbols::Lines::kWithout);
  }
  return *symbols;
}

std::string LoadedModules::VariableAt(uint64_t address) {
  const LoadedModule* module = At(address);
  if (module == nullptr) return "";
  const auto found = SymbolsOf(*module).ResolveVariable(address - module->bias);
  return found.empty() ? "" : found[0].function;
}

uint64_t LoadedModules::AddressOf(const LoadedModule& module, std::string_view variable) {
  const std::optional<uint64_t> found = SymbolsOf(module).FindVariable(variable);
  return found ? module.bias + *found : 0;
}

}  // namespace seep
