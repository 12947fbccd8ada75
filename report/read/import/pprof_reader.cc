#include "report/read/import/pprof_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "report/model/demangle.h"
#include "report/model/flat_map.h"
#include "report/model/frames.h"
#include "report/model/pprof_schema.h"
#include "report/model/short_name.h"
#include "report/read/import/import_builder.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

using protozero::data_view;

// The numeric fields of a message, by their tags.
template <typename Tag>
class NumberFields {
 public:
  explicit NumberFields(data_view message) {
    ForEachField<Tag>(message, [this](Tag name, const Field& field) {
      const auto tag = static_cast<uint32_t>(name);
      if (tag < values_.size()) values_[tag] = field.number;
    });
  }
  uint64_t operator[](Tag tag) const { return values_[static_cast<size_t>(tag)]; }

 private:
  std::array<uint64_t, 8> values_{};
};

// Returns the resource for the label "kind" that seep writes. The JVM's mappings are told apart
// later, by their stacks.
Resource ResourceOf(std::string_view kind) {
  if (kind == "mapping" || kind == "metaspace") return Resource::kMapping;
  if (kind == "file") return Resource::kFile;
  if (kind == "thread") return Resource::kThread;
  if (kind == "pool") return Resource::kPool;
  return kind == "memory_file" ? Resource::kMemoryFile : Resource::kMalloc;
}

// Appends the numbers of a repeated field, whether it is packed or not.
void AppendNumbers(const Field& field, std::vector<uint64_t>& numbers) {
  if (field.is_number) numbers.push_back(field.number);
  ForEachRow<1>(field.bytes, [&](const auto& row) {
    if (numbers.size() > kMaxStackDepth) throw Malformed{"stack depth"};
    numbers.push_back(row[0]);
  });
}

template <typename Value>
const Value& Lookup(const FlatMap<uint64_t, Value>& table, uint64_t id, const char* what) {
  const auto entry = table.find(id);
  if (entry == table.end()) throw Malformed{what};
  return entry->second;
}

