#include "report/inspect/block_kinds.h"

#include "report/inspect/structures.h"
#include "report/inspect/type_names.h"

namespace seep {
namespace {

using Form = BlockGroup::Form;

enum ContentKind : KindId { kData, kZeroes, kText, kPointers, kTreeNode, kListNode, kChainNode };
constexpr std::array kContentNames = {"binary data",
                                      "zeroes",
                                      "text",
                                      "pointers",
                                      "tree nodes",
                                      "list nodes",
                                      "hash table or list nodes"};

// A vtable pointer may follow the links of a node, or the header of a wrapper around malloc.
constexpr size_t kWordsBeforeObject = 4;
constexpr size_t kContentWords = 16;

// Text may follow a short header. What lies after its NUL is whatever was there before.
bool IsText(std::span<const uint64_t> words) {
  constexpr size_t kLongestHeader = 24;
  const std::span bytes = std::as_bytes(words);
  const auto is_letter = [](std::byte byte) {
    const auto value = static_cast<unsigned char>(byte);
    return (value >= ' ' && value < 0x7f) || value == '\n' || value == '\t' || value == '\r';
  };
  for (auto start = bytes.begin();
       start < bytes.end() && std::cmp_less_equal(start - bytes.begin(), kLongestHeader);) {
    const auto end = std::find_if_not(start, bytes.end(), is_letter);
    const auto length = static_cast<size_t>(end - start);
    const bool is_whole = start == bytes.begin() && end != bytes.end() && *end == std::byte{};
    if (length >= (is_whole ? kWordBytes : std::max(kWordBytes, bytes.size() / 2))) return true;
    if (end == bytes.end()) break;
    start = end + 1;
  }
  return false;
}

}  // namespace

BlockKinds::BlockKinds(const MemoryImage& image, LoadedModules& modules, RandomReader& memory,
                       const BlockIndex& blocks, HolderTree& holders)
    : image_(image), modules_(modules), memory_(memory), blocks_(blocks), holders_(holders) {
  if (!modules.all().empty())
    module_bounds_ = {modules.all().front().start, modules.all().back().end};
  for (const char* name : kContentNames) kinds_.push_back({Form::kUntyped, name});
  kinds_[kText].has_stale_words = true;
  for (const KnownStructure& structure : KnownStructures()) {
    for (const bool is_counted : {true, false})
      kinds_.push_back(
          {Form::kStructure, std::string(structure.name), {}, is_counted, !is_counted});
  }
  of_block_.reserve(blocks.size());
}

std::optional<KindId> BlockKinds::TypeAt(uint64_t word) {
  if (modules_.At(word) == nullptr) return std::nullopt;
  if (const auto known = by_vtable_.find(word); known != by_vtable_.end()) return known->second;
  const std::string name = TypeOfVtable(word, modules_, image_, memory_);
  if (name.empty()) return by_vtable_[word];
  const auto [entry, added] = by_type_.try_emplace(name, kinds_.size());
  if (added) kinds_.push_back({Form::kType, name, holders_.Intern(name)});
  return by_vtable_[word] = entry->second;
}

std::optional<KindId> BlockKinds::Structure(BlockId block, std::span<const uint64_t> words) {
  const uint64_t size = blocks_[block].size();
  for (KindId kind = kContentNames.size(); const KnownStructure& structure : KnownStructures()) {
    if (size >= structure.smallest && size <= structure.largest &&
        structure.matches(blocks_, blocks_[block], words)) {
      for (const uint64_t word : words) {
        const std::optional<BlockId> part = blocks_.FindStart(word);
        if (part && *part != block) parts_.emplace_back(*part, kind + 1);
      }
      return kind;
    }
    kind += 2;
  }
  return std::nullopt;
}

KindId BlockKinds::Content(BlockId block, std::span<const uint64_t> words) const {
  const auto is_alike = [&](size_t at) {
    const auto other = at < words.size() ? blocks_.FindStart(words[at]) : std::nullopt;
    return other && *other != block && blocks_[*other].size() == blocks_[block].size();
  };
  const auto is_child = [&](size_t at) { return words[at] == 0 || is_alike(at); };
  // A node of std::map has a colour, its parent and two children.
  if (words.size() > 4 && static_cast<uint32_t>(words[0]) <= 1 && is_alike(1) && is_child(2) &&
      is_child(3)) {
    return kTreeNode;
  }
  if (is_alike(0)) return is_alike(1) ? kListNode : kChainNode;
  if (IsText(words)) return kText;
  if (std::ranges::all_of(words, [](uint64_t word) { return word == 0; })) return kZeroes;
  const auto pointers = std::ranges::count_if(
      words, [&](uint64_t word) { return blocks_.MayHold(word) && blocks_.Find(word); });
  return pointers > 0 && 2 * pointers >= std::ssize(words) - std::ranges::count(words, 0U)
             ? kPointers
             : kData;
}

void BlockKinds::Recognise(BlockId block, std::span<const uint64_t> words) {
  std::optional<KindId> kind;
  for (size_t at = 0; !kind && at <= kWordsBeforeObject && at < words.size(); ++at) {
    if (module_bounds_.Contains(words[at])) kind = TypeAt(words[at]);
  }
  if (!kind) kind = Structure(block, words);
  of_block_.push_back(kind ? *kind
                           : Content(block, words.first(std::min(words.size(), kContentWords))));
}

void BlockKinds::Finish() {
  for (const auto& [part, kind] : parts_) {
    if (kinds_[of_block_[part]].form == Form::kUntyped) of_block_[part] = kind;
  }
  parts_ = {};
}

}  // namespace seep
