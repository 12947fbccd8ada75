#include "unwinder/capture/complete_unwinder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "interpose/base/lock.h"
#include "unwinder/capture/eh_frame.h"

// libunwind's names are macros that add the architecture.
#define SEEP_QUOTE(name) #name
#define SEEP_SYMBOL(name) SEEP_QUOTE(name)

namespace seep::complete_unwinder {
namespace {

constexpr const char* kLibrary = "libunwind-" SEEP_SYMBOL(UNW_TARGET) ".so.8";
constexpr uintptr_t kStackNeeded = 4 * kPageBytes;

struct Library {
  decltype(&unw_create_addr_space) create_address_space;
  decltype(&unw_init_remote) init_remote;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
  // Exported for libunwind's own ptrace and core dump back ends, but in no public header.
  int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);
};

constinit Library library{};
constinit std::atomic<unw_addr_space_t> address_space{nullptr};

// Held around every call, so that a forked child knows whether libunwind's own locks are free.
constinit Lock lock;
constinit unw_cursor_t cursor{};

struct Walk {
  const Registers& registers;
  StackMemory& memory;
  PlacedModule module;    // of the frame being left; id 0 for generated code
  uintptr_t instruction;  // in that frame, as adjusted by libunwind
};

int FindProcedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t* info, int details,
                  void* context) {
  Walk& walk = *static_cast<Walk*>(context);
  walk.instruction = pc;
  // On UNW_ENOINFO libunwind would guess from the frame pointer.
  constexpr int kStop = -UNW_EINVAL;
  if (!walk.module.Contains(pc) && !modules::Find(pc, walk.module)) {
    walk.module = {};
    return kStop;
  }
  const UnwindIndex index = ReadUnwindIndex(walk.module);
  if (index.count == 0) return kStop;
  unw_dyn_info_t table{};
  table.start_ip = walk.module.start;
  table.end_ip = walk.module.end;
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.u.rti.segbase = walk.module.unwind_index;
  table.u.rti.table_data = reinterpret_cast<unw_word_t>(index.entries);
  table.u.rti.table_len = index.count * sizeof(UnwindIndex::Entry) / sizeof(unw_word_t);
  return library.search_table(space, pc, &table, info, details, context) < 0 ? kStop : 0;
}

int ReadMemory(unw_addr_space_t, unw_word_t address, unw_word_t* word, int write, void* context) {
  return write == 0 && static_cast<Walk*>(context)->memory.Read(address, *word) ? 0 : -UNW_EINVAL;
}

int ReadRegister(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int write,
                 void* context) {
  const Registers& registers = static_cast<Walk*>(context)->registers;
  const auto* other = std::ranges::find(kOtherCalleeSavedRegisters, static_cast<unsigned>(number));
  if (write != 0) return -UNW_EREADONLYREG;
  if (number == kReturnAddressRegister) {
    *value = registers.pc - 1;  // libunwind takes the first frame's address as exact
  } else if (number == kStackPointerRegister) {
    *value = registers.sp;
  } else if (number == kFramePointerRegister) {
    *value = registers.fp;
  } else if (other != kOtherCalleeSavedRegisters.end() && registers.others_known) {
    *value = registers.others[other - kOtherCalleeSavedRegisters.begin()];
  } else {
    return -UNW_EBADREG;
  }
  return 0;
}

bool HasStackRoom() {
  const auto sp = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // A signal stack may lie in the heap, with no guard page below it.
  stack_t signal_stack{};
  Syscall(SYS_sigaltstack, nullptr, &signal_stack);
  if ((signal_stack.ss_flags & SS_ONSTACK) != 0) {
    return sp - reinterpret_cast<uintptr_t>(signal_stack.ss_sp) >= kStackNeeded;
  }
  for (uintptr_t below = kPageBytes; below <= kStackNeeded; below += kPageBytes) {
    if (!IsReadable(sp - below)) return false;
  }
  return true;
}

// The two descriptors that a new pipe would get.
std::array<int, 2> NextDescriptors() {
  std::array<int, 2> ends{-1, -1};
  Syscall(SYS_pipe2, ends.data(), O_CLOEXEC);
  for (const int end : ends) CloseFile(end);
  return ends;
}

}  // namespace

void Load() {
  void* handle = dlmopen(LM_ID_NEWLM, kLibrary, RTLD_NOW);
  bool complete = handle != nullptr;
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    if (complete) function = reinterpret_cast<Function>(dlsym(handle, name));
    complete = function != nullptr;
  };
  bind(library.init_remote, SEEP_SYMBOL(unw_init_remote));
  bind(library.step, SEEP_SYMBOL(unw_step));
  bind(library.get_register, SEEP_SYMBOL(unw_get_reg));
  bind(library.search_table, SEEP_SYMBOL(UNW_OBJ(dwarf_search_unwind_table)));
  bind(library.create_address_space, SEEP_SYMBOL(unw_create_addr_space));
  if (!complete) dlerror();  // the host must not find our error
}

void Start() {
  if (library.create_address_space == nullptr || address_space != nullptr) return;
  const Holding holding(lock);
  if (!holding) return;
  unw_accessors_t accessors{};
  accessors.find_proc_info = FindProcedure;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int {
    return -UNW_ENOINFO;
  };
  accessors.access_mem = ReadMemory;
  accessors.access_reg = ReadRegister;
  unw_addr_space_t space = library.create_address_space(&accessors, 0);
  if (space == nullptr) return;

  Registers registers;
  CaptureRegisters(registers);
  StackMemory memory(registers.sp);
  Walk walk{registers, memory, {}, 0};
  const std::array<int, 2> pipe_ends = NextDescriptors();
  library.init_remote(&cursor, space, &walk);
  for (const int end : pipe_ends) {
    struct stat file {};
    if (Syscall(SYS_fstat, end, &file) == 0 && S_ISFIFO(file.st_mode)) CloseFile(end);
  }
  address_space = space;
}

void ResetAfterFork() {
  if (lock.held()) {
    address_space = nullptr;
    library.create_address_space = nullptr;
  }
  lock.ResetAfterFork();
}

std::optional<WalkEnd> Rewalk(Registers& registers, StackMemory& memory, FrameBuffer& stack,
                              uint32_t keep) {
  if (address_space == nullptr || !HasStackRoom()) return std::nullopt;
  const Holding holding(lock);
  Walk walk{registers, memory, {}, 0};
  if (!holding || library.init_remote(&cursor, address_space, &walk) < 0) return std::nullopt;

  stack.Truncate(keep);
  for (;;) {
    Registers frame;
    library.get_register(&cursor, kReturnAddressRegister, &frame.pc);
    library.get_register(&cursor, kStackPointerRegister, &frame.sp);
    library.get_register(&cursor, kFramePointerRegister, &frame.fp);
    const int result = library.step(&cursor);
    if (walk.module.id == 0) {
      registers = frame;
      return WalkEnd::kGeneratedCode;
    }
    if (!PushNativeFrame(walk.module, walk.instruction, stack)) return WalkEnd::kTooDeep;
    if (result <= 0) return result == 0 ? WalkEnd::kOutermost : WalkEnd::kCutShort;
  }
}

}  // namespace seep::complete_unwinder
