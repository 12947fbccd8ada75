#include "report/read/recording/chunk_file.h"

#include <zlib.h>

#include <algorithm>
#include <fstream>

#include "report/model/error.h"

namespace seep {
namespace {

// The guest cannot write a longer chunk.
constexpr uint32_t kMaxChunkBytes = 1 << 30;
constexpr size_t kReadingStep = 1 << 20;

uint32_t Checksum(const void* bytes, size_t size) {
  return crc32_z(0, static_cast<const Bytef*>(bytes), size);
}

template <typename Header>
uint32_t HeaderChecksum(const Header& header) {
  return Checksum(&header, offsetof(Header, crc));
}

template <typename Header>
std::string Sealed(Header header) {
  header.crc = HeaderChecksum(header);
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

format::FileHeader ReadHeader(const std::string& name, const ReadBytes& read) {
  format::FileHeader header;
  const size_t count = read(&header, sizeof header);
  const bool starts_well =
      LooksLikeRecording({header.magic.data(), std::min(count, header.magic.size())});
  if (count == 0) throw Error("{} is empty, so it is not a seep recording", name);
  if (header.magic != format::kMagic) {
    throw Error("{} is {}", name,
                starts_well ? "a damaged seep recording: it was probably copied as text"
                            : "not a seep recording");
  }
  if (count < sizeof header) throw Error("{} is cut off within its header", name);
  if (header.version > format::kVersion) {
    throw Error("{} has format version {}, and this seep reads up to version {}: use a newer seep",
                name, header.version, format::kVersion);
  }
  if (header.crc != HeaderChecksum(header)) {
    throw Error("{} is damaged: its header fails its checksum", name);
  }
  return header;
}

// Returns whether this chunk's header and the rest of the file are all zeroes. After a power cut, a
// file may have its new length but not the data.
bool OnlyZeroesFrom(const format::ChunkHeader& chunk, const ReadBytes& read) {
  std::string bytes(reinterpret_cast<const char*>(&chunk), sizeof chunk);
  while (!bytes.empty() && bytes.find_first_not_of('\0') == std::string::npos) {
    bytes.resize(1 << 16);
    bytes.resize(read(bytes.data(), bytes.size()));
  }
  return bytes.empty();
}

}  // namespace

bool LooksLikeRecording(std::string_view start) {
  return start.size() > 1 && start.substr(1, 4) == std::string_view(&format::kMagic[1], 4);
}

ChunkFile ReadChunks(InputFile& file, const std::function<void(std::string_view payload)>& take) {
  ChunkFile result{.is_being_written = file.was_locked()};
  ReadFurtherChunks(file.name(), std::bind_front(&InputFile::Read, &file), take, result);
  return result;
}

void ReadFurtherChunks(const std::string& name, const ReadBytes& read,
                       const std::function<void(std::string_view payload)>& take,
                       ChunkFile& result) {
  if (result.whole_bytes == 0) {
    result.header = ReadHeader(name, read);
    result.whole_bytes = sizeof result.header;
  }

  const auto damaged = [&] {
    return Error(
        "{0} is damaged: the chunk at byte {1} fails its checksum. What comes before it can be "
        "read from a copy made with: head -c {1}",
        name, result.whole_bytes);
  };
  std::string payload;
  for (;;) {
    format::ChunkHeader chunk;
    const size_t count = read(&chunk, sizeof chunk);
    result.is_cut_off = count != 0;
    if (count < sizeof chunk) return;
    if (chunk.crc != HeaderChecksum(chunk) || chunk.length > kMaxChunkBytes) {
      if (OnlyZeroesFrom(chunk, read)) return;
      throw damaged();
    }
    // The buffer grows only as data arrives, so a false length cannot take much memory.
    for (payload.clear(); payload.size() < chunk.length;) {
      const size_t start = payload.size();
      payload.resize(std::min<size_t>(chunk.length, start + kReadingStep));
      if (read(&payload[start], payload.size() - start) < payload.size() - start) return;
    }
    if (chunk.payload_crc != Checksum(payload.data(), payload.size())) throw damaged();
    take(payload);
    result.whole_bytes += sizeof chunk + payload.size();
  }
}

std::string FirstChunkHeader(const std::filesystem::path& path) {
  std::string bytes(sizeof(format::ChunkHeader), '\0');
  std::ifstream(path, std::ios::binary)
      .seekg(sizeof(format::FileHeader))
      .read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::optional<format::FileHeader> PeekHeader(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  format::FileHeader header;
  const bool whole = std::ifstream(path, std::ios::binary)
                         .read(reinterpret_cast<char*>(&header), sizeof header)
                         .good();
  if (!whole || header.magic != format::kMagic) return std::nullopt;
  return header;
}

std::string EncodeHeader(format::FileHeader header) { return Sealed(header); }

std::string EncodeChunk(std::string_view payload) {
  return Sealed(format::ChunkHeader{static_cast<uint32_t>(payload.size()),
                                    Checksum(payload.data(), payload.size())})
      .append(payload);
}

}  // namespace seep
