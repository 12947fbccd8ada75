// The output formats: their names, what each needs, and who writes it.
#pragma once

#include <map>
#include <ostream>
#include <string>

#include "report/analyze/study.h"
#include "report/model/difference.h"

namespace seep {

enum class Format {
  kText,
  kJson,
  kCollapsed,
  kHtml,
  kPprof,
  kTable,
  kFlameGraph,
  kDot,
  kGraphSvg,
  kGraphPdf
};

const std::map<std::string, Format>& FormatsByName();
const std::map<std::string, Format>& FormatsByExtension();

// Whether warnings have a place in it.
bool ShowsWarnings(Format format);

bool HasView(const Profile& profile, ViewKind view);

// The views that the format needs besides the chosen one, of those that the profile has.
Contents ContentsFor(Format format, ViewKind chosen, const Profile& profile);

// Both throw Error.
void Write(const Report& report, Format format, std::ostream& out);
void Write(const Difference& difference, Format format, std::ostream& out);

}  // namespace seep
