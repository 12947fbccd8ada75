#include "report/read/import/java_heap_profile.h"

#include <algorithm>
#include <climits>

#include "report/read/import/import_builder.h"
#include "report/read/limits.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

// The file does not state its interval, which is always this.
constexpr double kJavaSamplingInterval = 512 << 10;

// Takes "function (file:line)", or just a name.
SourcePosition JavaPositionOf(std::string_view text) {
  const size_t open = text.rfind(" (");
  if (open == std::string_view::npos || !text.ends_with(')')) return {std::string(text)};
  const std::string_view place = text.substr(open + 2, text.size() - open - 3);
  const size_t colon = place.rfind(':');
  uint64_t line = 0;
  if (colon != std::string_view::npos) TextCursor(place.substr(colon + 1)).Decimal(line);
  return {std::string(text.substr(0, open)), std::string(place.substr(0, colon)),
          static_cast<int>(std::min<uint64_t>(line, INT_MAX))};
}

}  // namespace

bool LooksLikeJavaHeapProfile(std::string_view start) {
  return start.starts_with("--- heapz 1 ---");
}

// The samples come first, and then a name for each of their addresses.
Profile ReadJavaHeapProfile(InputFile& file) {
  ImportBuilder builder("Java heap profile");
  Profile& profile = builder.profile();
  profile.events = EventSet::Of(Event::kAlloc);
  const size_t nowhere = builder.ModuleAt("");
  ImportBuilder::Snapshot snapshot{file.name()};
  file.NextLine();
  while (const auto text = file.NextLine()) {
    TextCursor line(*text);
    uint64_t bytes = 0;
    uint64_t number = 0;
    if (text->starts_with("0x") && line.Hexadecimal(number)) {
      const uint32_t location = builder.LocationAt(nowhere, number);
      profile.locations[location] = {
          FrameKind::kJava, nowhere, 0, {JavaPositionOf(line.rest())}, true};
    } else if (line.Decimal(bytes) && line.Decimal(number) && line.Skip("@")) {
      std::vector<uint32_t> stack;
      for (uint64_t address = 0; stack.size() < kMaxStackDepth && line.Hexadecimal(address);)
        stack.push_back(builder.LocationAt(nowhere, address));
      if (!line.rest().empty()) throw file.ErrorAtLine("{} is not an address", Quoted(line.rest()));
      snapshot.amounts.push_back({builder.SeriesOf(stack, "", Resource::kJavaObject),
                                  ScaleSamples(static_cast<double>(number),
                                               static_cast<double>(bytes), kJavaSamplingInterval)});
      kStackLimit.Check(snapshot.amounts.size());
    } else if (text->find('=') == std::string_view::npos && !text->starts_with("---")) {
      throw file.ErrorAtLine("expected \"BYTES OBJECTS @ ADDRESSES\", and found {}", Quoted(*text));
    }
  }
  return builder.Finish({std::move(snapshot)});
}

}  // namespace seep
