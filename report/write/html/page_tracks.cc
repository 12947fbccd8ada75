#include "report/write/html/page_tracks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <protozero/varint.hpp>

#include "report/model/escaping.h"
#include "report/model/flat_map.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

using Json = nlohmann::json;

// A number is written in digits of five bits, the lowest first. All but its last digit have the
// sixth bit set.
constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// JavaScript counts exactly only up to here.
constexpr double kLargest = 1ULL << 51;

constexpr double kBlockParts = 256;

class Packer {
 public:
  Json Run(const History& history) {
    Json sites = Json::array();
    for (const History::Site& site : history.sites) {
      const std::string_view level =
          site.decision == Decision::kHarmless ? "" : LevelKey(site.decision);
      sites.push_back({Printable(site.name), KindKey(site.kind), level,
                       site.frame != nullptr ? Json(FrameId(*site.frame)) : Json(-1)});
    }
    size_t points = 0;
    size_t depths = 0;
    for (const History::Track& track : history.tracks) {
      Add(track);
      points += track.points.size();
      depths += track.stack->size();
    }
    return {{"functions", std::move(functions_)},
            {"frames", std::move(frames_)},
            {"threads", std::move(threads_)},
            {"sites", std::move(sites)},
            {"counts", {history.tracks.size(), depths, points}},
            {"packed", std::move(packed_)}};
  }

 private:
  void Put(uint64_t number) {
    for (; number >= 32; number >>= 5) packed_ += kDigits[32 + (number & 31)];
    packed_ += kDigits[number];
  }
  static int64_t Whole(double value) { return std::llround(std::clamp(value, 0.0, kLargest)); }

  void Add(const History::Track& track) {
    Put(track.site);
    const auto [thread, is_new] = thread_ids_.try_emplace(track.thread, threads_.size());
    if (is_new) threads_.push_back(Printable(track.thread));
    Put(thread->second);
    Put(track.never_frees ? 1 : 0);
    for (const double value :
         {track.variance_per_unit, track.leaked.value, kBlockParts * track.leaked.count,
          track.allocated.value, kBlockParts * track.allocated.count}) {
      Put(Whole(value));
    }
    const Stack& stack = *track.stack;
    Put(stack.size());
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) Put(FrameId(**frame));
    Put(track.points.size());
    for (History::Point previous; const History::Point& point : track.points) {
      Put(point.time_index - previous.time_index);
      Put(protozero::encode_zigzag64(Whole(point.value) - Whole(previous.value)));
      Put(protozero::encode_zigzag64(Whole(kBlockParts * point.count) -
                                     Whole(kBlockParts * previous.count)));
      previous = point;
    }
  }

  // Returns the frame's index in the page's table. Functions match by name, since two profiles have
  // their own frames.
  size_t FrameId(const Frame& frame) {
    auto [known, is_new] = frame_ids_.try_emplace(&frame);
    if (!is_new) return known->second;
    const auto [function, is_new_function] =
        function_ids_.try_emplace(frame.function, functions_.size());
    if (is_new_function) {
      functions_.push_back({Printable(frame.function),
                            frame.IsInJvm() ? "jvm" : FrameKindKey(frame.kind),
                            frame.is_own ? 1 : 0});
    }
    const std::string place = Printable(frame.Describe().substr(frame.function.size()));
    const auto [entry, added] = places_.try_emplace({function->second, place}, frames_.size());
    if (added) frames_.push_back({function->second, place});
    return known.value() = entry->second;
  }

  std::string packed_;
  Json functions_ = Json::array();
  Json frames_ = Json::array();
  Json threads_ = Json::array();
  FlatMap<const Frame*, size_t> frame_ids_;
  FlatMap<std::string_view, size_t> function_ids_;
  std::map<std::pair<size_t, std::string>, size_t> places_;
  FlatMap<std::string_view, size_t> thread_ids_;
};

}  // namespace

Json PackTracks(const History& history) { return Packer().Run(history); }

}  // namespace seep
