#include "report/read/import/cpu_profile_reader.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "report/read/import/code_map.h"
#include "report/read/limits.h"

namespace seep {
namespace {

constexpr size_t kDeepestWritten = 254;
constexpr size_t kMostHandlerFrames = 2;

// The size and the byte order of a word on the machine that wrote the file.
struct WordShape {
  size_t bytes;
  bool is_big_endian;

  uint64_t Decode(std::string_view word) const {
    uint64_t value = 0;
    for (size_t at = 0; at < bytes; ++at) {
      value = value << 8 | static_cast<uint8_t>(word[is_big_endian ? at : bytes - 1 - at]);
    }
    return value;
  }
};

// Tells the shape from the header, whose words are 0, 3, 0, the period and 0.
std::optional<WordShape> ShapeOfHeader(std::string_view start) {
  for (const WordShape shape : {WordShape{8, false}, {8, true}, {4, false}, {4, true}}) {
    const auto word = [&](size_t index) { return shape.Decode(start.substr(index * shape.bytes)); };
    if (start.size() >= 3 * shape.bytes && word(0) == 0 && word(1) == 3 && word(2) == 0)
      return shape;
  }
  return std::nullopt;
}

class CpuProfileReader {
 public:
  explicit CpuProfileReader(InputFile& file)
      : file_(file), shape_(ShapeOfHeader(file.Start()).value()) {}

  Profile Run() {
    constexpr uint64_t kLongestPeriod = 3'600'000'000;
    std::array<uint64_t, 5> header{};
    if (!ReadWords(header)) throw Error("{} is cut off within its header", file_.name());
    if (header[3] == 0 || header[3] > kLongestPeriod) {
      throw Error("{} is damaged: its period is {} microseconds", file_.name(), header[3]);
    }
    const bool is_finished = ReadRecords();
    std::vector<MappedCode> code;
    for (MapReader map(file_); const auto line = file_.NextLine();) map.Read(*line, code);
    std::ranges::sort(code, {}, &MappedCode::start);

    ImportBuilder builder("gperftools CPU profile");
    Profile& profile = builder.profile();
    builder.CountOnly(Event::kCpu);
    if (code.empty()) {
      profile.warnings.push_back(
          {"no_names",
           file_.name() +
               (is_finished
                    ? " lists no mapped code, so its frames have no names."
                    : " is cut off, so it lacks samples, and its frames have no names. gperftools "
                      "finishes the file only at ProfilerStop or a normal exit.")});
    }
    return builder.Finish(
        {{file_.name(), 0, Resolve(code, 1000 * static_cast<double>(header[3]), builder)}});
  }

 private:
  struct Record {
    uint64_t samples;
    size_t first;  // in `addresses_`
    size_t depth;
  };

  bool ReadWords(std::span<uint64_t> words) {
    bytes_.resize(words.size() * shape_.bytes);
    if (file_.Read(bytes_.data(), bytes_.size()) != bytes_.size()) return false;
    for (size_t at = 0; at < words.size(); ++at) {
      words[at] = shape_.Decode(std::string_view(bytes_).substr(at * shape_.bytes));
    }
    return true;
  }

  // Returns whether the trailer was there.
  bool ReadRecords() {
    for (std::array<uint64_t, 2> head{}; ReadWords(head);) {
      const auto [samples, depth] = head;
      if (depth == 0 || depth > kMaxStackDepth || samples > UINT32_MAX) {
        throw Error("{} is damaged: record {} has {} samples and {} frames", file_.name(),
                    records_.size() + 1, samples, depth);
      }
      const size_t first = addresses_.size();
      addresses_.resize(first + depth);
      if (!ReadWords(std::span(addresses_).last(depth))) return false;
      if (samples == 0 && depth == 1 && addresses_.back() == 0) return true;
      records_.push_back({samples, first, depth});
      kStackLimit.Check(records_.size());
      kFrameLimit.Check(addresses_.size());
    }
    return false;
  }

  // Drops the frames of the profiler's signal handler. Some unwinders list the signal handler's
  // frames, and then the interrupted instruction again.
  static std::span<const uint64_t> WithoutHandler(std::span<const uint64_t> stack) {
    for (size_t at = 1; at < std::min(stack.size(), kMostHandlerFrames + 2); ++at) {
      if (stack[at] == stack[0]) return stack.subspan(at);
    }
    return stack;
  }

  std::vector<ImportBuilder::SeriesAmounts> Resolve(const std::vector<MappedCode>& code,
                                                    double period_nanos,
                                                    ImportBuilder& builder) const {
    CodeMap map(code, file_, builder);
    const uint32_t too_deep = builder.AddLocation({FrameKind::kGap, 0, 0, {{kTooDeepName}}});
    std::vector<ImportBuilder::SeriesAmounts> amounts;
    for (const Record& record : records_) {
      const std::span addresses =
          WithoutHandler(std::span(addresses_).subspan(record.first, record.depth));
      std::vector stack = {map.Locate(addresses[0])};
      builder.profile().locations[stack[0]].is_no_call = true;
      for (const uint64_t address : addresses.subspan(1)) {
        if (address != 0) stack.push_back(map.LocateCall(address));
      }
      if (record.depth + kMostHandlerFrames >= kDeepestWritten) stack.push_back(too_deep);
      const auto samples = static_cast<double>(record.samples);
      amounts.push_back(
          {builder.SeriesOf(stack, "", Resource::kCpu), {}, {samples * period_nanos, samples}});
    }
    return amounts;
  }

  InputFile& file_;
  WordShape shape_;
  std::string bytes_;
  std::vector<uint64_t> addresses_;
  std::vector<Record> records_;
};

}  // namespace

bool LooksLikeCpuProfile(std::string_view start) { return ShapeOfHeader(start).has_value(); }

Profile ReadCpuProfile(InputFile& file) { return CpuProfileReader(file).Run(); }

}  // namespace seep
