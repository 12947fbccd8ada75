#include "report/read/chunk_file.h"

#include <sys/file.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "report/model/error.h"

namespace seep {
namespace {

// The guest cannot write a longer one.
constexpr uint32_t kMaxChunkBytes = 1 << 30;

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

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

size_t Read(const File& file, const std::filesystem::path& path, void* into, size_t size) {
  const size_t count = std::fread(into, 1, size, file.get());
  if (std::ferror(file.get()) != 0) {
    throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  return count;
}

format::FileHeader ReadHeader(const File& file, const std::filesystem::path& path) {
  format::FileHeader header;
  const size_t count = Read(file, path, &header, sizeof header);
  if (count == 0) throw Error("{} is empty, so it is not a seep recording", path.string());
  if (header.magic != format::kMagic) {
    const bool starts_well =
        std::equal(format::kMagic.begin() + 1, format::kMagic.begin() + 5, &header.magic[1]);
    throw Error("{} is {}", path.string(),
                starts_well ? "a damaged seep recording: it was probably copied as text"
                            : "not a seep recording");
  }
  if (count < sizeof header) throw Error("{} is cut off within its header", path.string());
  if (header.version > format::kVersion) {
    throw Error("{} has format version {}, and this seep reads up to version {}: use a newer seep",
                path.string(), header.version, format::kVersion);
  }
  if (header.crc != HeaderChecksum(header)) {
    throw Error("{} is damaged: its header fails its checksum", path.string());
  }
  return header;
}

// After a power cut, a file may have its new length but not the data.
bool OnlyZeroesFrom(const File& file, uint64_t offset) {
  if (fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) != 0) return false;
  int byte = 0;
  while ((byte = std::fgetc(file.get())) == 0) {
  }
  return byte == EOF;
}

}  // namespace

ChunkFile ReadChunks(const std::filesystem::path& path,
                     const std::function<void(std::string_view payload)>& take) {
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw Error("cannot open {}: {}", path.string(), std::strerror(errno));
  ChunkFile result{ReadHeader(file, path), sizeof(format::FileHeader)};
  result.is_being_written =
      flock(fileno(file.get()), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  flock(fileno(file.get()), LOCK_UN);

  const auto damaged = [&] {
    return Error(
        "{0} is damaged: the chunk at byte {1} fails its checksum. What comes before it can be "
        "read from a copy made with: head -c {1}",
        path.string(), result.whole_bytes);
  };
  std::string payload;
  for (;;) {
    format::ChunkHeader chunk;
    const size_t count = Read(file, path, &chunk, sizeof chunk);
    result.is_cut_off = count != 0;
    if (count < sizeof chunk) return result;
    if (chunk.crc != HeaderChecksum(chunk) || chunk.length > kMaxChunkBytes) {
      if (OnlyZeroesFrom(file, result.whole_bytes)) return result;
      throw damaged();
    }
    payload.resize(chunk.length);
    if (Read(file, path, payload.data(), payload.size()) < payload.size()) return result;
    if (chunk.payload_crc != Checksum(payload.data(), payload.size())) throw damaged();
    take(payload);
    result.whole_bytes += sizeof chunk + payload.size();
  }
}

std::optional<format::FileHeader> PeekHeader(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  format::FileHeader header;
  const bool whole = file && std::fread(&header, sizeof header, 1, file.get()) == 1;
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
