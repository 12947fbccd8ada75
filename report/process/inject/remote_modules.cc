#include "report/process/inject/remote_modules.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "interpose/platform/cpu.h"
#include "interpose/platform/epilogue.h"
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
    return static_cast<RemoteModules*>(self)->ReadStack(address, *word);
  };
  thread_callbacks_.set_initial_registers = [](Dwfl_Thread* thread, void* self) {
    const RegisterValues& registers = static_cast<RemoteModules*>(self)->registers_;
    dwfl_thread_state_register_pc(thread, registers.at(kProgramCounterRegister));
    for (const auto& [number, value] : registers)
      dwfl_thread_state_registers(thread, static_cast<int>(number), 1, &value);
    return true;
  };
  Dwarf_Addr bias = 0;
  Elf* any = lasting_.empty() ? nullptr : dwfl_module_getelf(lasting_[0], &bias);
  if (any == nullptr || gelf_getclass(any) != ELFCLASS64 ||
      !dwfl_attach_state(session_.get(), any, target.pid(), &thread_callbacks_, this)) {
    throw Error("{} is not a 64-bit program with glibc or musl, so seep cannot be loaded into it",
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
  if (dwfl_module_eh_cfi(module, &bias) == nullptr && role != Role::kLibc) return;
  if (is_program) {
    program_ = module;
    linked_ = LinkedAllocatorCode(module);
  }
  // A copy of libc in another namespace was mapped later, and so lies lower.
  if (is_program || role == Role::kLoader) lasting_.push_back(module);
  if (role != Role::kLibc) return;
  if (StartsWithAny(FileName(path), std::array{"libc", "ld-musl"})) {
    lasting_.push_back(module);
    ForEachSymbol(module, STT_TLS, [this](std::string_view name, uint64_t offset) {
      libc_thread_locals_[std::string(name)] = offset;
    });
  }
  ForEachSymbol(module, STT_FUNC, [&](std::string_view name, uint64_t address) {
    libc_functions_[std::string(name)] = address;
    if (name == "__dls3") musl_ = module;
  });
}

uint64_t RemoteModules::LibcFunction(const std::string& name) const {
  const auto found = libc_functions_.find(name);
  return found == libc_functions_.end() ? 0 : found->second;
}

uint64_t RemoteModules::FunctionOf(const std::string& library, const std::string& name) const {
  uint64_t found = 0;
  for (const auto& [module, role] : roles_) {
    const char* path =
        dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (!FileName(path).starts_with(library)) continue;
    ForEachSymbol(module, STT_FUNC, [&](std::string_view symbol, uint64_t address) {
      if (symbol == name) found = address;
    });
  }
  return found;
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

bool RemoteModules::ReadStack(uint64_t address, uint64_t& word) const {
  const bool is_read = memory_.Read(address, word);
  word = StripSignature(word);
  return is_read;
}

void RemoteModules::AddFrame(uint64_t pc, bool is_exact, std::vector<Frame>& frames) const {
  Dwfl_Module* module = dwfl_addrmodule(session_.get(), pc);
  const auto known = roles_.find(module);
  frames.push_back({pc, known == roles_.end() ? Role::kOther : known->second, is_exact});
  if (module == program_ && linked_.MayHold(pc)) frames.back().role = Role::kPerhapsAllocator;
}

bool RemoteModules::IsInMusl(uint64_t pc) const {
  return musl_ != nullptr && dwfl_addrmodule(session_.get(), pc) == musl_;
}

// libdw takes the first address for that of the next instruction, so a return address is moved back
// into its call.
bool RemoteModules::UnwindByTables(bool is_exact, std::vector<Frame>& frames) {
  struct Walk {
    RemoteModules& modules;
    std::vector<Frame>& frames;
    bool is_first_exact;
    bool is_first = true;
    bool has_reached_musl = false;
  } walk{*this, frames, is_exact};
  if (!is_exact) --registers_[kProgramCounterRegister];
  const auto visit = [](Dwfl_Frame* frame, void* context) -> int {
    Walk& walk = *static_cast<Walk*>(context);
    Dwarf_Addr pc = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &pc, &is_exact)) return DWARF_CB_ABORT;
    walk.has_reached_musl = walk.modules.IsInMusl(pc);
    if (walk.has_reached_musl) {
      RegisterValues& registers = walk.modules.registers_;
      registers = {{kProgramCounterRegister, pc}};
      for (const unsigned number : {kStackPointerRegister, kFramePointerRegister})
        dwfl_frame_reg(frame, number, &registers[number]);
      return DWARF_CB_ABORT;
    }
    walk.modules.AddFrame(is_exact ? pc : pc - 1,
                          std::exchange(walk.is_first, false) ? walk.is_first_exact : is_exact,
                          walk.frames);
    return walk.frames.size() < kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  dwfl_getthread_frames(session_.get(), 1, visit, &walk);
  return walk.has_reached_musl;
}

bool RemoteModules::StepOutOfMusl(bool is_exact, std::vector<Frame>& frames) {
  const uint64_t pc = registers_[kProgramCounterRegister];
  AddFrame(is_exact ? pc : pc - 1, is_exact, frames);
  // musl's code lies at the same offsets in its file as in memory.
  Dwarf_Addr bias = 0;
  size_t size = 0;
  const char* file = elf_rawfile(dwfl_module_getelf(musl_, &bias), &size);
  const Epilogue epilogue =
      FollowToReturn({reinterpret_cast<const uint8_t*>(file), size}, pc - bias, !is_exact);
  if (epilogue.outcome != Epilogue::kFound) return false;
  const uint64_t cfa = registers_[epilogue.cfa_register] + epilogue.cfa_offset;
  uint64_t fp = registers_[kFramePointerRegister];
  uint64_t caller =
      is_exact && kHasLinkRegister ? StripSignature(registers_[kReturnAddressRegister]) : 0;
  if ((epilogue.fp_offset != 0 && !ReadStack(cfa + epilogue.fp_offset, fp)) ||
      (epilogue.return_address_offset != 0 &&
       !ReadStack(cfa + epilogue.return_address_offset, caller)))
    return false;
  registers_ = {
      {kProgramCounterRegister, caller}, {kStackPointerRegister, cfa}, {kFramePointerRegister, fp}};
  return caller != 0;
}

std::vector<RemoteModules::Frame> RemoteModules::Unwind(const Registers& registers) {
  registers_.clear();
  for (unsigned number = 0; const uint64_t value : InDwarfOrder(registers))
    registers_[number++] = value;
  std::vector<Frame> frames;
  for (bool is_exact = true; frames.size() < kMostFrames; is_exact = false) {
    const bool goes_on = IsInMusl(registers_[kProgramCounterRegister])
                             ? StepOutOfMusl(is_exact, frames)
                             : UnwindByTables(is_exact, frames);
    if (!goes_on) break;
  }
  return frames;
}

}  // namespace seep
