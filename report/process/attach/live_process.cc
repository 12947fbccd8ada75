#include "report/process/attach/live_process.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "interpose/platform/newer_linux.h"
#include "report/model/command_line.h"
#include "report/model/frames.h"
#include "report/process/target/target_files.h"
#include "report/read/recording/recording_reader.h"

namespace seep {
namespace {

class FilesOfTarget final : public ProcessFiles {
 public:
  explicit FilesOfTarget(const Target& target)
      : target_(target), status_(target.ReadStatus()), root_(target.OpenRoot()) {}

  Descriptor Open(const std::string& path) const override {
    const ActingAs acting(target_, status_);
    return OpenInRoot(root_, path);
  }

  void WithItsRights(const std::function<void()>& work) const override {
    const ActingAs acting(target_, status_);
    work();
  }

 private:
  Target target_;
  Target::Status status_;
  Descriptor root_;
};

}  // namespace

LiveProcess::LiveProcess(const Target& target) : files_(std::make_shared<FilesOfTarget>(target)) {
  constexpr size_t kMostKeptOpen = 256;
  process_.command_line = SafeCommandLine(target.CommandLine());
  process_.title = target.Title();
  // A title, such as "nginx: worker process", may have taken the place of the arguments.
  std::error_code unknown;
  const std::string executable = std::filesystem::read_symlink(target.Path("exe"), unknown);
  const std::string first = process_.command_line.empty() ? "" : FileName(process_.command_line[0]);
  const std::string short_name = target.ProgramName();
  process_.program =
      first.starts_with(short_name) && first.find(' ') == std::string::npos ? first : short_name;
  std::ranges::replace(process_.program, '/', '_');

  // This keeps open the code that the process has mapped but can no longer reach by its path: it
  // was replaced, or lies outside a chroot, or was loaded before the process changed its user.
  for (const Target::MappedFile& file : target.MappedFiles()) {
    const bool is_code = file.path == executable || file.path.find(".so") != std::string::npos;
    if (!is_code || out_of_reach_.size() == kMostKeptOpen || files_->Open(file.path)) continue;
    // Only root may open the links for libraries. Another user has the process's rights anyway.
    const std::string link =
        target.Path(file.path == executable ? "exe" : "map_files/" + file.range);
    Descriptor code(open(link.c_str(), kOpenPath | O_CLOEXEC));
    if (!code) code = Descriptor(open(file.path.c_str(), kOpenPath | O_CLOEXEC));
    struct stat found {};
    if (fstat(code.get(), &found) == 0 &&
        (found.st_ino == file.inode || file.path.ends_with(kDeletedSuffix)))
      out_of_reach_.push_back(std::move(code));
  }
}

Profile LiveProcess::Read(const LiveRecording& recording) const {
  Profile profile = ReadRecording(recording.file().path()).profile;
  profile.path = recording.is_attached() ? profile.process.copy_path : recording.name();
  if (recording.is_attached()) {
    profile.process.program = process_.program;
    profile.process.command_line = process_.command_line;
    profile.process.title = process_.title;
  }
  return profile;
}

SearchPaths LiveProcess::PathsFor(const std::vector<std::string>& debug_folders) const {
  SearchPaths paths{.debug_folders = debug_folders, .process = files_};
  for (const Descriptor& file : out_of_reach_) paths.files.push_back(file.path());
  return paths;
}

Symbolizer LiveProcess::MakeSymbolizer(const std::vector<std::string>& debug_folders) const {
  return Symbolizer(PathsFor(debug_folders));
}

}  // namespace seep
