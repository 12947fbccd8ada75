#include "report/read/import/dump_series.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>

#include "report/model/frames.h"
#include "report/read/import/heap_dump.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

// Files that follow each other faster than this were copied, and have lost their times.
constexpr double kShortestMeanGap = 0.02;

// The parts of a dump's name. jemalloc writes PREFIX.PID.SEQUENCE.KIND.heap, and gperftools
// PREFIX.SEQUENCE.heap.
struct DumpName {
  std::string series;
  int pid = 0;
  std::optional<uint64_t> sequence;
  bool may_be_at_exit = true;
};

std::optional<uint64_t> CutNumber(std::filesystem::path& name) {
  const std::string extension = name.extension();
  TextCursor text(extension);
  uint64_t number = 0;
  if (!text.Skip(".") || !text.Decimal(number) || !text.rest().empty()) return std::nullopt;
  name = name.stem();
  return number;
}

DumpName ParseName(const std::string& path, bool is_jemalloc) {
  std::filesystem::path name = FileName(path);
  if (name.extension() == ".gz") name = name.stem();
  if (name.extension() != ".heap") return {};
  name = name.stem();
  const bool is_final = name.extension() == ".f";
  if (is_jemalloc) name = name.stem();
  const auto sequence = CutNumber(name);
  const std::string series = name;
  const auto pid = is_jemalloc ? CutNumber(name) : 0;
  if (!sequence || !pid) return {};
  return {series, static_cast<int>(*pid), sequence, is_final || !is_jemalloc};
}

// Returns a key for the process that wrote the dump, from the addresses of its first mapping and of
// libc. Those differ between processes, and never move within one.
std::string Fingerprint(const HeapDump& dump) {
  std::string text = dump.allocator;
  for (const MappedCode& code : dump.code) {
    if (&code == dump.code.data() || FileName(code.path).starts_with("libc.so")) {
      text += fmt::format(" {:x}", code.start);
    }
  }
  return text;
}

// jeprof names a stack's first address as it is, and the others by the byte before.
void NameBySymbols(const HeapDump& dump, uint64_t address, Location& location) {
  constexpr std::string_view kSeparator = "--";
  constexpr size_t kMostInlined = 64;
  auto symbol = dump.symbols.find(address - 1);
  if (symbol == dump.symbols.end()) symbol = dump.symbols.find(address);
  if (symbol == dump.symbols.end() || !location.positions.empty()) return;
  for (std::string_view rest = symbol->second;
       !rest.empty() && location.positions.size() < kMostInlined;) {
    const std::string_view name = rest.substr(0, rest.find(kSeparator));
    rest.remove_prefix(std::min(rest.size(), name.size() + kSeparator.size()));
    if (!name.starts_with("0x") && name != "??")
      location.positions.insert(location.positions.begin(), SourcePosition{std::string(name)});
  }
}

std::vector<ImportBuilder::SeriesAmounts> Resolve(const HeapDump& dump, const InputFile& file,
                                                  ImportBuilder& builder) {
  CodeMap map(dump.code, file, builder);
  std::vector<ImportBuilder::SeriesAmounts> amounts;
  std::vector<uint32_t> stack;
  for (const HeapDump::Sample& sample : dump.samples) {
    stack.clear();
    for (const uint64_t address : std::span(dump.addresses).subspan(sample.first, sample.depth)) {
      if (address == 0) continue;
      stack.push_back(map.LocateCall(address));
      NameBySymbols(dump, address, builder.profile().locations[stack.back()]);
    }
    amounts.push_back({builder.SeriesOf(stack, sample.thread), sample.live, sample.allocated});
  }
  return amounts;
}

std::string WithoutDigits(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isdigit(c) != 0; });
  return text;
}

bool AreApart(double first, double last, size_t count) {
  return last - first >= kShortestMeanGap * static_cast<double>(count - 1);
}

}  // namespace

