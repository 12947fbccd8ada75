#include "report/inspect/java_heap/java_vm.h"

#include <fmt/format.h>

#include "report/inspect/java_heap/memory_tracking.h"
#include "report/model/units.h"

namespace seep {
namespace {

// After a trace that missed some references, what seemed to be garbage may be in use.
void DoubtGarbage(HolderTree::Id unknown, HolderTree& holders, JavaTrace& trace) {
  const auto doubt = [&](HolderTree::Id& holder) {
    if (holders.IsGarbage(holder)) holder = holders.Step(unknown, holders.JavaOwner(holder), true);
  };
  for (JavaTrace::Owned& owned : trace.native) doubt(owned.holder);
  for (JavaTrace::MappedBuffer& buffer : trace.mapped_buffers) doubt(buffer.holder);
  for (auto loader = trace.loaders.begin(); loader != trace.loaders.end(); ++loader)
    doubt(loader.value());
}

// A reference may move past a trace, so a second one has to miss an owner too before it is garbage.
// The first entry for an address is the one that counts.
void AddLiveOwners(const HolderTree& holders, const JavaTrace& second, JavaTrace& trace) {
  const auto is_live = [&](const auto& owner) { return !holders.IsGarbage(owner.holder); };
  std::ranges::copy_if(second.native, std::back_inserter(trace.native), is_live);
  std::ranges::copy_if(second.mapped_buffers, std::back_inserter(trace.mapped_buffers), is_live);
  for (const auto& [loader, holder] : second.loaders) {
    const auto [known, added] = trace.loaders.try_emplace(loader, holder);
    if (holders.IsGarbage(known->second)) known.value() = holder;
  }
}

}  // namespace

std::unique_ptr<JavaVm> JavaVm::Find(const MemoryImage& image, LoadedModules& modules) {
  const LoadedModule* library = modules.Named("libjvm.so");
  auto vm = library == nullptr ? nullptr : std::make_unique<JavaVm>(image, modules, *library);
  return vm != nullptr && vm->tables_.Has("Universe::_collectedHeap") ? std::move(vm) : nullptr;
}

JavaVm::JavaVm(const MemoryImage& image, LoadedModules& modules, const LoadedModule& library)
    : image_(image),
      library_(library),
      memory_(image),
      tables_(modules, library, memory_),
      layout_(tables_, memory_) {}

std::string JavaVm::Release() {
  return memory_.Text(memory_.Word(tables_.Field("Abstract_VM_Version::_s_vm_release")), 80);
}

void JavaVm::ClaimKnownAreas(AreaMap& areas) {
  // ZGC maps its heap from a file in memory, wherever there is room.
  for (const Region& region : image_.regions()) {
    if (region.path.starts_with("/memfd:java_heap")) areas.Claim(region, Breakdown::kJavaHeap);
  }
  if (!tables_.IsOn("UseZGC")) areas.Claim(layout_.heap(), Breakdown::kJavaHeap);

  // JDK 8 has one code heap, and no bounds.
  const uint64_t space =
      memory_.Word(tables_.Field("CodeCache::_heap")) + tables_.Field("CodeHeap::_memory");
  const bool has_bounds = tables_.Has("CodeCache::_low_bound");
  const auto bound = [&](const char* of_cache, const char* of_space) {
    return memory_.Word(has_bounds ? tables_.Field(of_cache) : space + tables_.Field(of_space));
  };
  areas.Claim({bound("CodeCache::_low_bound", "VirtualSpace::_low_boundary"),
               bound("CodeCache::_high_bound", "VirtualSpace::_high_boundary")},
              Breakdown::kCodeCache);
}

uint32_t JavaVm::CountCollections() {
  memory_.Forget();
  return memory_.Get<uint32_t>(memory_.Word(tables_.Field("Universe::_collectedHeap")) +
                               tables_.Field("CollectedHeap::_total_collections"));
}

JavaOwners JavaVm::FindOwners(HolderTree& holders, const std::function<bool(uint64_t)>& is_in_block,
                              uint64_t most_references, AreaMap& areas) {
  constexpr int kMostAttempts = 4;
  JavaOwners owners;
  std::optional<JavaClasses> classes;
  const auto is_live = [&](const auto& owner) { return !holders.IsGarbage(owner.holder); };
  // A collection moves objects, so a trace that one has crossed is made again while that is cheap.
  for (uint64_t attempt = 1, spent = 0;; ++attempt) {
    const uint32_t collections = CountCollections();
    classes.emplace(tables_, layout_, memory_);
    if (tables_.IsOn("UseZGC")) {
      owners.shortfall = {"java_heap_unread",
                          "seep cannot follow ZGC's references from outside, so it does not name "
                          "the Java objects that own native memory. Unless ZGC is generational, "
                          "the kernel counts each page of its heap up to three times."};
      break;
    }
    const VmHandles handles = FindVmHandles(tables_, library_, image_, memory_);
    const TraceContext context{image_,  memory_, tables_,     layout_,        *classes,
                               handles, holders, is_in_block, most_references};
    owners.trace = TraceJavaHeap(context);
    const bool has_moved = owners.trace.has_broken_references || CountCollections() != collections;
    spent += owners.trace.references;
    if (owners.trace.is_cut_short) {
      owners.shortfall = {
          "java_heap_unread",
          fmt::format("seep followed the first {} in the Java heap, so some owners "
                      "are not named. --references follows all, and takes longer.",
                      FormatCount(static_cast<double>(most_references), "reference"))};
    } else if (has_moved && image_.IsLive() && attempt < kMostAttempts && spent < most_references) {
      continue;
    } else if (has_moved) {
      owners.shortfall = {"java_heap_unread",
                          "The Java heap was being collected, or could not be read in full, so "
                          "some owners may not be named."};
    } else if (image_.IsLive() && !std::ranges::all_of(owners.trace.native, is_live)) {
      memory_.Forget();
      AddLiveOwners(holders, TraceJavaHeap(context), owners.trace);
    }
    break;
  }
  std::stable_partition(owners.trace.native.begin(), owners.trace.native.end(), is_live);
  std::stable_partition(owners.trace.mapped_buffers.begin(), owners.trace.mapped_buffers.end(),
                        is_live);

  // A loader has one ClassLoaderData for its classes, and one more for each hidden class.
  std::map<uint64_t, LoaderSize> sizes;
  for (const auto& [data, size] : ClaimMetaspace(tables_, *classes, image_, memory_, areas)) {
    LoaderSize& sum =
        sizes[layout_.HandleAt(data + tables_.Field("ClassLoaderData::_class_loader"))];
    sum.resident += size.resident;
    sum.classes += size.classes;
  }
  const HolderTree::Id unreached = owners.shortfall
                                       ? holders.Root(Holder::Root::kUnknown, "the Java heap")
                                       : holders.Root(Holder::Root::kGarbage, kGarbageRoot);
  if (owners.shortfall) DoubtGarbage(unreached, holders, owners.trace);
  for (const auto& [loader, size] : sizes) {
    const auto type =
        layout_.heap().Contains(loader) ? classes->Find(layout_.ClassOf(loader)) : std::nullopt;
    if (!type || classes->all()[*type].IsBuiltInLoader()) continue;
    const auto reached = owners.trace.loaders.find(loader);
    owners.loaders.push_back({classes->all()[*type].SimpleName(),
                              reached != owners.trace.loaders.end() ? reached->second : unreached,
                              size});
  }
  return owners;
}

std::vector<Inspection::Tracked> JavaVm::Tracking(std::span<const AddressRange> blocks) {
  return ReadMemoryTracking(tables_, library_, image_, memory_, blocks);
}

}  // namespace seep
