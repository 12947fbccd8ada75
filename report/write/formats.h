// The output formats: their names, what each needs of a report, and which function writes it. A new
// format is an enumerator here and a row in kFormatTable.
#pragma once

#include <map>
#include <ostream>
#include <string>

#include "report/model/difference.h"
#include "report/model/report_contents.h"

namespace seep {

enum class Format {
  kText,
  kJson,
  kCollapsed,
  kHtml,
  kPprof,
  kJfr,
  kTable,
  kFlameGraph,
  kDot,
  kGraphSvg,
  kGraphPdf
};

std::map<std::string, Format> FormatsByName();

// Returns the format that the extension of a file's name stands for, if there is one.
std::optional<Format> FormatOfName(std::string name);

// Returns whether the format would garble a terminal.
bool IsBinary(Format format);

// Returns whether the format has a place for warnings.
bool ShowsWarnings(Format format);

// Returns whether the format has room for several events. The others show one.
bool ShowsAllEvents(Format format);

bool HasView(const Profile& profile, ViewKind view);

// Returns what a report must hold for the format, with those of its views that the profile has.
ReportContents ContentsFor(Format format, ViewKind chosen, const Profile& profile);

// Both functions throw Error.
void Write(const Report& report, Format format, std::ostream& out);
void Write(const Difference& difference, Format format, std::ostream& out);

}  // namespace seep