void DumpSeries::Add(InputFile& file) {
  const HeapDump dump = ReadHeapDump(file);
  const DumpName name = ParseName(file.name(), dump.allocator == "jemalloc");
  // Profiles of growth make no series, since they have no verdict.
  const std::string key = dump.is_of_growth ? file.name() : Fingerprint(dump) + name.series;
  const auto [entry, added] = index_.try_emplace(key, all_.size());
  if (added)
    all_.push_back(
        {ImportBuilder(dump.allocator + (dump.is_of_growth ? " growth profile" : " dump"))});
  Series& series = all_[entry->second];
  Profile& profile = series.builder.profile();
  profile.import->has_allocated |= dump.has_allocated;
  profile.import->has_live = !dump.is_of_growth;
  profile.process.pid = name.pid;
  profile.process.allocator = dump.allocator == "jemalloc" ? "jemalloc" : "tcmalloc";
  if (dump.code.empty() && !dump.samples.empty()) {
    profile.warnings.push_back(
        {"no_names",
         file.name() + " lists no mapped code, so its frames have no names. It may be cut off."});
  }
  series.dumps.push_back(
      {{file.name(), file.modified_seconds(), Resolve(dump, file, series.builder)},
       name.sequence,
       name.may_be_at_exit});
}

// Puts the dumps in time order and drops repeats. It trusts the numbers in their names most,
// because a shell sorts "10" before "2" and copying changes the files' times.
void DumpSeries::Order(std::vector<Dump>& dumps) {
  const auto seconds = [](const Dump& dump) { return dump.snapshot.seconds; };
  const auto [first, last] = std::ranges::minmax_element(dumps, {}, seconds);
  const bool are_numbered = std::ranges::all_of(dumps, [&](const Dump& dump) {
    return WithoutDigits(dump.snapshot.file) == WithoutDigits(dumps[0].snapshot.file);
  });
  if (dumps[0].sequence) {
    std::ranges::stable_sort(dumps, {}, &Dump::sequence);
  } else if (are_numbered) {
    std::ranges::stable_sort(dumps, [](const Dump& a, const Dump& b) {
      return strverscmp(a.snapshot.file.c_str(), b.snapshot.file.c_str()) < 0;
    });
  } else if (AreApart(seconds(*first), seconds(*last), dumps.size())) {
    std::ranges::stable_sort(dumps, {}, seconds);
  }
  const auto repeated = std::unique(dumps.begin(), dumps.end(), [](const Dump& a, const Dump& b) {
    return a.sequence ? a.sequence == b.sequence : a.snapshot.file == b.snapshot.file;
  });
  dumps.erase(repeated, dumps.end());
}

Profile DumpSeries::Finish(Series& series) {
  Order(series.dumps);
  std::vector<ImportBuilder::Snapshot> snapshots;
  snapshots.reserve(series.dumps.size());
  for (Dump& dump : series.dumps) snapshots.push_back(std::move(dump.snapshot));
  Profile& profile = series.builder.profile();
  const double start = snapshots[0].seconds;
  const bool has_times = std::ranges::is_sorted(snapshots, {}, &ImportBuilder::Snapshot::seconds) &&
                         AreApart(start, snapshots.back().seconds, snapshots.size());
  profile.import->has_times = has_times;
  double longest_gap = 0;
  double last_gap = 0;
  for (size_t at = 0; at < snapshots.size(); ++at) {
    snapshots[at].seconds = has_times ? snapshots[at].seconds - start : static_cast<double>(at);
    longest_gap = std::max(longest_gap, last_gap);
    last_gap = at == 0 ? 0 : snapshots[at].seconds - snapshots[at - 1].seconds;
  }
  if (snapshots.size() > 1) {
    // gperftools dumps on new peaks, so a long wait for the last one is a sign of staying level.
    if (series.dumps.back().may_be_at_exit && last_gap <= 2 * longest_gap) {
      profile.process.ending = Process::Ending::kExited;
    }
    if (!has_times) {
      profile.warnings.push_back(
          {"no_times",
           "The files' modification times do not tell when the dumps were written, so rates are "
           "per dump. Copy dumps with cp -p, rsync -t or tar to keep the times."});
    }
  }
  return series.builder.Finish(std::move(snapshots));
}

std::vector<Profile> DumpSeries::Finish() {
  std::vector<Profile> profiles;
  profiles.reserve(all_.size());
  for (Series& series : all_) profiles.push_back(Finish(series));
  return profiles;
}

}  // namespace seep
