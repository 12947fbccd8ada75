// The profile has the sample types of Go's, which Pyroscope and Parca expect.
#include "report/write/monitoring/pprof.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <array>
#include <chrono>
#include <cmath>
#include <map>
#include <protozero/pbf_builder.hpp>

#include "report/model/error.h"
#include "report/model/escaping.h"
#include "report/model/flat_map.h"
#include "report/model/pprof_schema.h"
#include "report/write/wording/difference_wording.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

template <typename Message>
using Builder = protozero::pbf_builder<Message>;

using SampleType = std::pair<std::string_view, std::string_view>;

std::vector<SampleType> SampleTypesOf(Event event) {
  if (const EventInfo& info = InfoOf(event); !info.stays_live)
    return {{info.pprof_count_type, "count"}, {info.pprof_value_type, UnitName(info.unit)}};
  return {{"alloc_objects", "count"},
          {"alloc_space", "bytes"},
          {"inuse_objects", "count"},
          {"inuse_space", "bytes"}};
}

// Grafana Alloy knows a sample only by the addresses of its frames and by its labels, from one
// scrape to the next. Real addresses would not do: Java frames have none, inlined frames share one,
// and they differ between processes. So a frame's address is a hash of what it shows.
constexpr uint64_t kAddressLimit = uint64_t{1} << 62;

uint64_t AddressOf(const Frame& frame) {
  const std::string text =
      fmt::format("{}\n{}\n{}\n{}", frame.function, frame.file, frame.line, frame.module);
  return 1 + std::hash<std::string>()(text) % (kAddressLimit - 1);
}

// Returns when the last of the processes showed what the report shows.
double UnixTimeOf(const Report& report) {
  const bool is_moment = StaysLive(report.view().event);
  const double start = report.profile.process.start_unix_seconds;
  if (start <= 0) return 0;
  if (report.replicas.empty())
    return start + report.verdict.clock.origin + (is_moment ? report.view().seconds : 0);
  double time = is_moment ? 0 : start;
  for (const Replica& replica : report.replicas) {
    const double own = replica.profile->process.start_unix_seconds + replica.verdict.clock.origin;
    time = is_moment ? std::max(time, own + replica.verdict.seconds) : std::min(time, own);
  }
  return time;
}

std::string Gzipped(std::string& bytes) {
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWithGzipHeader, MAX_MEM_LEVEL,
               Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  const int status = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw Error("cannot compress the profile: {}", zError(status));
  packed.resize(stream.total_out);
  return packed;
}

class Encoder {
 public:
  explicit Encoder(const Profile& source, const View& view = {})
      : is_cumulative_(!StaysLive(view.event)) {
    String("");
    for (const auto& [type, unit] : SampleTypesOf(view.event))
      AddType(pprof::Profile::kSampleType, type, unit);
    const bool is_sampled = InfoOf(view.event).is_periodic && view.total.count > 0;
    const auto [type, unit] = is_cumulative_ ? SampleTypesOf(view.event)[is_sampled ? 1 : 0]
                                             : SampleType{"space", "bytes"};
    AddType(pprof::Profile::kPeriodType, type, unit);
    // The values are estimates of the whole already.
    profile_.add_int64(pprof::Profile::kPeriod,
                       is_sampled ? std::llround(view.total.value / view.total.count) : 1);
    if (is_cumulative_)
      profile_.add_int64(pprof::Profile::kDurationNanos, std::llround(view.seconds * 1e9));
    // The first mapping is taken for the program.
    const auto program = std::ranges::find_if(source.modules, &ModuleFile::is_program);
    MappingOf(program != source.modules.end() ? *program : ModuleFile{source.process.program});
  }

  void AddComment(const std::string& text) {
    profile_.add_int64(pprof::Profile::kComment, String(text));
  }

