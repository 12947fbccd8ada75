#include "report/read/recording/recording_reader.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"

namespace seep {
namespace {

// Adds what the container says, as opposed to its chunks.
void Describe(const ChunkFile& file, Profile& profile) {
  profile.process.pid = static_cast<int>(file.header.pid);
  profile.process.run_id = file.header.run_id;
  if ((file.header.state & format::kBehind) != 0) {
    profile.warnings.push_back(
        {"behind",
         "The recording lacks its latest part, which the process could not write: the disk was "
         "full, or a quota or a limit on file size was reached."});
  }
  if (file.is_being_written && profile.process.ending == Process::Ending::kUnknown) {
    profile.process.ending = Process::Ending::kStillRunning;
  } else if (file.is_cut_off) {
    profile.warnings.push_back(
        {"truncated",
         fmt::format(
             "The file is truncated. This report covers its first {} bytes, which are whole.",
             file.whole_bytes)});
  }
}

// A new file may get the inode of one that was deleted.
bool IsSameRecording(int descriptor, const format::FileHeader& known) {
  format::FileHeader header;
  return pread(descriptor, &header, sizeof header, 0) == sizeof header &&
         header.run_id == known.run_id && header.pid == known.pid;
}

}  // namespace

Recording ReadRecording(const std::filesystem::path& path) {
  InputFile input(path);
  return ReadRecording(input);
}

Recording ReadRecording(InputFile& input) {
  RecordingDecoder decoder(input.name());
  const ChunkFile file =
      ReadChunks(input, [&](std::string_view payload) { decoder.Read(payload); });
  Recording recording{std::move(decoder.definitions()), file.whole_bytes};
  decoder.Finish(recording.profile);
  Describe(file, recording.profile);
  return recording;
}

void RecordingTail::ReadOn(int descriptor) {
  auto offset = static_cast<off_t>(file_.whole_bytes);
  const auto read = [&](void* into, size_t size) -> size_t {
    const ssize_t count = pread(descriptor, into, size, offset);
    if (count < 0) throw Error("cannot read {}: {}", name_, std::strerror(errno));
    offset += count;
    return count;
  };
  ReadFurtherChunks(
      name_, read, [this](std::string_view payload) { decoder_->Read(payload); }, file_);
}

// The process replaces its file when it merges old ticks, and starts over if that is truncated.
bool RecordingTail::CatchUp(const std::string& name, int descriptor) {
  name_ = name;
  struct stat status {};
  fstat(descriptor, &status);
  if (decoder_ && status.st_ino == inode_ && IsSameRecording(descriptor, file_.header) &&
      std::cmp_greater_equal(status.st_size, file_.whole_bytes)) {
    try {
      ReadOn(descriptor);
      return true;
    } catch (const Error&) {
      decoder_.reset();  // it may have grown again since it started over
    }
  }
  decoder_.emplace(name_);
  file_ = {};
  inode_ = status.st_ino;
  ReadOn(descriptor);
  return false;
}

Profile RecordingTail::Whole(bool is_being_written) {
  Profile profile = definitions();
  decoder_.value().Finish(profile);
  file_.is_being_written = is_being_written;
  Describe(file_, profile);
  return profile;
}

}  // namespace seep
