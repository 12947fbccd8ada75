#include "report/save/tool_chunks.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>

#include "interpose/format/frame.h"
#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"
#include "report/save/inspection_encoder.h"

namespace seep {
namespace {

using format::Record;
using protozero::pbf_builder;

uint64_t Micros(double seconds) { return std::llround(seconds * 1e6); }

void AddTermination(const Process& process, pbf_builder<Record>& chunk) {
  if (!process.termination) return;
  pbf_builder<format::OutcomeField> termination(chunk, Record::kOutcome);
  termination.add_uint64(format::OutcomeField::kExitStatus, process.termination->exit_status);
  termination.add_uint64(format::OutcomeField::kSignal, process.termination->signal);
  termination.add_uint64(format::OutcomeField::kMicros, Micros(process.termination->seconds));
  termination.add_uint64(format::OutcomeField::kPeakResident,
                         process.termination->peak_resident_bytes);
}

void AddChildren(const UnrecordedChildren& source, pbf_builder<Record>& chunk) {
  using enum format::ChildField;
  if (source.count == 0) return;
  pbf_builder<format::ChildrenField> children(chunk, Record::kChildren);
  children.add_uint64(format::ChildrenField::kCount, source.count);
  for (const UnrecordedChildren::Grown& grown : source.grown) {
    pbf_builder<format::ChildField> child(children, format::ChildrenField::kGrown);
    child.add_uint64(kPid, grown.pid);
    child.add_string(kName, grown.name);
    child.add_uint64(kFirst, std::llround(grown.first_bytes));
    child.add_uint64(kLast, std::llround(grown.last_bytes));
    child.add_uint64(kMicros, Micros(grown.seconds));
  }
}

void AddStanding(const Process& source, pbf_builder<Record>& chunk) {
  pbf_builder<format::ProcessField> process(chunk, Record::kProcess);
  if (!source.title.empty()) process.add_string(format::ProcessField::kTitle, source.title);
  if (source.leads_run) process.add_uint64(format::ProcessField::kLeadsRun, 1);
}

void AddName(const Location& location, pbf_builder<Record>& chunk) {
  const format::Frame frame(format::Frame::Kind::kNative, location.module + 1, location.address);
  pbf_builder<format::NameField> name(chunk, Record::kName);
  name.add_uint64(format::NameField::kFrame, frame.word());
  for (const SourcePosition& source : location.positions) {
    pbf_builder<format::PositionField> position(name, format::NameField::kPosition);
    position.add_string(format::PositionField::kFunction, source.function);
    position.add_string(format::PositionField::kFile, source.file);
    position.add_uint64(format::PositionField::kLine, source.line);
  }
}

// Replaces all that follows `offset`, such as the half of a chunk that a kill left.
void WriteFrom(const std::string& path, uint64_t offset, const std::string& bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  const auto start = static_cast<off_t>(offset);
  errno = file < 0 ? errno : ENOSPC;  // a short write sets none
  const bool written = file >= 0 && ftruncate(file, start) == 0 &&
                       pwrite(file, bytes.data(), bytes.size(), start) == std::ssize(bytes);
  const int error = errno;
  if (file >= 0) close(file);
  if (!written) throw Error("cannot write to {}: {}", path, std::strerror(error));
}

}  // namespace

std::string EncodeTrailer(const Profile& profile) {
  std::string payload;
  pbf_builder<Record> chunk(payload);
  AddTermination(profile.process, chunk);
  AddStanding(profile.process, chunk);
  AddChildren(profile.children, chunk);
  if (profile.holder_inspection)
    chunk.add_message(Record::kHolderInspection,
                      EncodeInspectionFields(*profile.holder_inspection));
  for (const Location& location : profile.locations) {
    if (location.kind == FrameKind::kNative && !location.positions.empty()) {
      AddName(location, chunk);
    }
  }
  return EncodeChunk(payload);
}

void AppendTrailer(const Recording& recording) {
  WriteFrom(recording.profile.path, recording.whole_bytes, EncodeTrailer(recording.profile));
}

void DescribeProgram(const Process& source, pbf_builder<format::ProcessField>& process) {
  std::string command_line;
  for (const std::string& argument : source.command_line) command_line += argument + '\0';
  process.add_string(format::ProcessField::kProgram, source.program);
  process.add_string(format::ProcessField::kTitle, source.title);
  process.add_bytes(format::ProcessField::kCommandLine, command_line);
  process.add_uint64(format::ProcessField::kStartUnixMicros, Micros(source.start_unix_seconds));
}

std::string EncodeProgram(const Process& source) {
  std::string payload;
  {
    pbf_builder<Record> chunk(payload);
    pbf_builder<format::ProcessField> process(chunk, Record::kProcess);
    DescribeProgram(source, process);
    const format::Origin origin =
        source.origin == Process::Origin::kForked     ? format::Origin::kForked
        : source.origin == Process::Origin::kExecuted ? format::Origin::kExecuted
                                                      : format::Origin::kFirst;
    process.add_uint64(format::ProcessField::kOrigin, static_cast<uint64_t>(origin));
  }
  return EncodeChunk(payload);
}

void WriteBlindRecording(const Profile& profile) {
  std::string payload;
  pbf_builder<Record> chunk(payload);
  for (const std::string& reason : profile.blind_spots) {
    chunk.add_bytes(Record::kText, static_cast<char>(format::TextKind::kBlindSpot) + reason);
  }
  const format::FileHeader header{.pid = static_cast<uint32_t>(profile.process.pid),
                                  .run_id = profile.process.run_id};
  WriteFrom(profile.path, 0,
            EncodeHeader(header) + EncodeProgram(profile.process) + EncodeChunk(payload));
}

}  // namespace seep