  // Pyroscope rejects a time in the future, and the recording may be from a clock that is ahead.
  void SetTime(double unix_seconds) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    if (unix_seconds > 0)
      profile_.add_int64(pprof::Profile::kTimeNanos,
                         std::llround(std::min(unix_seconds, now.count()) * 1e9));
  }

  void Add(const PprofSample& sample) {
    const std::array<int64_t, 4>& values = sample.values;
    if (values == std::array<int64_t, 4>{}) return;
    std::vector<uint64_t> locations;
    std::vector<std::pair<int64_t, int64_t>> labels{{String("kind"), String(KindKey(sample.kind))}};
    for (const Frame* frame : *sample.stack) {
      if (frame->kind == FrameKind::kClass && sample.kind == KindOf(Event::kWall)) {
        labels.emplace_back(String("state"), String(frame->function));
        continue;
      }
      // As in other heap profiles, the leaf is the allocator's caller.
      if (frame->kind != FrameKind::kEntryPoint || sample.stack->size() == 1)
        locations.push_back(LocationOf(*frame));
    }
    if (!sample.thread.empty()) labels.emplace_back(String("thread"), String(sample.thread));
    if (sample.is_leak) labels.emplace_back(String("verdict"), String("leak"));

    Builder<pprof::Sample> message(profile_, pprof::Profile::kSample);
    message.add_packed_uint64(pprof::Sample::kLocationId, locations.begin(), locations.end());
    message.add_packed_int64(pprof::Sample::kValue, values.begin() + (is_cumulative_ ? 2 : 0),
                             values.end());
    for (const auto& [key, text] : labels) {
      Builder<pprof::Label> label(message, pprof::Sample::kLabel);
      label.add_int64(pprof::Label::kKey, key);
      label.add_int64(pprof::Label::kText, text);
    }
  }

  void Write(std::string_view default_type, std::ostream& out) {
    profile_.add_int64(pprof::Profile::kDefaultSampleType, String(default_type));
    out << Gzipped(bytes_.append(string_table_));
  }

 private:
  int64_t String(std::string_view text) {
    const auto [entry, added] = strings_.try_emplace(std::string(text), strings_.size());
    if (added)
      Builder<pprof::Profile>(string_table_).add_string(pprof::Profile::kString, Printable(text));
    return entry->second;
  }

  void AddType(pprof::Profile field, std::string_view type, std::string_view unit) {
    Builder<pprof::ValueType> message(profile_, field);
    message.add_int64(pprof::ValueType::kType, String(type));
    message.add_int64(pprof::ValueType::kUnit, String(unit));
  }

  uint64_t MappingOf(const ModuleFile& module) {
    const auto [entry, added] =
        mappings_.try_emplace({module.path, module.build_id}, mappings_.size() + 1);
    if (!added) return entry->second;
    const std::vector<uint8_t> build_id(module.build_id.begin(), module.build_id.end());
    Builder<pprof::Mapping> message(profile_, pprof::Profile::kMapping);
    message.add_uint64(pprof::Mapping::kId, entry->second);
    message.add_uint64(pprof::Mapping::kLimit, kAddressLimit);
    message.add_int64(pprof::Mapping::kFileName, String(module.path));
    message.add_int64(pprof::Mapping::kBuildId,
                      String(fmt::format("{:02x}", fmt::join(build_id, ""))));
    // These flags keep pprof from putting its own guesses in place of the names.
    for (const auto field : {pprof::Mapping::kHasFunctions, pprof::Mapping::kHasFileNames,
                             pprof::Mapping::kHasLineNumbers, pprof::Mapping::kHasInlineFrames}) {
      message.add_bool(field, true);
    }
    return entry->second;
  }

  uint64_t FunctionOf(const Frame& frame) {
    const int64_t name = String(frame.function);
    const int64_t file = String(frame.file);
    const auto [entry, added] = functions_.try_emplace(name << 32 | file, functions_.size() + 1);
    if (!added) return entry->second;
    // The function has no system name. Given an equal one, pprof would cut off "<init>" as if it
    // were a template's arguments.
    Builder<pprof::Function> message(profile_, pprof::Profile::kFunction);
    message.add_uint64(pprof::Function::kId, entry->second);
    message.add_int64(pprof::Function::kName, name);
    message.add_int64(pprof::Function::kFileName, file);
    return entry->second;
  }

  uint64_t LocationOf(const Frame& frame) {
    const auto [entry, added] = locations_.try_emplace(&frame, locations_.size() + 1);
    if (!added) return entry->second;
    const uint64_t mapping = frame.module.empty() ? 0 : MappingOf(*frame.module_file);
    const uint64_t function = FunctionOf(frame);
    Builder<pprof::Location> message(profile_, pprof::Profile::kLocation);
    message.add_uint64(pprof::Location::kId, entry->second);
    message.add_uint64(pprof::Location::kMappingId, mapping);
    message.add_uint64(pprof::Location::kAddress, AddressOf(frame));
    Builder<pprof::Line> line(message, pprof::Location::kLine);
    line.add_uint64(pprof::Line::kFunctionId, function);
    line.add_int64(pprof::Line::kLine, frame.line);
    return entry->second;
  }

  bool is_cumulative_;
  std::string bytes_;
  Builder<pprof::Profile> profile_{bytes_};
  std::string string_table_;
  FlatMap<std::string, int64_t> strings_;
  std::map<std::pair<std::string, std::string>, uint64_t> mappings_;
  FlatMap<int64_t, uint64_t> functions_;
  FlatMap<const Frame*, uint64_t> locations_;
};

}  // namespace

