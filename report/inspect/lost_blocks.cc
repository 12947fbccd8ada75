#include "report/inspect/lost_blocks.h"

#include <map>

namespace seep {
namespace {

constexpr int kMostPasses = 6;
// Two passes agree if the later one clears less than this share.
constexpr double kClearedShare = 0.02;
// Once blocks have been seen to change, two passes may also agree by chance.
constexpr int kAgreementsWhenBusy = 2;

double BytesOf(const std::vector<UnreachedBlock>& blocks) {
  double bytes = 0;
  for (const UnreachedBlock& block : blocks) bytes += block.size;
  return bytes;
}

// Returns the doubted blocks that the pass confirms. Where it finds pointers to some unchanged
// blocks of one size, their container is on the move, and so it confirms none of that size.
std::vector<UnreachedBlock> Confirmed(const std::vector<UnreachedBlock>& doubted,
                                      const HeapPass& pass) {
  std::map<uint32_t, double> balance;
  for (const UnreachedBlock& block : doubted) balance[block.size] += kClearedShare;
  for (const UnreachedBlock& block : pass.Reached()) {
    if (std::ranges::binary_search(doubted, block)) --balance[block.size];
  }
  std::vector<UnreachedBlock> confirmed = pass.Unreached();
  std::erase_if(confirmed, [&](const UnreachedBlock& block) { return balance[block.size] < -1; });
  return confirmed;
}

}  // namespace

double ConfirmUnreached(MemoryImage& image, LoadedModules& modules, JavaVm* vm,
                        const InspectionRequest& request, HeapPass& first) {
  std::vector<UnreachedBlock> doubted = first.Unreached();
  const double at_first = BytesOf(doubted);
  for (int count = 0, needed = 1; needed > 0 && !doubted.empty(); ++count) {
    const double before = BytesOf(doubted);
    image.Refresh();
    first.KeepOnlyUnreachedOf(
        count < kMostPasses ? Confirmed(doubted, HeapPass(image, modules, vm, request, doubted))
                            : std::vector<UnreachedBlock>());
    doubted = first.Unreached();
    needed = BytesOf(doubted) > (1 - kClearedShare) * before ? needed - 1 : kAgreementsWhenBusy;
  }
  return at_first - BytesOf(doubted);
}

}  // namespace seep
