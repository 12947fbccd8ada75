#include "report/inspect/heap_pass.h"

#include <fmt/format.h>

#include "interpose/format/control.h"
#include "report/model/error.h"
#include "report/model/short_name.h"
#include "report/model/units.h"

namespace seep {
namespace {

using enum Holder::Root;

// A few seconds' worth.
constexpr uint64_t kJavaReferencesByDefault = 30'000'000;
constexpr size_t kMostBlocks = size_t{1} << 31;

bool IsSeepsOwn(const LoadedModule& module) { return module.name.starts_with("libseep"); }

}  // namespace

HeapPass::HeapPass(const MemoryImage& image, LoadedModules& modules, JavaVm* vm,
                   const InspectionRequest& request, std::span<const UnreachedBlock> doubted)
    : image_(image), modules_(modules), vm_(vm), request_(request), is_second_(!doubted.empty()) {
  ClaimKnownAreas();
  // A global may move on to a block that is newer than the walk, as the head of a list does.
  const std::vector<RootWord> globals = image.IsLive() ? ReadGlobals() : std::vector<RootWord>();

  Show("walking the heap");
  heaps_ = WalkHeaps({image, modules, areas_, in_order_, at_random_});
  if (heaps_.blocks.size() >= kMostBlocks)
    throw Error("the heap has more than {} blocks", FormatCount(kMostBlocks));
  stacks_ = ClaimStacks(image, areas_);
  if (is_second_) NarrowTo(doubted);

  Show("reading " + FormatCount(static_cast<double>(heaps_.blocks.size()), "block"));
  blocks_.emplace(heaps_.blocks);
  kinds_.emplace(image, modules, at_random_, *blocks_, holders_);
  graph_.emplace(image, *blocks_, *kinds_, holders_);

  if (vm != nullptr) {
    Show("following the references in the Java heap");
    java_ = vm->FindOwners(
        holders_, [this](uint64_t address) { return blocks_->Find(address).has_value(); },
        request.follows_all_references ? UINT64_MAX : kJavaReferencesByDefault, areas_);
  }
  Show("finding what holds the blocks");
  FindHolders(globals);
  memory_ = areas_.Measure();
}

void HeapPass::Show(const std::string& step) const {
  if (request_.show_progress) request_.show_progress(is_second_ ? step + ", again" : step);
}

void HeapPass::ClaimKnownAreas() {
  if (vm_ != nullptr) vm_->ClaimKnownAreas(areas_);
  for (const LoadedModule& module : modules_.all()) {
    for (const AddressRange& data : module.data) {
      areas_.Claim(
          {AlignDown(data.start, kSmallestPageBytes), AlignUp(data.end, kSmallestPageBytes)},
          IsSeepsOwn(module) ? Breakdown::kSeep : Breakdown::kMappedFiles);
    }
    // A recording in the process has the addresses of its samples, which holds none of them.
    if (module.name != format::kLibraryName) continue;
    const auto list =
        at_random_.Get<format::OwnMemory>(modules_.AddressOf(module, format::kOwnMemorySymbol));
    for (uint64_t index = 0; index < std::min<uint64_t>(list.count, UINT16_MAX); ++index) {
      const auto [start, bytes] = at_random_.Get<std::array<uint64_t, 2>>(
          reinterpret_cast<uint64_t>(list.extents) + index * list.stride);
      if (start != 0) areas_.Claim({start, start + bytes}, Breakdown::kSeep);
    }
  }
}

void HeapPass::NarrowTo(std::span<const UnreachedBlock> doubted) {
  std::vector<AddressRange> kept;
  for (const AddressRange& block : heaps_.blocks) {
    while (!doubted.empty() && doubted[0].start < block.start) doubted = doubted.subspan(1);
    if (!doubted.empty() && doubted[0].start == block.start) {
      kept.push_back(block);
    } else if (!undoubted_.empty() && block.start - undoubted_.back().end <= kWordBytes) {
      undoubted_.back().end = block.end;
    } else {
      undoubted_.push_back(block);
    }
  }
  heaps_.blocks = std::move(kept);
}

std::vector<HeapPass::RootWord> HeapPass::ReadGlobals() {
  constexpr size_t kMostWords = 4 << 20;
  std::vector<RootWord> words;
  for (const LoadedModule& module : modules_.all()) {
    for (const AddressRange& data : module.data) {
      in_order_.ForEachWord(data, [&](uint64_t address, uint64_t word) {
        if (word > kSmallestPageBytes && word < kAddressLimit && !module.Contains(word) &&
            words.size() < kMostWords && !IsSeepsOwn(module)) {
          words.push_back({address, word});
        }
      });
    }
  }
  return words;
}

HolderTree::Id HeapPass::JvmPart(const std::string& name) {
  return holders_.Step(holders_.Root(kGlobal, std::string(kJvmRoot)), holders_.Intern(name));
}

void HeapPass::AddGlobal(const RootWord& global) {
  const auto has_it = [&](const AddressRange& range) { return range.Contains(global.address); };
  if (!graph_->LeadsToNew(global.word) || std::ranges::any_of(heaps_.bookkeeping, has_it)) return;
  const std::string name = ShortName(modules_.VariableAt(global.address));
  const std::string& module = modules_.At(global.address)->name;
  graph_->AddRoot(
      global.word,
      module == "libjvm.so"
          ? JvmPart(name)
          : holders_.Root(kGlobal, name.empty() ? "an unnamed global of " + module : name));
}

void HeapPass::AddRoots(std::span<const AddressRange> ranges, HolderTree::Id holder) {
  constexpr size_t kWordsPerPrefetch = 64;
  std::vector<uint64_t> words;
  const auto flush = [&] {
    blocks_->Prefetch(words);
    for (const uint64_t word : words) graph_->AddRoot(word, holder);
    words.clear();
  };
  for (const AddressRange& range : ranges) {
    in_order_.ForEachWord(range, [&](uint64_t, uint64_t word) {
      if (!blocks_->MayHold(word)) return;
      words.push_back(word);
      if (words.size() == kWordsPerPrefetch) flush();
    });
  }
  flush();
}

// Each kind of root takes all that it leads to before the next, so the most telling comes first.
void HeapPass::FindHolders(std::span<const RootWord> earlier_globals) {
  in_order_.Forget();
  is_owned_by_java_.resize(blocks_->size());
  for (const auto& [address, holder] : java_.trace.native) {
    if (const auto block = graph_->AddRoot(address, holder, true)) is_owned_by_java_[*block] = true;
  }
  for (const LoadedModule& module : modules_.all()) {
    for (const AddressRange& data :
         IsSeepsOwn(module) ? std::vector<AddressRange>() : module.data) {
      std::array<uint64_t, 2> last{};
      in_order_.ForEachWord(data, [&](uint64_t address, uint64_t word) {
        graph_->NoteVector(last[0], last[1], word);
        last = {last[1], word};
        AddGlobal({address, word});
      });
    }
  }
  for (const RootWord& global : earlier_globals) AddGlobal(global);
  graph_->FollowStarts();

  for (const auto& [live, thread] : stacks_)
    AddRoots({&live, 1},
             holders_.Root(kThread, ThreadRootName(thread != nullptr ? thread->name : "")));
  for (const ThreadState& thread : image_.threads()) {
    for (const uint64_t word : thread.registers)
      graph_->AddRoot(word, holders_.Root(kThread, ThreadRootName(thread.name)));
  }
  graph_->FollowStarts();

  for (const auto& [part, name] : {std::pair(Breakdown::kMetaspace, "classes"),
                                   std::pair(Breakdown::kCodeCache, "compiled code")}) {
    AddRoots(areas_.ClaimedAs(part), JvmPart(name));
  }
  for (const Region& region : image_.regions()) {
    if (!region.is_writable) continue;
    AddRoots(areas_.Unclaimed(region),
             holders_.Root(kMapping, region.is_shared ? "shared memory" : "mapped memory"));
  }
  graph_->FollowAll();

  AddRoots(undoubted_, holders_.Root(kUnknown, ""));
  AddRoots(heaps_.unread, holders_.Root(kUnknown, "a part of the heap that could not be read"));
  if (java_.shortfall)
    AddRoots(areas_.ClaimedAs(Breakdown::kJavaHeap), holders_.Root(kUnknown, "the Java heap"));
  graph_->FollowAll();
}

UnreachedBlock HeapPass::Identify(BlockId block) const {
  const AddressRange& range = (*blocks_)[block];
  return {range.start, static_cast<uint32_t>(std::min<uint64_t>(range.size(), UINT32_MAX)),
          graph_->FingerprintOf(block)};
}

double HeapPass::bytes() const {
  uint64_t sum = 0;
  for (const AddressRange& block : heaps_.blocks) sum += block.size();
  return static_cast<double>(sum);
}

std::vector<UnreachedBlock> HeapPass::Select(bool is_reached) const {
  std::vector<UnreachedBlock> selected;
  for (BlockId block = 0; block < blocks_->size(); ++block) {
    if ((graph_->HolderOf(block) != HolderTree::kNone) == is_reached)
      selected.push_back(Identify(block));
  }
  return selected;
}

void HeapPass::KeepOnlyUnreachedOf(std::span<const UnreachedBlock> later) {
  const HolderTree::Id moving = holders_.Root(kUnknown, "memory that changed while it was read");
  for (BlockId block = 0; block < blocks_->size(); ++block) {
    if (graph_->HolderOf(block) != HolderTree::kNone) continue;
    const UnreachedBlock now = Identify(block);
    while (!later.empty() && later[0].start < now.start) later = later.subspan(1);
    if (later.empty() || later[0] != now) graph_->AddRoot(now.start, moving);
  }
  graph_->FollowAll();
}

// Without stopping a thread, only the arguments of its system call can be read, and the compiler
// may keep the one pointer to a local container in another register. That explains about one large
// structure for each thread, but not the many that a leak leaves.
void HeapPass::DoubtWhatRegistersMayHold() {
  constexpr size_t kSavedRegisters = 6;
  const std::vector<BlockId> heads = graph_->HeadsOfLargeRests();
  if (heads.size() > image_.threads().size() + kSavedRegisters) return;
  const HolderTree::Id root = holders_.Root(kUnknown, "a thread's register, or else nothing");
  for (const BlockId head : heads) graph_->AddRoot((*blocks_)[head].start, root);
  graph_->FollowAll();
}

Inspection HeapPass::Finish() {
  Show("adding up");
  // In a running process, one pass also misses the blocks whose pointers moved meanwhile.
  const bool can_tell_lost = image_.missing_bytes() == 0 && request_.finds_lost;
  if (can_tell_lost && image_.IsLive()) DoubtWhatRegistersMayHold();
  graph_->HoldTheRest(can_tell_lost ? holders_.Root(kLost, "")
                                    : holders_.Root(kUnknown, "nothing that could be read"));

  Inspection inspection{.memory = memory_, .allocators = heaps_.allocators};
  inspection.groups =
      GroupBlocks({image_, *blocks_, *kinds_, *graph_, holders_, is_owned_by_java_, java_,
                   request_.samples, request_.wants_examples, request_.inherited});
  double resident = 0;
  for (const BlockGroup& group : inspection.groups) {
    if (!group.IsInMalloc()) continue;
    inspection.in_use += group.bytes();
    resident += group.resident;
  }
  double own_blocks = static_cast<double>(blocks_->size());
  for (BlockId block = 0; block < blocks_->size() && !request_.inherited.empty(); ++block) {
    if (!IsInherited((*blocks_)[block], request_.inherited)) continue;
    resident += static_cast<double>(image_.ResidentBytes((*blocks_)[block]));
    --own_blocks;
  }
  inspection.in_use +=
      static_cast<double>(heaps_.header_bytes) *
      (request_.inherited.empty() ? 1 : own_blocks / std::max<double>(blocks_->size(), 1));
  inspection.unread = static_cast<double>(heaps_.unfound_bytes);
  int64_t unread_resident = 0;
  for (const AddressRange& range : heaps_.unread) {
    inspection.unread += static_cast<double>(range.size());
    unread_resident += static_cast<int64_t>(image_.ResidentBytes(range));
  }

  auto& parts = inspection.memory.parts;
  const auto take = [&](Breakdown::Part part, int64_t bytes) {
    parts[kAllocatorsPart] -= parts[part] = std::min(bytes, parts[kAllocatorsPart]);
  };
  take(Breakdown::kMallocLive, static_cast<int64_t>(resident) + heaps_.header_bytes);
  take(Breakdown::kUnexplained, unread_resident);
  for (const auto& [size, totals] : heaps_.size_classes) inspection.size_classes.push_back(totals);
  if (vm_ != nullptr) inspection.tracked = vm_->Tracking(heaps_.blocks);
  if (java_.shortfall) inspection.warnings.push_back(*java_.shortfall);
  return inspection;
}

}  // namespace seep
