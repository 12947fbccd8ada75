#include "report/inspect/grouping.h"

#include <map>

namespace seep {
namespace {

using Form = BlockGroup::Form;

constexpr size_t kMostGroups = 500;
constexpr size_t kMostHoldings = 40;
constexpr size_t kMostExamples = 3;
constexpr size_t kExampleBytes = 64;
// Among the untyped blocks of one holder, a size with this share is a group of its own.
constexpr double kOwnGroupShare = 0.2;
// Untyped blocks are named by their content if this share of them agree.
constexpr double kAgreeingShare = 2.0 / 3;
constexpr const char* kMixed = "mixed content";

// The blocks of one holder, size and kind.
struct Cell {
  struct Key {
    HolderTree::Id holder;
    uint64_t size;
    KindId kind;
    auto operator<=>(const Key&) const = default;
  };

  Key key{};
  double blocks = 0;
  double owned_by_java = 0;
  double resident = 0;
  uint64_t example = 0;
  std::vector<uint32_t> sampled_series;

  double bytes() const { return blocks * static_cast<double>(key.size); }
};

struct CellHash {
  size_t operator()(const Cell::Key& key) const {
    return ScatteringHash<uint64_t>()((uint64_t{key.holder} << 32 | key.kind) * 31 +
                                      (key.size << 17));
  }
};

std::vector<Cell> CountCells(const GroupingInput& input) {
  std::vector<Cell> cells;
  tsl::robin_map<Cell::Key, size_t, CellHash> places;
  const auto cell_of = [&](BlockId block) -> Cell& {
    const Cell::Key key{input.graph.HolderOf(block), input.blocks[block].size(),
                        input.kinds.Of(block)};
    const auto [place, added] = places.try_emplace(key, cells.size());
    if (added) cells.push_back({.key = key, .example = input.blocks[block].start});
    return cells[place->second];
  };
  for (BlockId block = 0; block < input.blocks.size(); ++block) {
    if (IsInherited(input.blocks[block], input.inherited)) continue;
    Cell& cell = cell_of(block);
    ++cell.blocks;
    cell.owned_by_java += input.is_owned_by_java[block] ? 1 : 0;
    cell.resident += static_cast<double>(input.image.ResidentBytes(input.blocks[block]));
  }
  // A sample that has been freed since may have left its place to a block of another size.
  for (const LiveSample& sample : input.samples) {
    const std::optional<BlockId> block = input.blocks.Find(sample.address);
    if (!block) continue;
    const uint64_t room = input.blocks[*block].end - sample.address;
    const uint64_t slack =
        64 + sample.size / 4 + (sample.size > kSmallestPageBytes ? kSmallestPageBytes : 0);
    if (room >= sample.size && room - sample.size <= slack)
      cell_of(*block).sampled_series.push_back(sample.series);
  }
  std::ranges::sort(cells, {}, &Cell::key);
  return cells;
}

// Returns what the memory of a Java class is called.
std::string OwnedName(const std::string& owner) {
  if (owner.starts_with("Direct") && owner.find("Buffer") != std::string::npos &&
      !owner.ends_with("Pool") && !owner.ends_with("Cache"))
    return "direct buffer";
  for (const char* type : {"NativeMemorySegmentImpl", "ConfinedSession", "SharedSession",
                           "ImplicitSession", "ArenaImpl"}) {
    if (owner == type) return "FFM memory segment";
  }
  return "native handle of " + owner;
}

double BytesOf(std::span<const Cell> cells) {
  double bytes = 0;
  for (const Cell& cell : cells) bytes += cell.bytes();
  return bytes;
}

// Calls visit(run) for each run of cells that have the same value of the projection.
template <typename Project, typename Visit>
void ForEachRun(std::span<const Cell> cells, Project project, Visit visit) {
  while (!cells.empty()) {
    const auto end = std::ranges::find_if(
        cells, [&](const Cell& cell) { return project(cell.key) != project(cells[0].key); });
    visit(std::span<const Cell>(cells.begin(), end));
    cells = {end, cells.end()};
  }
}

void AddTo(Holding& sum, const Holding& part) {
  sum.bytes += part.bytes;
  sum.blocks += part.blocks;
  sum.count += part.count;
}

// Joins all but the largest holdings. What is lost, or garbage, stays so.
void JoinSmallest(std::vector<Holding>& holdings) {
  std::ranges::stable_sort(holdings, std::greater{}, &Holding::bytes);
  if (holdings.size() <= kMostHoldings) return;
  std::map<Holder::Root, Holding> rest;
  for (const Holding& holding : std::span(holdings).subspan(kMostHoldings))
    AddTo(rest[holding.holder.root], holding);
  holdings.resize(kMostHoldings);
  for (auto& [root, holding] : rest) {
    holding.holder = {root, {root == Holder::Root::kLost ? "other blocks" : "others"}};
    holdings.push_back(std::move(holding));
  }
  std::ranges::stable_sort(holdings, std::greater{}, &Holding::bytes);
}

class Grouper {
 public:
  explicit Grouper(const GroupingInput& input) : input_(input) {}

