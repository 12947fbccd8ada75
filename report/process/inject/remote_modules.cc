#include "report/process/inject/remote_modules.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "interpose/platform/cpu.h"
#include "report/model/error.h"
#include "report/model/frames.h"
#include "report/model/platform/system_libraries.h"
#include "report/model/prefixes.h"

namespace seep {
namespace {

using Role = RemoteModules::Role;

constexpr size_t kMostFrames = 256;

Role RoleOf(const std::string& path) {
  const std::string name = FileName(path);
  if (IsLibcFile(name)) return Role::kLibc;
  if (IsLoaderFile(name)) return Role::kLoader;
  if (name.starts_with("libseep")) return Role::kSeep;
  // The last is no allocator, but holds locks that seep will need.
  const bool holds_locks = StartsWithAny(
      name, std::array{"libjemalloc", "libtcmalloc", "libmimalloc", "libtbbmalloc", "libgcc_s"});
  return holds_locks ? Role::kAllocator : Role::kOther;
}

// Calls visit(name, address) for each symbol of that type that the module defines for others.
template <typename Visit>
void ForEachSymbol(Dwfl_Module* module, int type, Visit visit) {
  const int count = dwfl_module_getsymtab(module);
  for (int index = std::max(1, dwfl_module_getsymtab_first_global(module)); index < count;
       ++index) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    GElf_Word section = SHN_UNDEF;
    const char* name =
        dwfl_module_getsym_info(module, index, &symbol, &address, &section, nullptr, nullptr);
    if (name != nullptr && section != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == type) {
      const std::string_view versioned = name;
      visit(versioned.substr(0, versioned.find('@')), type == STT_TLS ? symbol.st_value : address);
    }
  }
}

}  // namespace

// Opens the file of a module for libdw. A library that has been upgraded since is read from the
// process's memory. The program stays within reach through /proc.
int RemoteModules::FindElf(Dwfl_Module* module, void** self, const char* name, Dwarf_Addr base,
                           char** file_name, Elf** elf) {
  const auto& modules = *static_cast<RemoteModules*>(*self);
  const auto mapped = std::ranges::find(modules.files_, name, &Target::MappedFile::path);
  for (const std::string& path :
       {modules.target_.Path("root") + name, std::string(name), modules.target_.Path("exe")}) {
    struct stat file {};
    if (mapped != modules.files_.end() && stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
        file.st_ino == mapped->inode) {
      return open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
  }
  const std::string in_memory = "[vdso: " + std::to_string(modules.target_.pid()) + "]";
  return dwfl_linux_proc_find_elf(module, self, in_memory.c_str(), base, file_name, elf);
}

RemoteModules::RemoteModules(const Target& target, const RemoteMemory& memory)
    : target_(target), memory_(memory), files_(target.MappedFiles()) {
  callbacks_.find_elf = FindElf;
  callbacks_.find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*,
                                 const char*, GElf_Word, char**) { return -1; };
  session_.reset(dwfl_begin(&callbacks_));
  if (dwfl_linux_proc_report(session_.get(), target.pid()) != 0 ||
      dwfl_report_end(session_.get(), nullptr, nullptr) != 0) {
    throw Error("cannot list the libraries of {}: {}", target.Describe(), dwfl_errmsg(-1));
  }
  dwfl_getmodules(
      session_.get(),
      [](Dwfl_Module* module, void** data, const char* name, Dwarf_Addr start, void* self) -> int {
        *data = self;
        static_cast<RemoteModules*>(self)->Index(module, name, start);
        return DWARF_CB_OK;
      },
      this, 0);

  thread_callbacks_.next_thread = [](Dwfl*, void* self, void** thread) -> pid_t {
    return std::exchange(*thread, self) == nullptr ? 1 : 0;
  };
  thread_callbacks_.memory_read = [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
    return static_cast<RemoteModules*>(self)->memory_.Read(address, *word);
  };
  thread_callbacks_.set_initial_registers = [](Dwfl_Thread* thread, void* self) {
    const std::vector<Dwarf_Word> in_dwarf_order =
        InDwarfOrder(static_cast<RemoteModules*>(self)->registers_);
    return dwfl_thread_state_registers(thread, 0, in_dwarf_order.size(), in_dwarf_order.data());
  };
  Dwarf_Addr bias = 0;
  Elf* any = lasting_.empty() ? nullptr : dwfl_module_getelf(lasting_[0], &bias);
  if (any == nullptr || gelf_getclass(any) != ELFCLASS64 ||
      !dwfl_attach_state(session_.get(), any, target.pid(), &thread_callbacks_, this)) {
    throw Error("{} is not a 64-bit program with glibc, so seep cannot be loaded into it",
                target.Describe());
  }
}

