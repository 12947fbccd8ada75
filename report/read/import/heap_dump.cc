#include "report/read/import/heap_dump.h"

#include <algorithm>
#include <map>

#include "report/read/import/import_builder.h"
#include "report/read/limits.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

constexpr size_t kLongestThreadName = 256;
constexpr std::string_view kJemalloc = "heap_v2/";
constexpr std::string_view kGperftools = "heap profile:";
constexpr std::string_view kSymbols = "--- symbol";

// The counts on a line, "<objects>: <bytes> [<objects>: <bytes>]". The first pair is live, and the
// second was ever allocated.
struct Counts {
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  uint64_t allocated_blocks = 0;
  uint64_t allocated_bytes = 0;
};

class Parser {
 public:
  explicit Parser(InputFile& file) : file_(file) {}

  HeapDump Run() {
    std::string_view first_line = file_.NextLine().value();
    if (first_line.starts_with(kSymbols)) first_line = ReadSymbols();
    TextCursor header(first_line);
    const bool is_jemalloc = header.Skip(kJemalloc);
    is_jemalloc ? ReadJemallocHeader(header) : ReadGperftoolsHeader(header);
    bool has_map = false;
    while (const auto line = file_.NextLine()) {
      kStackLimit.Check(dump_.samples.size() + block_threads_.size() + thread_names_.size());
      kFrameLimit.Check(dump_.addresses.size());
      if (line->starts_with("#\t0x")) {
        throw file_.ErrorAtLine("this is a Go profile as text: fetch it without debug=1");
      }
      if (line->starts_with('#')) continue;
      if (LooksLikeHeapDump(*line)) {
        throw file_.ErrorAtLine("a second dump begins here. Give each as a file of its own");
      }
      if (*line == "MAPPED_LIBRARIES:" || *line == "--- Memory map: ---") {
        EndBlock();
        has_map = true;
      } else if (has_map) {
        map_.Read(*line, dump_.code);
      } else {
        is_jemalloc ? ReadJemallocLine(*line) : ReadGperftoolsLine(*line);
      }
    }
    EndBlock();
    // Without /proc there is no map. gperftools' header then tells whether all stacks are there.
    if (!has_map && (is_jemalloc || bytes_seen_ < bytes_promised_)) {
      throw file_.ErrorAtLine("the dump is cut off: it ends before MAPPED_LIBRARIES");
    }
    std::ranges::sort(dump_.code, {}, &MappedCode::start);
    return std::move(dump_);
  }

 private:
  // Reads what jeprof --raw puts before a dump, and returns the dump's first line.
  std::string_view ReadSymbols() {
    while (const auto text = file_.NextLine()) {
      if (text->starts_with(kJemalloc) || text->starts_with(kGperftools)) return *text;
      if (text->starts_with("--- profile") || text->starts_with("--- contention")) {
        throw file_.ErrorAtLine(
            "this output of --raw is not of a heap profile: give the profile "
            "that it was made from");
      }
      TextCursor line(*text);
      if (uint64_t address = 0; text->starts_with("0x") && line.Hexadecimal(address)) {
        dump_.symbols[address] = line.rest();
        kNameLimit.Check(dump_.symbols.size());
      }
    }
    throw file_.ErrorAtLine(
        "the file is cut off: it has symbols, but no dump. jeprof --raw writes that for a local "
        "file, so give the dump itself");
  }

  Counts ReadCounts(TextCursor& line) const {
    const std::string_view text = line.rest();
    Counts counts;
    if (!line.Decimal(counts.blocks) || !line.Skip(":") || !line.Decimal(counts.bytes) ||
        !line.Skip("[") || !line.Decimal(counts.allocated_blocks) || !line.Skip(":") ||
        !line.Decimal(counts.allocated_bytes) || !line.Skip("]")) {
      throw file_.ErrorAtLine("expected counts such as \"3: 4096 [0: 0]\", and found {}",
                              Quoted(text));
    }
    return counts;
  }

  void ReadStack(TextCursor& line) {
    stack_ = {.first = dump_.addresses.size()};
    while (!line.rest().empty()) {
      const std::string_view word = line.Word();
      TextCursor number(word);
      if (!number.Hexadecimal(dump_.addresses.emplace_back()) || !number.rest().empty()) {
        throw file_.ErrorAtLine("{} is not an address", Quoted(word));
      }
      if (++stack_.depth > kMaxStackDepth) {
        throw file_.ErrorAtLine("the stack has more than {} frames", kMaxStackDepth);
      }
    }
  }

  HeapDump::Sample Scale(const Counts& counts) const {
    const auto scale = [this](uint64_t blocks, uint64_t bytes) {
      return ScaleSamples(static_cast<double>(blocks), static_cast<double>(bytes),
                          static_cast<double>(interval_));
    };
    return {stack_.first, stack_.depth, "", scale(counts.blocks, counts.bytes),
            scale(counts.allocated_blocks, counts.allocated_bytes)};
  }

