#include "report/process/attach/recording_copier.h"

#include <sys/file.h>

#include <cstring>

#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"
#include "report/save/inspection_encoder.h"
#include "report/save/recording_file.h"
#include "report/save/tool_chunks.h"

namespace seep {
namespace {

// This limit is far more than a recording comes to. It keeps a process from filling the disk
// through a tool that runs as root.
constexpr off_t kMostBytes = off_t{2} << 30;

}  // namespace

RecordingCopier::RecordingCopier(const LiveRecording& source, const LiveProcess& process,
                                 std::filesystem::path path, std::optional<Membership> membership)
    : source_(source),
      process_(process),
      path_(std::move(path)),
      membership_(membership),
      file_(CreateRecording(path_)) {
  Begin();
}

std::string RecordingCopier::Header() const {
  std::optional<format::FileHeader> header = PeekHeader(source_.file().path());
  if (!header) throw Error("the process's recording has no header");
  if (membership_) header->run_id = membership_->run_id;
  return EncodeHeader(*header);
}

void RecordingCopier::Begin() {
  flock(file_.get(), LOCK_EX | LOCK_NB);
  Process process = process_.process();
  if (membership_) process.origin = membership_->origin;
  WriteFully(file_, path_, Header() + EncodeProgram(process));
  copied_ = sizeof(format::FileHeader);
  replacements_ = source_.replacements();
  CatchUp();
}

void RecordingCopier::CatchUp() {
  if (replacements_ != source_.replacements()) {
    const std::filesystem::path part = path_.string() + ".part";
    const Descriptor earlier = std::exchange(file_, CreateRecording(part));
    Begin();
    std::filesystem::rename(part, path_);
  }
  std::string bytes(1 << 16, '\0');
  for (ssize_t count = 0;
       (count = pread(source_.file().get(), bytes.data(), bytes.size(), copied_)) > 0;
       copied_ += count) {
    if (copied_ > kMostBytes) throw Error("{} has reached 2 GiB", path_.string());
    WriteFully(file_, path_, std::string_view(bytes).substr(0, count));
  }
}

Profile RecordingCopier::End() {
  CatchUp();
  lseek(file_.get(), 0, SEEK_SET);
  WriteFully(file_, path_, Header());  // with the last state
  flock(file_.get(), LOCK_UN);
  Recording recording = ReadRecording(file_.path());
  recording.profile.path = path_;
  // A kill may have left half a chunk.
  const auto end = static_cast<off_t>(recording.whole_bytes);
  if (ftruncate(file_.get(), end) != 0 || lseek(file_.get(), end, SEEK_SET) != end)
    throw Error("cannot write to {}: {}", path_.string(), std::strerror(errno));
  return std::move(recording.profile);
}

void RecordingCopier::AddTrailer(const Profile& profile) {
  WriteFully(file_, path_, EncodeTrailer(profile));
}

void RecordingCopier::Add(const Inspection& inspection) {
  WriteFully(file_, path_, EncodeInspection(inspection));
}

}  // namespace seep
