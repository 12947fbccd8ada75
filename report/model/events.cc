#include "report/model/events.h"

#include <bit>
#include <cmath>

#include "report/model/units.h"

namespace seep {

std::vector<Event> ListOf(EventSet events) {
  std::vector<Event> list;
  for (const Event event : format::kEvents) {
    if (events.Has(event)) list.push_back(event);
  }
  return list;
}

std::string EventsText(EventSet events, std::string_view last_separator) {
  std::string text;
  for (int left = std::popcount(events.bits); const Event event : ListOf(events)) {
    text.append(format::NameOf(event)).append(--left > 1 ? ", " : left == 1 ? last_separator : "");
  }
  return text.empty() ? "no event" : text;
}

std::string_view UnitName(Unit unit) {
  constexpr std::array<std::string_view, 3> kNames = {"bytes", "nanoseconds", "count"};
  return kNames[static_cast<size_t>(unit)];
}

std::string FormatValue(double value, Unit unit) {
  switch (unit) {
    case Unit::kBytes:
      return FormatBytes(value);
    case Unit::kNanoseconds:
      return FormatNanos(value);
    case Unit::kCount:
      return FormatCount(value);
  }
  return {};
}

std::string FormatChange(double value, Unit unit) {
  if (unit == Unit::kBytes) return FormatChange(value);
  return (value < 0 ? "-" : value > 0 ? "+" : "") + FormatValue(std::abs(value), unit);
}

}  // namespace seep