  void ReadInterval(TextCursor& line) {
    const std::string_view text = line.rest();
    if (!line.Decimal(interval_) || !line.rest().empty()) {
      throw file_.ErrorAtLine("{} is not a sampling interval", Quoted(text));
    }
  }

  void ReadGperftoolsHeader(TextCursor& line) {
    dump_.allocator = "gperftools";
    line.Skip(kGperftools);
    const Counts total = ReadCounts(line);
    bytes_promised_ = total.bytes;
    line.Skip("@");
    const bool is_old = line.Skip("heap/");
    if (is_old || line.Skip(kJemalloc) || line.Skip("heapz_v2/")) {
      ReadInterval(line);
      if (is_old) interval_ /= 2;
      // tcmalloc's own samples repeat the live pair.
      dump_.has_allocated = total.allocated_bytes > total.bytes;
    } else if (line.rest() == "heapprofile") {
      dump_.has_allocated = true;
    } else if (line.rest() == "growth" || line.rest() == "growthz") {
      dump_.is_of_growth = dump_.has_allocated = true;
    } else {
      throw file_.ErrorAtLine("this profile is of the kind {}, which does not list the live heap",
                              Quoted(line.rest()));
    }
  }

  void ReadGperftoolsLine(std::string_view text) {
    TextCursor line(text);
    const Counts counts = ReadCounts(line);
    if (!line.Skip("@")) throw file_.ErrorAtLine("expected \"@\" and a stack after the counts");
    if (counts.blocks == 0 && counts.bytes > 0)
      throw file_.ErrorAtLine("this line counts bytes, but zero blocks");
    ReadStack(line);
    bytes_seen_ += counts.bytes;
    HeapDump::Sample& sample = dump_.samples.emplace_back(Scale(counts));
    if (dump_.is_of_growth) sample.allocated = std::exchange(sample.live, {});
  }

  void ReadJemallocHeader(TextCursor& line) {
    dump_.allocator = "jemalloc";
    ReadInterval(line);
  }

  void ReadJemallocLine(std::string_view text) {
    TextCursor line(text);
    if (line.Skip("@")) {
      EndBlock();
      ReadStack(line);
      is_in_block_ = true;
      return;
    }
    // Later releases add a line for each sampled block.
    if (is_in_block_ && line.Skip("f:")) return;
    uint64_t thread = 0;
    const bool is_total = line.Skip("t*");
    if ((!is_total && (!line.Skip("t") || !line.Decimal(thread))) || !line.Skip(":")) {
      throw file_.ErrorAtLine("expected \"@\" and a stack, or \"t*:\" and counts, and found {}",
                              Quoted(text));
    }
    const Counts counts = ReadCounts(line);
    dump_.has_allocated |= counts.allocated_bytes > 0;
    if (!is_in_block_) {
      if (!is_total) thread_names_[thread] = line.rest().substr(0, kLongestThreadName);
    } else if (is_total) {
      block_total_ = Scale(counts);
    } else {
      const std::string& name = thread_names_[thread];
      block_threads_.push_back(Scale(counts));
      block_threads_.back().thread = name.empty() ? fmt::format("t{}", thread) : name;
    }
  }

  // Finishes the lines of one stack. jeprof goes by the stack's total, and the threads' lines are
  // rounded one by one, so they only decide how that total is divided.
  void EndBlock() {
    if (!std::exchange(is_in_block_, false)) return;
    if (!block_total_)
      throw file_.ErrorAtLine("a stack has no \"t*:\" line: the dump is cut off or damaged");
    for (const auto field : {&HeapDump::Sample::live, &HeapDump::Sample::allocated}) {
      double of_threads = 0;
      for (const HeapDump::Sample& sample : block_threads_) of_threads += (sample.*field).value;
      if (of_threads == 0) continue;
      const Amount total = std::exchange(*block_total_.*field, {});
      for (HeapDump::Sample& sample : block_threads_) {
        const double share = (sample.*field).value / of_threads;
        sample.*field = {share * total.value, share * total.count, share * total.variance};
      }
    }
    block_threads_.push_back(*std::exchange(block_total_, std::nullopt));
    for (HeapDump::Sample& sample : std::exchange(block_threads_, {})) {
      if (!sample.live.IsEmpty() || !sample.allocated.IsEmpty()) {
        dump_.samples.push_back(std::move(sample));
      }
    }
  }

  InputFile& file_;
  MapReader map_{file_};
  HeapDump dump_;
  uint64_t interval_ = 0;
  uint64_t bytes_promised_ = 0;
  uint64_t bytes_seen_ = 0;
  HeapDump::Sample stack_;
  std::map<uint64_t, std::string> thread_names_;
  bool is_in_block_ = false;
  std::optional<HeapDump::Sample> block_total_;
  std::vector<HeapDump::Sample> block_threads_;
};

}  // namespace

bool LooksLikeHeapDump(std::string_view first_line) {
  return first_line.starts_with(kJemalloc) || first_line.starts_with(kGperftools) ||
         first_line.starts_with(kSymbols);
}

HeapDump ReadHeapDump(InputFile& file) { return Parser(file).Run(); }

}  // namespace seep
