// Says which recordings are worth keeping. A restarted service has no tool beside it, so all of
// this goes by a file's name and by the state in its header.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "interpose/format/environment.h"
#include "interpose/format/records.h"
#include "interpose/format/text.h"

namespace seep::format {

// A recording that is in the way of a new one gets this before its extension. If there are several,
// the others also get a dash and the Unix time of their last write.
inline constexpr std::string_view kPrevious = ".previous";

// Returns a number that rises by kClassesPerDoubling each time that the length doubles.
inline constexpr uint32_t kClassesPerDoubling = 4;
constexpr uint32_t LengthClass(uint64_t milliseconds) {
  const uint64_t steps = milliseconds / 250;
  const auto bits = static_cast<uint32_t>(std::bit_width(steps));
  return bits < 3 ? steps : kClassesPerDoubling * (bits - 2) + (steps >> (bits - 3) & 3);
}
constexpr uint32_t LengthClassOf(uint32_t state) { return state >> kLengthShift & 0xff; }

constexpr bool IsShort(uint32_t state) { return LengthClassOf(state) < LengthClass(60'000); }

// Returns whether a finished recording ended in a kill, or has a suspect. One that had hardly begun
// is more likely of a wrapper that has executed another program.
constexpr bool IsEvidence(uint32_t state) {
  return (state & kHasSuspect) != 0 ||
         ((state & kHasEnded) == 0 && (state & (kEstablished | kHasGrown)) != 0);
}

// Returns whether a verdict on it may have a suspect, though none has been made.
constexpr bool MayHaveSuspect(uint32_t state) {
  return (state & (kEstablished | kHasGrown | kHasNoSuspect)) == (kEstablished | kHasGrown);
}

// Returns whether a finished recording is of a health check, a brief connection or the like.
constexpr bool IsPassing(uint32_t state) {
  return (state & kMayPass) != 0 && !IsEvidence(state) && !MayHaveSuspect(state) &&
         LengthClassOf(state) < LengthClass(10'000);
}

// Ranks finished recordings, and the newer of two equals is the more useful. No short run outranks
// a long one that is or may be evidence. A loop of crashes is all short evidence, so there the
// longer run wins.
constexpr uint32_t Usefulness(uint32_t state) {
  constexpr uint32_t kTier = 1 << 9;
  if (IsPassing(state)) return 0;
  if (!IsEvidence(state) && !MayHaveSuspect(state)) return IsShort(state) ? kTier : 2 * kTier;
  if (!IsShort(state)) return IsEvidence(state) ? 5 * kTier : 4 * kTier;
  return 3 * kTier + LengthClassOf(state) + (IsEvidence(state) ? kClassesPerDoubling : 0);
}

// Returns the state of a run's first recording, once it stands for a descendant's too. The report
// on the run is asked for by its name, though the first process may have been idle since it forked.
constexpr uint32_t JoinStates(uint32_t first, uint32_t descendant) {
  const uint32_t length = std::max(LengthClassOf(first), LengthClassOf(descendant));
  return (first & ~(0xff << kLengthShift)) | length << kLengthShift |
         (descendant & (kEstablished | kHasGrown | kHasSuspect));
}

// Returns whether a recording takes NAME.previous.seep from the one that has it.
constexpr bool Displaces(uint32_t state, uint32_t previous) {
  return !IsShort(state) || Usefulness(state) >= Usefulness(previous);
}

constexpr std::string_view WithoutExtension(std::string_view name) {
  return name.ends_with(kExtension) ? First(name, name.size() - kExtension.size()) : name;
}

// Returns the name that a recording had before it was moved out of the way, without its extension.
constexpr std::string_view FirstStem(std::string_view name) {
  name = WithoutExtension(name);
  const size_t at = name.rfind(kPrevious);
  const std::string_view rest = From(From(name, at), kPrevious.size());
  return rest.find_first_not_of("-0123456789") == std::string_view::npos ? First(name, at) : name;
}

// The values for %n and %p. An empty one stands for any.
struct NameParts {
  std::string_view program;
  std::string_view pid;
};

constexpr bool MatchesStem(std::string_view pattern, std::string_view stem, NameParts parts) {
  if (pattern.empty()) return stem.empty();
  const char code = pattern.size() > 1 && pattern[0] == '%' ? pattern[1] : '\0';
  const bool is_field = code == 'n' || code == 'p';
  const std::string_view rest = From(pattern, is_field || code == '%' ? 2 : 1);
  const std::string_view value = !is_field     ? First(pattern, 1)
                                 : code == 'n' ? parts.program
                                               : parts.pid;
  if (!value.empty())
    return stem.starts_with(value) && MatchesStem(rest, From(stem, value.size()), parts);
  const size_t most = code == 'p' ? stem.find_first_not_of("0123456789") : stem.size();
  for (size_t length = 1; length <= std::min(most, stem.size()); ++length) {
    if (MatchesStem(rest, From(stem, length), parts)) return true;
  }
  return false;
}

// Returns whether seep may have given a recording this name, by the last part of an output pattern.
constexpr bool IsOutputName(std::string_view pattern, std::string_view name, NameParts parts) {
  pattern = WithoutExtension(pattern);
  const std::string_view stem = FirstStem(name);
  const size_t dot = stem.rfind('.');
  return MatchesStem(pattern, stem, parts) || (MatchesStem(".%p", From(stem, dot), parts) &&
                                               MatchesStem(pattern, First(stem, dot), parts));
}

}  // namespace seep::format