void PprofSum::Add(const PprofSample& sample) {
  std::vector<size_t>& places = places_[sample.stack];
  for (const size_t place : places) {
    PprofSample& known = samples_[place];
    if (known.thread != sample.thread || known.kind != sample.kind ||
        known.is_leak != sample.is_leak)
      continue;
    std::ranges::transform(known.values, sample.values, known.values.begin(), std::plus{});
    return;
  }
  places.push_back(samples_.size());
  samples_.push_back(sample);
}

std::vector<PprofSample> SamplesOf(const Report& report) {
  PprofSum sum;
  const auto gather = [&](ViewKind kind, size_t first_value) {
    if (!report.views.contains(kind)) return;
    for (const View::Entry& entry : report.views.at(kind).stacks) {
      PprofSample sample{entry.stack, entry.thread, entry.kind, entry.is_leak};
      sample.values[first_value] = std::llround(entry.amount.count);
      sample.values[first_value + 1] = std::llround(entry.amount.value);
      sum.Add(sample);
    }
  };
  gather(report.chosen == ViewKind::kAllocated ? ViewKind::kLive : report.chosen, 2);
  gather(ViewKind::kAllocated, 0);
  return std::move(sum.samples());
}

void WriteHeapProfile(std::span<const PprofSample> samples, const Profile& source,
                      double unix_seconds, std::ostream& out) {
  Encoder encoder(source);
  encoder.SetTime(unix_seconds);
  for (const PprofSample& sample : samples) encoder.Add(sample);
  encoder.Write("inuse_space", out);
}

void WritePprof(const Report& report, std::ostream& out) {
  const bool shows_allocated = report.chosen == ViewKind::kAllocated;
  const View& view = report.view();
  Encoder encoder(report.profile, view);
  encoder.AddComment(Headline(report));
  encoder.AddComment(ViewTitle(report.view()));
  encoder.SetTime(UnixTimeOf(report));
  for (const PprofSample& sample : SamplesOf(report)) encoder.Add(sample);
  encoder.Write(shows_allocated ? "alloc_space" : SampleTypesOf(view.event).back().first, out);
}

void WritePprof(const Difference& difference, std::ostream& out) {
  Encoder encoder(difference.after.profile);
  encoder.AddComment(Headline(difference));
  for (const Change& change : difference.stacks) {
    encoder.Add({.stack = change.stack,
                 .kind = change.kind,
                 .values = {0, 0, std::llround(change.blocks()), std::llround(change.bytes())}});
  }
  encoder.Write("inuse_space", out);
}

}  // namespace seep
