// The modules of another process: their symbols, the unused bytes after their code, and the stacks
// through them.
#pragma once

#include <elfutils/libdwfl.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "report/process/inject/linked_allocator_code.h"
#include "report/process/inject/platform/registers.h"
#include "report/process/target/remote_memory.h"
#include "report/process/target/target.h"

namespace seep {

class RemoteModules {
 public:
  // A function of the program is kPerhapsAllocator if one is linked in, and its name allows that.
  enum class Role { kLibc, kLoader, kAllocator, kPerhapsAllocator, kSeep, kOther };

  struct Frame {
    uint64_t pc;
    Role role;
    bool was_interrupted = false;  // by a signal or by the stop, and not at a call
  };

  // The constructor does all the slow work, so that no thread has to stand still for it.
  RemoteModules(const Target& target, const RemoteMemory& memory);
  RemoteModules(const RemoteModules&) = delete;
  RemoteModules& operator=(const RemoteModules&) = delete;

  const RemoteMemory& memory() const { return memory_; }

  // Returns the address of a function in libc's libraries, or 0 if none has it.
  uint64_t LibcFunction(const std::string& name) const;
  // The same for the library whose file has this name.
  uint64_t FunctionOf(const std::string& library, const std::string& name) const;
  // Returns the distance of one of libc's thread-local variables from errno, or 0 if there is no
  // such variable.
  int64_t BesideErrno(const std::string& name) const;
  std::string LibcFunctionAt(uint64_t pc) const;
  bool ProgramHasUnknownMalloc() const { return linked_.defines_malloc() && !linked_.is_known(); }

  // Returns the address of that much padding after the code of a module that is never unloaded, or
  // 0 if there is too little.
  uint64_t SpareCode(size_t bytes) const;

  // Returns the frames, innermost first, as far as the stack can be unwound.
  std::vector<Frame> Unwind(const Registers& registers);

 private:
  using RegisterValues = std::map<unsigned, Dwarf_Word>;  // by their numbers in DWARF

  static int FindElf(Dwfl_Module* module, void** self, const char* name, Dwarf_Addr base,
                     char** file_name, Elf** elf);
  void Index(Dwfl_Module* module, const std::string& path, uint64_t start);
  bool ReadStack(uint64_t address, uint64_t& word) const;
  void AddFrame(uint64_t pc, bool is_exact, std::vector<Frame>& frames) const;
  bool IsInMusl(uint64_t pc) const;
  // musl has no unwind tables. These two go on from `registers_`, and return whether they have left
  // a further frame there.
  bool UnwindByTables(bool is_exact, std::vector<Frame>& frames);
  bool StepOutOfMusl(bool is_exact, std::vector<Frame>& frames);

  const Target& target_;
  const RemoteMemory& memory_;
  std::vector<Target::MappedFile> files_;
  Dwfl_Callbacks callbacks_{};
  Dwfl_Thread_Callbacks thread_callbacks_{};
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  std::map<Dwfl_Module*, Role> roles_;
  std::vector<Dwfl_Module*> lasting_;
  Dwfl_Module* program_ = nullptr;
  Dwfl_Module* musl_ = nullptr;
  LinkedAllocatorCode linked_;
  std::map<std::string, uint64_t> libc_functions_;
  std::map<std::string, uint64_t> libc_thread_locals_;
  RegisterValues registers_;
};

}  // namespace seep
