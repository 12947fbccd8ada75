// Prints how many of libseep.so's instructions each unsampled call takes. It makes them in a child
// in which that library's data is read-only, so a write to shared memory would be fatal.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "tests/programs/service.h"

namespace {

uintptr_t code_start;
uintptr_t code_end;
volatile int steps;
void* volatile block;

int ProtectSeep(dl_phdr_info* module, size_t, void*) {
  if (strstr(module->dlpi_name, "libseep.so") == nullptr) return 0;
  for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    const uintptr_t start = (module->dlpi_addr + segment.p_vaddr) & ~uintptr_t{4095};
    const uintptr_t end = module->dlpi_addr + segment.p_vaddr + segment.p_memsz;
    if (segment.p_type != PT_LOAD) continue;
    if ((segment.p_flags & PF_W) != 0) {
      long result = SYS_mprotect;
      asm volatile("syscall"
                   : "+a"(result)
                   : "D"(start), "S"(end - start), "d"(PROT_READ)
                   : "rcx", "r11", "memory");
      REQUIRE(result == 0);
    } else if ((segment.p_flags & PF_X) != 0) {
      code_start = start;
      code_end = end;
    }
  }
  return 1;
}

// The trap flag raises a signal after each instruction.
template <typename Call>
OWN_FRAME void Count(const char* name, Call call) {
  steps = 0;
  asm volatile("pushfq; orq $0x100, (%%rsp); popfq" : : : "memory", "cc");
  call();
  asm volatile("pushfq; andq $~0x100, (%%rsp); popfq" : : : "memory", "cc");
  printf("%s %d\n", name, steps);
}

void CountAll() {
  Count("malloc", [] { block = malloc(100); });
  Count("realloc", [] { block = realloc(block, 200); });
  Count("free", [] { free(block); });
  Count("calloc", [] { block = calloc(1, 100); });
  Count("new", [] { block = new int; });
  Count("delete", [] { delete static_cast<int*>(block); });
}

}  // namespace

int main() {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t*, void* context) {
    const auto address =
        static_cast<uintptr_t>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]);
    if (address >= code_start && address < code_end) steps = steps + 1;
  };
  sigaction(SIGTRAP, &action, nullptr);
  setvbuf(stdout, nullptr, _IONBF, 0);
  free(Use(malloc(1), 1));
  // This goes past seep's hooks, so that the child has no worker.
  long child = SYS_fork;
  asm volatile("syscall" : "+a"(child) : : "rcx", "r11", "memory");
  if (child == 0) {
    dl_iterate_phdr(ProtectSeep, nullptr);
    CountAll();
    asm volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
  }
  int status = 0;
  return waitpid(static_cast<pid_t>(child), &status, 0) == child && status == 0 ? 0 : 1;
}
