#include "report/process/outside/outside_sampler.h"

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include <chrono>
#include <cstring>
#include <map>
#include <thread>

#include "interpose/format/frame.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/perf_events.h"
#include "report/model/error.h"
#include "report/os/descriptor.h"
#include "report/read/import/import_builder.h"

namespace seep {

class OutsideSampler::State {
 public:
  State(const Target& target, EventSet events, uint64_t frequency) : target_(target) {
    ReadModules();
    for (const Event event : ListOf(events)) Open(event, frequency);
    builder_.profile().events = events;
    AddSnapshot();
    thread_ = std::jthread([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(20)))
        Drain();
    });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    thread_ = {};
    for (Counter& counter : counters_) std::ranges::for_each(counter.rings, &perf::Ring::Unmap);
  }

  Profile Finish() {
    thread_ = {};
    Drain();
    const uint32_t missed = Gap(format::Marker::kMissed, "[stack not taken]");
    for (const Counter& counter : counters_) {
      double total = 0;
      for (const Descriptor& each : counter.descriptors)
        total += static_cast<double>(perf::ReadCount(each.get()));
      if (total > counter.sampled)
        totals_[builder_.SeriesOf({&missed, 1}, "", counter.resource)].value +=
            total - counter.sampled;
    }
    AddSnapshot();
    builder_.profile().import->has_allocated = true;
    Profile profile = builder_.Finish(std::move(snapshots_));
    profile.import.reset();
    for (size_t tick = 0; tick < resident_.size(); ++tick)
      profile.ticks[tick].resident_bytes = resident_[tick];
    return profile;
  }

 private:
  struct Counter {
    Resource resource;
    std::vector<perf::Ring> rings;
    std::vector<Descriptor> descriptors;
    double sampled = 0;
  };

  void Open(Event event, uint64_t frequency) {
    constexpr size_t kRingBytes = 512 << 10;
    perf::Request request{InfoOf(event).counter.value(), frequency};
    perf::Probe(request);
    Counter& counter = counters_.emplace_back(
        Counter{InfoOf(event).resource, std::vector<perf::Ring>(perf::CountCpus())});
    int error = ESRCH;
    for (const int thread : target_.Threads()) {
      for (size_t cpu = 0; cpu < counter.rings.size(); ++cpu) {
        const int number = perf::Open(request, thread, static_cast<int>(cpu));
        if (number < 0) error = -number;
        if (number == -EMFILE)
          throw Error("each thread needs a file descriptor for each CPU: raise ulimit -n");
        if (number < 0) continue;
        if (!counter.rings[cpu].Add(request, counter.descriptors.emplace_back(number).get(),
                                    kRingBytes))
          throw Error("there is no locked memory for the kernel's buffers: raise ulimit -l");
      }
    }
    if (counter.descriptors.empty())
      throw Error("cannot sample {} in {}: {}", format::NameOf(event), target_.Describe(),
                  std::strerror(error));
  }

  void ReadModules() {
    static constexpr Dwfl_Callbacks kFinders = {
        .find_elf = dwfl_linux_proc_find_elf,
        .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*,
                             const char*, GElf_Word, char**) { return -1; }};
    static constexpr Dwfl_Thread_Callbacks kThreads = {
        .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
        .get_thread =
            [](Dwfl*, pid_t, void* self, void** argument) {
              *argument = self;
              return true;
            },
        .memory_read =
            [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* self) {
              const perf::Sample& sample = static_cast<State*>(self)->sample_;
              const uint64_t offset = address - sample.sp;
              if (offset >= sample.stack.size() || offset + sizeof *word > sample.stack.size())
                return false;
              std::memcpy(word, &sample.stack[offset], sizeof *word);
              *word = StripSignature(*word);
              return true;
            },
        .set_initial_registers =
            [](Dwfl_Thread* thread, void* self) {
              const perf::Sample& sample = static_cast<State*>(self)->sample_;
              const auto set = [thread](int number, Dwarf_Word value) {
                return dwfl_thread_state_registers(thread, number, 1, &value);
              };
              dwfl_thread_state_register_pc(thread, sample.pc);
              return set(kFramePointerRegister, sample.fp) &&
                     set(kStackPointerRegister, sample.sp) &&
                     (!kHasLinkRegister || set(kReturnAddressRegister, sample.link));
            }};
    session_.reset(dwfl_begin(&kFinders));
    dwfl_linux_proc_report(session_.get(), target_.pid());
    dwfl_report_end(session_.get(), nullptr, nullptr);
    if (!dwfl_attach_state(session_.get(), nullptr, target_.pid(), &kThreads, this))
      throw Error("cannot read the code of {}: {}", target_.Describe(), dwfl_errmsg(-1));
  }

  uint32_t Gap(format::Marker marker, const char* name) {
    const auto [entry, added] = gaps_.try_emplace(marker);
    if (added)
      entry->second =
          builder_.AddLocation({FrameKind::kGap, 0, static_cast<uint64_t>(marker), {{name}}});
    return entry->second;
  }

  // Returns false for an address in no file.
  bool AddFrame(Dwarf_Addr address) {
    Dwfl_Module* module = dwfl_addrmodule(session_.get(), address);
    Dwarf_Addr bias = 0;
    if (module == nullptr || dwfl_module_getelf(module, &bias) == nullptr) return false;
    const auto [entry, added] = modules_.try_emplace(module);
    if (added) {
      const std::string path =
          dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
      const unsigned char* bits = nullptr;
      Dwarf_Addr ignored = 0;
      const int size = std::max(0, dwfl_module_build_id(module, &bits, &ignored));
      struct stat file {};
      stat(path.c_str(), &file);
      entry->second = builder_.ModuleAt(path);
      builder_.profile().modules[entry->second] = {path, std::string(bits, bits + size),
                                                   static_cast<uint64_t>(file.st_size),
                                                   static_cast<uint64_t>(file.st_mtime)};
    }
    stack_.push_back(builder_.LocationAt(entry->second, address - bias));
    return true;
  }

  void Walk() {
    constexpr size_t kDeepest = 1000;
    stack_.clear();
    const auto visit = [](Dwfl_Frame* frame, void* self) -> int {
      State& state = *static_cast<State*>(self);
      Dwarf_Addr pc = 0;
      bool is_exact = false;
      const bool goes_on = dwfl_frame_pc(frame, &pc, &is_exact) && state.stack_.size() < kDeepest &&
                           state.AddFrame(is_exact ? pc : pc - 1);
      return goes_on ? DWARF_CB_OK : DWARF_CB_ABORT;
    };
    if (dwfl_getthread_frames(session_.get(), sample_.thread, visit, this) != 0)
      stack_.push_back(Gap(format::Marker::kCutShort, "[cut short]"));
  }

  double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void AddSnapshot() {
    ImportBuilder::Snapshot& snapshot =
        snapshots_.emplace_back(ImportBuilder::Snapshot{"", Seconds()});
    for (const auto& [series, amount] : totals_) snapshot.amounts.push_back({series, {}, amount});
    const uint64_t resident = target_.ReadStatus().resident_kib << 10;
    resident_.push_back(resident != 0 || resident_.empty() ? resident : resident_.back());
  }

  void Drain() {
    std::map<int, std::string> names;
    for (Counter& counter : counters_) {
      for (perf::Ring& ring : counter.rings) {
        while (ring.Next(scratch_, sample_)) {
          if (sample_.process != target_.pid()) continue;
          Walk();
          if (counter.sampled > 0 && sample_.lost_events > 0) {
            totals_[ring.last_series].value += static_cast<double>(sample_.lost_events);
            counter.sampled += static_cast<double>(sample_.lost_events);
          }
          const auto events = static_cast<double>(sample_.events);
          const auto [name, is_new] = names.try_emplace(sample_.thread);
          if (is_new) name->second = target_.ThreadName(sample_.thread);
          ring.last_series = builder_.SeriesOf(stack_, name->second, counter.resource);
          totals_[ring.last_series] += {events, 1};
          counter.sampled += events;
        }
      }
    }
    const double last = snapshots_.back().seconds;
    if (Seconds() > last + std::max(0.2, last / 32)) AddSnapshot();
  }

  Target target_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  std::vector<Counter> counters_;
  perf::Ring::Scratch scratch_{};
  perf::Sample sample_;
  std::vector<uint32_t> stack_;
  ImportBuilder builder_{""};
  std::map<Dwfl_Module*, size_t> modules_;
  std::map<format::Marker, uint32_t> gaps_;
  std::map<uint32_t, Amount> totals_;
  std::vector<ImportBuilder::Snapshot> snapshots_;
  std::vector<uint64_t> resident_;
  std::jthread thread_;
};

OutsideSampler::OutsideSampler(const Target& target, EventSet events, uint64_t frequency)
    : state_(std::make_unique<State>(target, events, frequency)) {}

OutsideSampler::~OutsideSampler() = default;

Profile OutsideSampler::Finish() { return state_->Finish(); }

}  // namespace seep