void RemoteModules::Index(Dwfl_Module* module, const std::string& path, uint64_t start) {
  // Where other files lie between a module's segments, libdw takes each part for a whole module.
  std::array<char, SELFMAG> magic{};
  if (!memory_.Read(start, magic) || std::string_view(magic.data(), SELFMAG) != ELFMAG) return;
  std::error_code unknown;
  const bool is_program = path == std::filesystem::read_symlink(target_.Path("exe"), unknown);
  if (!is_program && FileName(path).find(".so") == std::string::npos) return;
  const Role role = roles_[module] = RoleOf(path);
  Dwarf_Addr bias = 0;
  if (dwfl_module_eh_cfi(module, &bias) == nullptr) return;
  if (is_program) {
    program_ = module;
    linked_ = LinkedAllocatorCode(module);
  }
  // A copy of libc in another namespace was mapped later, and so lies lower.
  if (is_program || role == Role::kLoader) lasting_.push_back(module);
  if (role != Role::kLibc) return;
  if (FileName(path).starts_with("libc")) {
    lasting_.push_back(module);
    ForEachSymbol(module, STT_TLS, [this](std::string_view name, uint64_t offset) {
      libc_thread_locals_[std::string(name)] = offset;
    });
  }
  ForEachSymbol(module, STT_FUNC, [this](std::string_view name, uint64_t address) {
    libc_functions_[std::string(name)] = address;
  });
}

uint64_t RemoteModules::LibcFunction(const std::string& name) const {
  const auto found = libc_functions_.find(name);
  return found == libc_functions_.end() ? 0 : found->second;
}

int64_t RemoteModules::BesideErrno(const std::string& name) const {
  if (!libc_thread_locals_.contains(name) || !libc_thread_locals_.contains("errno")) return 0;
  return static_cast<int64_t>(libc_thread_locals_.at(name) - libc_thread_locals_.at("errno"));
}

std::string RemoteModules::LibcFunctionAt(uint64_t pc) const {
  Dwfl_Module* module = dwfl_addrmodule(session_.get(), pc);
  if (module == nullptr) return "";
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module, pc, &offset, &symbol, nullptr, nullptr, nullptr);
  return name != nullptr && offset < symbol.st_size ? name : "";
}

uint64_t RemoteModules::SpareCode(size_t bytes) const {
  for (auto module = lasting_.rbegin(); module != lasting_.rend(); ++module) {
    Dwarf_Addr bias = 0;
    Elf* elf = dwfl_module_getelf(*module, &bias);
    std::vector<GElf_Phdr> loads;
    GElf_Phdr segment{};
    for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
      if (segment.p_type == PT_LOAD) loads.push_back(segment);
    }
    for (size_t index = 0; index < loads.size(); ++index) {
      const uint64_t end = loads[index].p_vaddr + loads[index].p_memsz;
      const uint64_t page_end = PageAtOrAfter(end);
      const bool is_shared = index + 1 < loads.size() && loads[index + 1].p_vaddr < page_end;
      if ((loads[index].p_flags & PF_X) != 0 && page_end - end >= bytes && !is_shared)
        return bias + page_end - bytes;
    }
  }
  return 0;
}

std::vector<RemoteModules::Frame> RemoteModules::Unwind(const Registers& registers) {
  registers_ = registers;
  struct Walk {
    RemoteModules& modules;
    std::vector<Frame> frames;
  } walk{*this};
  dwfl_getthread_frames(
      session_.get(), 1,
      [](Dwfl_Frame* frame, void* context) -> int {
        auto& [modules, frames] = *static_cast<Walk*>(context);
        Dwarf_Addr pc = 0;
        bool is_exact = false;
        if (!dwfl_frame_pc(frame, &pc, &is_exact)) return DWARF_CB_ABORT;
        if (!is_exact) --pc;
        Dwfl_Module* module = dwfl_addrmodule(modules.session_.get(), pc);
        const auto known = modules.roles_.find(module);
        frames.push_back(
            {pc, known == modules.roles_.end() ? Role::kOther : known->second, is_exact});
        if (module == modules.program_ && modules.linked_.MayHold(pc))
          frames.back().role = Role::kPerhapsAllocator;
        return frames.size() < kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
      },
      &walk);
  return std::move(walk.frames);
}

}  // namespace seep
