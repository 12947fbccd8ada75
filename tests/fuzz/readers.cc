// libFuzzer's entry point. The first byte picks the kind of file. Whatever a reader accepts is then
// analysed and written in every format. Only Error may be thrown.
#include <sys/mman.h>

#include <sstream>

#include "report/analyze/analysis.h"
#include "report/attribute/imported_stacks.h"
#include "report/commands/recording_source.h"
#include "report/compare/compare.h"
#include "report/inspect/image/core_image.h"
#include "report/inspect/inspector.h"
#include "report/load/file_detection.h"
#include "report/model/error.h"
#include "report/os/descriptor.h"
#include "report/read/import/perf_map.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/suppressions_reader.h"
#include "report/timeline/time_range.h"
#include "report/write/chart/chart.h"
#include "report/write/chart/chart_writers.h"
#include "report/write/html/html.h"
#include "report/write/jfr_file/jfr_writer.h"
#include "report/write/json/json.h"
#include "report/write/monitoring/metrics.h"
#include "report/write/monitoring/pprof.h"
#include "report/write/text/text.h"
#include "report/write/text/top_screen.h"

namespace seep {
namespace {

Descriptor FileWith(std::string_view bytes) {
  Descriptor file(memfd_create("input", 0));
  if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) abort();
  return file;
}

// No mutation would get past the checksums, so they are made right.
std::string Resealed(std::string_view bytes) {
  std::string file = EncodeHeader({.pid = 1});
  bytes.remove_prefix(std::min(bytes.size(), sizeof(format::FileHeader)));
  for (format::ChunkHeader chunk; bytes.size() >= sizeof chunk;) {
    std::memcpy(&chunk, bytes.data(), sizeof chunk);
    const std::string_view payload = bytes.substr(sizeof chunk, chunk.length);
    file += EncodeChunk(payload);
    bytes.remove_prefix(sizeof chunk + payload.size());
  }
  return file;
}

template <typename Source>
void WriteAll(const Source& source) {
  std::ostringstream out;
  WriteText(source, out);
  WriteJson(source, out);
  WriteHtml(source, out);
  WritePprof(source, out);
  const Chart chart(source);
  for (const auto write : {WriteCollapsed, WriteTable, WriteFlameGraph, WriteCallGraph})
    write(chart, out);
}

void Examine(const std::vector<std::string>& paths) {
  for (Profile& profile : ReadFiles(paths)) {
    if (profile.import) NormalizeImportedStacks(profile);
    const Analysis analysis(profile, {});
    const Report report = analysis.MakeReport(
        {ViewKind::kLive, {kViewKinds.begin(), kViewKinds.end()}, Sites::kWith, {}, 10000});
    WriteAll(report);
    std::ostringstream jfr;
    WriteJfr(report, jfr);
    DrawScreen(report, {80, 24});
    const Metrics metrics("name", report);
    const Profile earlier = CutToRange(profile, "", "peak");
    const AttributedProfile before(earlier, {});
    const AttributedProfile after(profile, {});
    WriteAll(Compare(before, after, {}));
    const Analysis rest(CutToRange(profile, "500ms", ""), {.filters = {.ignore = {"Decoy"}}});
  }
}

void Take(char kind, std::string_view bytes) {
  const Descriptor file = FileWith(kind == 'R' ? Resealed(bytes) : std::string(bytes));
  if (kind == 'M') {
    Profile profile{.modules = {{}}, .locations = {{.address = 0x7000}}};
    PerfMap(file.path()).Symbolize(profile);
  } else if (kind == 'C') {
    CoreImage core(file.path(), "");
    Inspect(core, {.wants_examples = true});
  } else if (kind == 'S') {
    for (const Suppression& each : ReadSuppressions(file.path()))
      each.Matches("shop::Cart::Add (cart.cc:12)");
  } else if (kind == 'D') {
    // A series of dumps, with form feeds between them.
    std::vector<Descriptor> files;
    std::vector<std::string> paths;
    for (size_t end = 0; end != std::string_view::npos && files.size() < 20;
         bytes.remove_prefix(end + 1)) {
      end = bytes.find('\f');
      paths.push_back(files.emplace_back(FileWith(bytes.substr(0, end))).path());
    }
    Examine(paths);
  } else {
    Examine({file.path()});
  }
}

}  // namespace
}  // namespace seep

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    if (size > 0) seep::Take(data[0], {data + 1, size - 1});
  } catch (const seep::Error&) {
    return 0;
  }
  return 0;
}