  std::vector<BlockGroup> Run() {
    std::vector<Cell> untyped;
    for (Cell& cell : CountCells(input_)) {
      const BlockKind& kind = input_.kinds[cell.key.kind];
      const HolderTree::Name owner = input_.holders.JavaOwner(cell.key.holder);
      if (kind.form != Form::kStructure && input_.holders.RootName(cell.key.holder) == kJvmRoot) {
        Add({Form::kStructure, "block of the JVM itself"}, cell, cell.blocks);
      } else if (kind.form != Form::kUntyped) {
        Add({kind.form, kind.name}, cell, kind.is_counted ? cell.blocks : 0);
      } else if (owner != HolderTree::kNoName) {
        Add({Form::kStructure, OwnedName(input_.holders.TextOf(owner))}, cell, cell.owned_by_java);
      } else {
        untyped.push_back(std::move(cell));
      }
    }
    ForEachRun(untyped, std::mem_fn(&Cell::Key::holder),
               [this](std::span<const Cell> held) { AddUntyped(held); });
    AddMappedBuffers();
    for (const JavaOwners::Loader& loader : input_.java.loaders) {
      const auto bytes = static_cast<double>(loader.size.resident);
      Add({Form::kClassLoaders, loader.type}, loader.holder,
          {{}, bytes, static_cast<double>(loader.size.classes), 1}, bytes, bytes);
    }
    return Finish();
  }

 private:
  struct GroupKey {
    Form form;
    std::string name;
    // These two tell untyped groups apart. The size is 0 for the mixed rest.
    HolderTree::Id holder = HolderTree::kNone;
    uint64_t size = 0;
    auto operator<=>(const GroupKey&) const = default;
  };
  struct Totals {
    BlockGroup group;
    std::map<HolderTree::Id, Holding> holdings;
    std::vector<AddressRange> examples;
    double bytes = 0;
  };

  Totals& Add(const GroupKey& key, HolderTree::Id holder, const Holding& part, double size,
              double resident) {
    Totals& totals = groups_.try_emplace(key, Totals{{key.form, key.name, size}}).first->second;
    totals.group.smallest = std::min(totals.group.smallest, size);
    totals.group.largest = std::max(totals.group.largest, size);
    totals.group.resident += resident;
    totals.bytes += part.bytes;
    Holding& holding = totals.holdings[holder];
    AddTo(holding, part);
    std::ranges::copy(part.sampled_series, std::back_inserter(holding.sampled_series));
    return totals;
  }

  void Add(const GroupKey& key, const Cell& cell, double count) {
    Totals& totals =
        Add(key, cell.key.holder, {{}, cell.bytes(), cell.blocks, count, cell.sampled_series},
            static_cast<double>(cell.key.size), cell.resident);
    if (input_.wants_examples && totals.examples.size() < kMostExamples)
      totals.examples.push_back({cell.example, cell.example + cell.key.size});
  }

