#include "report/process/attach/live_process.h"

#include <fcntl.h>

#include <algorithm>

#include "interpose/platform/newer_linux.h"
#include "report/model/frames.h"
#include "report/read/recording/recording_reader.h"

namespace seep {

LiveProcess::LiveProcess(const Target& target) : root_(target.OpenRoot()) {
  constexpr size_t kMostDeleted = 64;
  process_.command_line = target.CommandLine();
  // A title, such as "nginx: worker process", may have taken the place of the arguments.
  std::error_code unknown;
  const std::string executable = std::filesystem::read_symlink(target.Path("exe"), unknown);
  const std::string first = process_.command_line.empty() ? "" : FileName(process_.command_line[0]);
  const std::string short_name = target.Name();
  process_.program =
      first.starts_with(short_name) && first.find(' ') == std::string::npos ? first : short_name;
  std::ranges::replace(process_.program, '/', '_');

  // This keeps open the code that has been replaced or removed since it was loaded. Only root may
  // open such libraries.
  for (const Target::MappedFile& file : target.MappedFiles()) {
    const bool is_code = file.path == executable || file.path.find(".so") != std::string::npos;
    if (!is_code || !file.path.ends_with(kDeletedSuffix) || deleted_files_.size() == kMostDeleted)
      continue;
    const std::string link =
        target.Path(file.path == executable ? "exe" : "map_files/" + file.range);
    deleted_files_.emplace_back(open(link.c_str(), kOpenPath | O_CLOEXEC));
  }
}

Profile LiveProcess::Read(const LiveRecording& recording) const {
  Profile profile = ReadRecording(recording.file().path()).profile;
  profile.path = recording.is_attached() ? profile.process.copy_path : recording.name();
  if (recording.is_attached()) {
    profile.process.program = process_.program;
    profile.process.command_line = process_.command_line;
  }
  return profile;
}

Symbolizer LiveProcess::MakeSymbolizer(const std::vector<std::string>& debug_folders) const {
  SearchPaths paths{debug_folders, root_.path()};
  for (const Descriptor& file : deleted_files_) paths.files.push_back(file.path());
  return Symbolizer(std::move(paths));
}

}  // namespace seep
