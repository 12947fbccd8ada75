#include "report/write/monitoring/metrics.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "report/model/escaping.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/ledger_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

constexpr size_t kMostSitesInMetrics = 10;
constexpr size_t kLongestLabel = 255;

struct Gauge {
  std::string_view name;
  std::string_view help;
};

constexpr Gauge kRunning{"seep_recording_running", "1 while the process is writing the recording."};
constexpr Gauge kSeconds{"seep_recording_seconds", "The time that the recording covers."};
constexpr Gauge kEnd{"seep_recording_end_time_seconds",
                     "The Unix time of the recording's last moment."};
constexpr Gauge kResident{"seep_resident_bytes", "Resident memory."};
constexpr Gauge kPart{"seep_ledger_bytes", "The parts of resident memory, which add up to it."};
constexpr Gauge kLimit{"seep_memory_limit_bytes", "The cgroup's memory limit."};
constexpr Gauge kTimeLeft{"seep_memory_limit_seconds_left",
                          "How long until growth reaches that limit."};
constexpr Gauge kSite{"seep_site_bytes",
                      "Live memory of the largest sites, and of all others as one."};
constexpr Gauge kLeaks{"seep_leaks", "The number of leaks in the verdict."};
constexpr Gauge kLeaked{"seep_leak_bytes", "What the worst leaks have leaked."};
constexpr Gauge kRate{"seep_leak_bytes_per_second", "How fast the worst leaks grow."};
constexpr Gauge kGrowing{"seep_growing_sites",
                         "The number of sites that keep growing, but may be caches."};
constexpr Gauge kGrownBytes{"seep_growing_bytes", "What the worst of those sites have gained."};
constexpr Gauge kGrowthRate{"seep_growing_bytes_per_second",
                            "How fast the worst of those sites grow."};
constexpr Gauge kSkipped{"seep_recordings_skipped", "Recordings in the folder that are left out."};
constexpr std::array kGauges = {kRunning, kSeconds, kEnd,        kResident,   kTimeLeft,
                                kPart,    kLimit,   kSite,       kLeaks,      kLeaked,
                                kRate,    kGrowing, kGrownBytes, kGrowthRate, kSkipped};

std::string Label(std::string_view name, std::string_view value) {
  std::string label = fmt::format("{}=\"", name);
  for (const char c : Clipped(Printable(value), kLongestLabel)) {
    if (c == '\\' || c == '"') label += '\\';
    label += c;
  }
  return label + '"';
}

}  // namespace

Metrics::Metrics(const std::string& recording, const Report& report) {
  const Verdict& verdict = report.verdict;
  const std::string own =
      Label("recording", recording) + "," + Label("program", ProgramName(report.profile.process));
  const auto set = [&](const Gauge& gauge, double value, const std::string& labels = "") {
    values_[gauge.name][own + (labels.empty() ? "" : ",") + labels] += value;
  };
  const auto labels_of = [](const Site& site) {
    return Label("site", site.name) + "," + Label("kind", KindKey(site.kind));
  };

  set(kRunning, report.profile.process.ending == Process::Ending::kStillRunning ? 1 : 0);
  set(kSeconds, verdict.seconds);
  set(kEnd, std::round(report.profile.process.start_unix_seconds + verdict.seconds));
  if (verdict.conclusion == Verdict::Conclusion::kBlind) return;
  if (!verdict.memory.history.empty())
    set(kResident, static_cast<double>(verdict.memory.last().resident));
  for (size_t part = 0; part < Breakdown::kPartCount && verdict.memory.is_measured; ++part) {
    set(kPart, static_cast<double>(verdict.memory.last().parts[part]),
        Label("part", PartKey(static_cast<Breakdown::Part>(part))));
  }
  if (const std::optional<Headroom>& headroom = verdict.memory.memory_limit) {
    set(kLimit, headroom->limit);
    if (headroom->seconds_left) set(kTimeLeft, std::round(*headroom->seconds_left));
  }
  for (size_t rank = 0; const Site& site : report.view().sites) {
    set(kSite, std::round(site.amount.value),
        rank++ < kMostSitesInMetrics ? labels_of(site)
                                     : Label("site", "other") + "," + Label("kind", "any"));
  }
  set(kLeaks, static_cast<double>(verdict.Count(Decision::kLeak)));
  set(kGrowing, static_cast<double>(verdict.Count(Decision::kGrowing)));
  for (size_t rank = 0; rank < std::min(verdict.suspects.size(), kMostSitesInMetrics); ++rank) {
    const Finding& leak = verdict.suspects[rank];
    const bool is_leak = leak.decision == Decision::kLeak;
    set(is_leak ? kLeaked : kGrownBytes, std::round(leak.site.amount.value), labels_of(leak.site));
    set(is_leak ? kRate : kGrowthRate, leak.bytes_per_second, labels_of(leak.site));
  }
}

void Metrics::Add(const Metrics& other) {
  for (const auto& [name, values] : other.values_) {
    for (const auto& [labels, value] : values) values_[name][labels] += value;
  }
}

void Metrics::CountSkipped(size_t unreadable, size_t too_many, size_t pending) {
  values_[kSkipped.name] = {{Label("reason", "unreadable"), static_cast<double>(unreadable)},
                            {Label("reason", "too_many"), static_cast<double>(too_many)},
                            {Label("reason", "pending"), static_cast<double>(pending)}};
}

void Metrics::Write(std::ostream& out) const {
  for (const auto& [name, help] : kGauges) {
    const auto values = values_.find(name);
    if (values == values_.end()) continue;
    out << fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help);
    for (const auto& [labels, value] : values->second)
      out << fmt::format("{}{{{}}} {}\n", name, labels, value);
  }
}

}  // namespace seep