  // Blocks of one holder and size are most likely of one type, whatever each happens to hold.
  void AddUntyped(std::span<const Cell> held) {
    const double all = BytesOf(held);
    std::vector<std::span<const Cell>> sizes;
    ForEachRun(held, std::mem_fn(&Cell::Key::size), [&](std::span<const Cell> sized) {
      if (!sizes.empty() && BytesOf(sized) < BytesOf(sizes.back()) &&
          IsRoundedUp(static_cast<double>(sizes.back()[0].key.size),
                      static_cast<double>(sized[0].key.size))) {
        sizes.back() = {sizes.back().begin(), sized.end()};
      } else {
        sizes.push_back(sized);
      }
    });
    for (const std::span<const Cell> sized : sizes) {
      std::map<KindId, double> by_kind;
      for (const Cell& cell : sized) by_kind[cell.key.kind] += cell.bytes();
      const auto [kind, agreeing] =
          *std::ranges::max_element(by_kind, {}, &decltype(by_kind)::value_type::second);
      const double bytes = BytesOf(sized);
      const GroupKey key{
          Form::kUntyped, agreeing >= kAgreeingShare * bytes ? input_.kinds[kind].name : kMixed,
          sized[0].key.holder, bytes >= kOwnGroupShare * all ? sized[0].key.size : 0};
      for (const Cell& cell : sized) Add(key, cell, cell.blocks);
    }
  }

  // The slices and duplicates of a buffer lie within it.
  void AddMappedBuffers() {
    std::vector<JavaTrace::MappedBuffer> buffers = input_.java.trace.mapped_buffers;
    std::ranges::stable_sort(buffers, {}, [](const JavaTrace::MappedBuffer& buffer) {
      return std::pair(buffer.range.start, ~buffer.range.end);
    });
    for (uint64_t reach = 0; const auto& [range, holder] : buffers) {
      if (range.start < reach || range.size() == 0) continue;
      reach = range.end;
      const auto bytes = static_cast<double>(range.size());
      Add({Form::kMappedFiles, "mapped buffer"}, holder, {{}, bytes, 1, 1}, bytes,
          static_cast<double>(input_.image.ResidentBytes(range)));
    }
  }

  BlockGroup Describe(Totals& totals) const {
    BlockGroup group = std::move(totals.group);
    for (auto& [holder, holding] : totals.holdings) {
      holding.holder = input_.holders.Describe(holder);
      group.holdings.push_back(std::move(holding));
    }
    JoinSmallest(group.holdings);
    for (const AddressRange& block : totals.examples) {
      std::string& bytes = group.examples.emplace_back(std::min(block.size(), kExampleBytes), '\0');
      input_.image.Read(block.start, std::as_writable_bytes(std::span(bytes)));
    }
    return group;
  }

  std::vector<BlockGroup> Finish() {
    std::vector<Totals*> ranked;
    ranked.reserve(groups_.size());
    for (auto& [key, totals] : groups_) ranked.push_back(&totals);
    std::ranges::stable_sort(ranked, std::greater{}, &Totals::bytes);
    std::vector<BlockGroup> groups;
    const GroupKey rest{Form::kUntyped, kMixed};
    for (Totals* totals : ranked) {
      const BlockGroup& group = totals->group;
      if (groups.size() < kMostGroups) {
        groups.push_back(Describe(*totals));
      } else if (group.IsInMalloc()) {
        Totals& sum = Add(rest, totals->holdings.begin()->first, {}, group.largest, group.resident);
        sum.group.smallest = std::min(sum.group.smallest, group.smallest);
        for (const auto& [holder, part] : totals->holdings)
          AddTo(sum.holdings[holder], {{}, part.bytes, part.blocks, part.blocks});
      }
    }
    if (groups_.contains(rest)) groups.push_back(Describe(groups_.at(rest)));
    std::ranges::stable_sort(groups, std::greater{}, &BlockGroup::bytes);
    return groups;
  }

  const GroupingInput& input_;
  std::map<GroupKey, Totals> groups_;
};

}  // namespace

bool IsInherited(const AddressRange& block, std::span<const AddressRange> inherited) {
  const uint64_t middle = block.start + block.size() / 2;
  const auto range = std::ranges::upper_bound(inherited, middle, {}, &AddressRange::end);
  return range != inherited.end() && range->Contains(middle);
}

std::vector<BlockGroup> GroupBlocks(const GroupingInput& input) { return Grouper(input).Run(); }

}  // namespace seep