// Returns the bytes of a hexadecimal build id. Go's ids are not hexadecimal and identify no ELF
// file, so they give an empty one.
std::string BuildIdFrom(std::string_view text) {
  std::string bytes;
  for (uint64_t byte = 0; !text.empty(); text.remove_prefix(2)) {
    TextCursor pair(text.substr(0, 2));
    if (text.size() < 2 || !pair.Hexadecimal(byte) || !pair.rest().empty()) return "";
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

bool IsJvmSource(std::string_view file) {
  return file.ends_with(".java") || file.ends_with(".kt") || file.ends_with(".scala");
}

class PprofReader {
 public:
  explicit PprofReader(InputFile& file) : name_(file.name()), bytes_(file.ReadAll()) {}

  // Tables may come in any order, so each has a pass of its own.
  Profile Run() {
    using enum pprof::Profile;
    Each(kString, [this](const Field& field) { strings_.push_back(field.text()); });
    if (strings_.empty() || !strings_[0].empty()) throw Malformed{"table of strings"};
    Each(kSampleType, [this](const Field& field) { types_.push_back(TypeOf(field)); });
    Each(kPeriodType, [this](const Field& field) {
      period_type_ = TypeOf(field);
      if (period_type_.ends_with("/bytes")) {
        Each(kPeriod, [this](const Field& period) { interval_ = period.number; });
      }
    });
    ChooseColumns();
    Each(kFunction, [this](const Field& field) { ReadFunction(field.bytes); });
    Each(kMapping, [this](const Field& field) { ReadMapping(field.bytes); });
    Each(kLocation, [this](const Field& field) { ReadLocation(field.bytes); });
    ImportBuilder::Snapshot snapshot{name_};
    Each(kSample, [&](const Field& field) { snapshot.amounts.push_back(ReadSample(field.bytes)); });
    return builder_.Finish({std::move(snapshot)});
  }

 private:
  struct Columns {
    std::optional<size_t> bytes;
    std::optional<size_t> blocks;
  };
  struct Mapping {
    size_t module;
    uint64_t start;
    uint64_t offset;
  };

  template <typename Visit>
  void Each(pprof::Profile wanted, Visit visit) const {
    size_t count = 0;
    ForEachField<pprof::Profile>({bytes_.data(), bytes_.size()}, [&](auto tag, const Field& field) {
      if (tag != wanted) return;
      (wanted == pprof::Profile::kSample ? kStackLimit : kNameLimit).Check(++count);
      visit(field);
    });
  }

  const std::string& Text(uint64_t index) { return Element(strings_, index, "string index"); }

  std::string TypeOf(const Field& field) {
    const NumberFields<pprof::ValueType> type(field.bytes);
    return Text(type[pprof::ValueType::kType]) + "/" + Text(type[pprof::ValueType::kUnit]);
  }

  // Finds the columns of the live and the allocated amounts. Go and jemalloc have inuse_space and
  // alloc_space, tcmalloc has space, and others allocations.
  void ChooseColumns() {
    for (size_t at = 0; at < types_.size(); ++at) {
      const std::string& type = types_[at];
      Columns& columns = type.find("alloc") == 0 ? allocated_ : live_;
      const bool is_standard = type.starts_with("inuse_") || type.starts_with("alloc_");
      if (type.ends_with("/bytes") && (is_standard || !columns.bytes)) columns.bytes = at;
      if (type.ends_with("objects/count") && (is_standard || !columns.blocks)) columns.blocks = at;
    }
    if (!live_.bytes && !allocated_.bytes) return ChooseOtherColumns();
    builder_.profile().import->has_live = live_.bytes.has_value();
    builder_.profile().import->has_allocated = allocated_.bytes.has_value();
  }

  // Returns the event of a column such as "cpu/nanoseconds". fgprof names only its period.
  std::optional<Event> EventOfType(std::string_view type) const {
    const std::string_view name = type.substr(0, type.rfind('/'));
    if (name == "time" && period_type_.starts_with("wall")) return Event::kWall;
    if (name == "wall-time" || name == "wallclock") return Event::kWall;
    for (const EventInfo& info : format::kEventTable) {
      if (!info.stays_live && info.pprof_value_type == name) return info.event;
    }
    return std::nullopt;
  }

  // Finds the columns of a profile that is not about memory.
  void ChooseOtherColumns() {
    static const std::map<std::string_view, double> kScales = {{"count", 1},
                                                               {"nanoseconds", 1},
                                                               {"microseconds", 1e3},
                                                               {"milliseconds", 1e6},
                                                               {"seconds", 1e9}};
    allocated_ = live_ = {};
    for (size_t at = 0; at < types_.size(); ++at) {
      const std::string_view type = types_[at];
      const auto scale = kScales.find(type.substr(type.rfind('/') + 1));
      const std::optional<Event> event = EventOfType(type);
      if (event && scale != kScales.end() &&
          (InfoOf(*event).unit == Unit::kCount) == type.ends_with("/count")) {
        event_ = event;
        scale_ = scale->second;
        allocated_.bytes = at;
      } else if (type.starts_with("sample") || type.starts_with("contentions/")) {
        if (type.ends_with("/count")) allocated_.blocks = at;
      }
    }
    if (!event_ && allocated_.blocks && types_.size() == 1) {
      event_ = Event::kSamples;
      allocated_.bytes = allocated_.blocks;
    }
    if (!event_) {
      throw Error(
          "{} is a pprof file, but not one of memory, CPU time, wall time or contention. Its "
          "values are: {}",
          name_, fmt::join(types_, ", "));
    }
    builder_.CountOnly(*event_);
  }

  void ReadFunction(data_view message) {
    using enum pprof::Function;
    const NumberFields<pprof::Function> function(message);
    std::string name = Text(function[function[kName] != 0 ? kName : kSystemName]);
    if (name.starts_with("_Z") || Text(function[kSystemName]).starts_with("_Z")) {
      name = ShortName(Demangle(name));
    }
    kNameBytesLimit.Check(name_bytes_ += name.size() + Text(function[kFileName]).size());
    functions_[function[kId]] = {name, Text(function[kFileName])};
  }

  void ReadMapping(data_view message) {
    using enum pprof::Mapping;
    const NumberFields<pprof::Mapping> mapping(message);
    const std::string& path = Text(mapping[kFileName]);
    const size_t module = builder_.ModuleAt(path, BuildIdFrom(Text(mapping[kBuildId])));
    if (mappings_.empty() && FileName(path).find(".so") == std::string::npos) {
      builder_.profile().modules[module].is_program = true;
      builder_.profile().process.program = FileName(path);
    }
    mappings_[mapping[kId]] = path.empty() ? Mapping{module, 0, 0}
                                           : Mapping{module, mapping[kStart], mapping[kFileOffset]};
  }

  void ReadLocation(data_view message) {
    using enum pprof::Location;
    const NumberFields<pprof::Location> numbers(message);
    const Mapping mapping = numbers[kMappingId] == 0
                                ? Mapping{builder_.ModuleAt(""), 0, 0}
                                : Lookup(mappings_, numbers[kMappingId], "mapping id");
    Location location{FrameKind::kNative, mapping.module,
                      numbers[kAddress] - mapping.start + mapping.offset};
    ForEachField<pprof::Location>(message, [&](auto tag, const Field& field) {
      if (tag != kLine) return;
      const NumberFields<pprof::Line> line(field.bytes);
      if (location.positions.size() == kMaxStackDepth) throw Malformed{"number of inlined frames"};
      location.positions.push_back(
          Lookup(functions_, line[pprof::Line::kFunctionId], "function id"));
      location.positions.back().line = static_cast<int>(line[pprof::Line::kLine]);
    });
    // pprof may have found the line, but not the name.
    location.is_verbatim = !location.positions.empty() && !location.positions[0].function.empty();
    if (location.is_verbatim && IsJvmSource(location.positions[0].file)) {
      location.kind = FrameKind::kJava;
    } else if (location.is_verbatim && numbers[kMappingId] == 0 &&
               location.positions[0].function.starts_with('[')) {
      location.kind = FrameKind::kGap;
    }
    locations_[numbers[kId]] = builder_.AddLocation(std::move(location));
  }

  // Returns the amount in these columns of the current sample. The values are scaled up already,
  // and only their variance comes from the interval.
  Amount AmountIn(const Columns& columns) const {
    const auto value = [this](std::optional<size_t> column) {
      const auto number = column ? static_cast<int64_t>(values_[*column]) : 0;
      if (number < 0) {
        throw Error("{} has negative values, as a diff has. Give the two profiles to seep diff",
                    name_);
      }
      return static_cast<double>(number);
    };
    Amount amount{scale_ * value(columns.bytes), value(columns.blocks)};
    if (event_) return amount;
    const Amount scaled = ScaleSamples(amount.count, amount.value, static_cast<double>(interval_));
    if (amount.value > 0) amount.variance = scaled.variance * amount.value / scaled.value;
    return amount;
  }

  ImportBuilder::SeriesAmounts ReadSample(data_view message) {
    ids_.clear();
    values_.clear();
    std::string_view thread;
    Resource resource = Resource::kMalloc;
    ForEachField<pprof::Sample>(message, [&](auto tag, const Field& field) {
      if (tag == pprof::Sample::kLocationId) AppendNumbers(field, ids_);
      if (tag == pprof::Sample::kValue) AppendNumbers(field, values_);
      if (tag != pprof::Sample::kLabel) return;
      const NumberFields<pprof::Label> label(field.bytes);
      const std::string& key = Text(label[pprof::Label::kKey]);
      if (key == "thread" || key == "thread name") thread = Text(label[pprof::Label::kText]);
      if (key == "kind") resource = ResourceOf(Text(label[pprof::Label::kText]));
    });
    if (values_.size() != types_.size()) throw Malformed{"number of values in a sample"};
    stack_.clear();
    for (size_t depth = 0; const uint64_t id : ids_) {
      stack_.push_back(Lookup(locations_, id, "location id"));
      depth += std::max<size_t>(1, builder_.profile().locations[stack_.back()].positions.size());
      if (depth > kMaxStackDepth) throw Malformed{"stack depth"};
    }
    return {builder_.SeriesOf(stack_, thread, event_ ? InfoOf(*event_).resource : resource),
            AmountIn(live_), AmountIn(allocated_)};
  }

  std::string name_;
  std::string bytes_;
  size_t name_bytes_ = 0;
  ImportBuilder builder_{"pprof file"};
  std::vector<std::string> strings_;
  std::vector<std::string> types_;  // "inuse_space/bytes"
  uint64_t interval_ = 0;
  std::string period_type_;
  std::optional<Event> event_;  // unless it is about memory
  double scale_ = 1;
  Columns live_;
  Columns allocated_;
  FlatMap<uint64_t, SourcePosition> functions_;
  FlatMap<uint64_t, Mapping> mappings_;
  FlatMap<uint64_t, uint32_t> locations_;
  std::vector<uint64_t> ids_;
  std::vector<uint64_t> values_;
  std::vector<uint32_t> stack_;
};

}  // namespace

Profile ReadPprof(InputFile& file) {
  // Every writer begins with one of the first fields, as a message or a number.
  const auto first = static_cast<unsigned char>(file.Start()[0]);
  if (first < 8 || first >= 128 || (first % 8 != 0 && first % 8 != 2)) {
    throw Error("{} is not a seep recording, a heap dump, a pprof file or collapsed stacks",
                file.name());
  }
  try {
    return PprofReader(file).Run();
  } catch (const Malformed& malformed) {
    throw Error("{} is not a seep recording, nor a whole pprof file: it has an invalid {}",
                file.name(), malformed.what);
  } catch (const protozero::exception&) {
    throw Error("{} is not a seep recording, nor a whole pprof file: it is cut off or damaged",
                file.name());
  }
}

}  // namespace seep
