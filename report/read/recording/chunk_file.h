// Reads and encodes the container of a recording, which is a header and checksummed chunks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "interpose/format/records.h"
#include "report/read/input_file.h"

namespace seep {

struct ChunkFile {
  format::FileHeader header;
  uint64_t whole_bytes = 0;  // up to the end of the last whole chunk
  bool is_cut_off = false;
  bool is_being_written = false;
};

// Passes each whole chunk to `take`. Throws Error if the file is foreign or damaged.
ChunkFile ReadChunks(InputFile& file, const std::function<void(std::string_view payload)>& take);

// The same for the bytes from `result.whole_bytes` on, which `read` returns.
using ReadBytes = std::function<size_t(void* into, size_t size)>;
void ReadFurtherChunks(const std::string& name, const ReadBytes& read,
                       const std::function<void(std::string_view payload)>& take,
                       ChunkFile& result);

// Returns whether these are the first bytes of a recording, even of one that was damaged by being
// copied as text.
bool LooksLikeRecording(std::string_view start);

// Returns the header of the first chunk. That tells a copy from another recording, since its
// checksum covers the start time.
std::string FirstChunkHeader(const std::filesystem::path& path);

// Returns the file's header, or nothing if the file is not a recording or cannot be read.
std::optional<format::FileHeader> PeekHeader(const std::filesystem::path& path);

std::string EncodeHeader(format::FileHeader header);
std::string EncodeChunk(std::string_view payload);

}  // namespace seep
