#include "report/process/target/target_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <grp.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <deque>
#include <random>

#include "interpose/format/control.h"
#include "interpose/platform/newer_linux.h"
#include "report/model/error.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

constexpr int kFolderFlags = kOpenPath | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

bool MayExecuteFrom(const Descriptor& file) {
  struct statvfs mount {};
  return fstatvfs(file.get(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) == 0;
}

int Copy(const Descriptor& from, const Descriptor& to) {
  constexpr size_t kStep = 1 << 24;
  for (off_t offset = 0;;) {
    const ssize_t count = sendfile(to.get(), from.get(), &offset, kStep);
    if (count <= 0) return count == 0 ? 0 : errno;
  }
}

}  // namespace

ActingAs::ActingAs(const Target& target, const Target::Status& status) {
  if (geteuid() != 0 || (status.user == 0 && status.group == own_group_)) return;
  own_groups_.resize(std::max(0, getgroups(0, nullptr)));
  own_groups_.resize(
      std::max(0, getgroups(static_cast<int>(own_groups_.size()), own_groups_.data())));
  is_acting_ = true;
  if (setgroups(0, nullptr) == 0 && setegid(status.group) == 0 && seteuid(status.user) == 0) return;
  const int error = errno;
  Revert();
  throw Error("cannot act as user {} of {}: {}. Run seep as that user", status.user,
              target.Describe(), std::strerror(error));
}

ActingAs::~ActingAs() { Revert(); }

void ActingAs::Revert() {
  if (is_acting_ && seteuid(0) == 0 && setegid(own_group_) == 0)
    setgroups(own_groups_.size(), own_groups_.data());
}

Descriptor OpenFolderBelow(const Descriptor& root, const fs::path& folder) {
  Descriptor at(openat(root.get(), ".", kFolderFlags));
  for (const fs::path& name : folder.relative_path()) {
    if (at) at = Descriptor(openat(at.get(), name.c_str(), kFolderFlags));
  }
  return at;
}

Descriptor OpenInRoot(const Descriptor& root, const fs::path& path) {
  constexpr int kMostLinks = 40;  // as in the kernel
  std::vector<Descriptor> chain;  // from below the root to the present place
  std::deque<fs::path> names(path.begin(), path.end());
  struct stat last {};
  for (int links = 0; !names.empty();) {
    const fs::path name = names.front();
    names.pop_front();
    if (name == "/") chain.clear();
    if (name == ".." && !chain.empty()) chain.pop_back();
    if (name.empty() || name == "/" || name == "." || name == "..") continue;
    Descriptor next(openat((chain.empty() ? root : chain.back()).get(), name.c_str(),
                           kOpenPath | O_NOFOLLOW | O_CLOEXEC));
    if (!next || fstat(next.get(), &last) != 0) return {};
    if (!S_ISLNK(last.st_mode)) {
      chain.push_back(std::move(next));
      continue;
    }
    std::string text(PATH_MAX, '\0');
    const ssize_t length = readlinkat(next.get(), "", text.data(), text.size());
    if (length <= 0 || ++links > kMostLinks) return {};
    const fs::path link = text.substr(0, length);
    names.insert(names.begin(), link.begin(), link.end());
  }
  if (chain.empty() || !S_ISREG(last.st_mode)) return {};
  return Descriptor(open(chain.back().path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

StagedLibraries::StagedLibraries(const Target& target, const fs::path& own_folder, bool with_agent)
    : target_(target), folder_(own_folder) {
  for (const std::string_view name :
       {format::kLibraryName, format::kAgentName, format::kDecoderName}) {
    // libseep.so looks for the decoder in its own folder, and does without it if need be.
    const bool is_needless =
        name == format::kDecoderName
            ? target.HasLibrary(format::kLibraryName) || !fs::exists(own_folder / name)
            : target.HasLibrary(name) || (name == format::kAgentName && !with_agent);
    if (is_needless) continue;
    Descriptor file(open((own_folder / name).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
      throw Error("cannot read {}: {}", (own_folder / name).string(), std::strerror(errno));
    posix_fadvise(file.get(), 0, 0,
                  POSIX_FADV_WILLNEED);  // so that the target does not wait for the disk
    wanted_.push_back({std::string(name), std::move(file)});
  }
  const Descriptor root = target.OpenRoot();
  const ActingAs acting(target);
  if (AreVisible(root)) return;
  std::vector<std::string> refusals;
  for (const char* parent : {"/tmp", "/var/tmp", "/dev/shm", "/run"}) {
    const int error = CopyInto(root, parent);
    if (error == 0) return;
    RemoveCopies();
    refusals.push_back(
        fmt::format("{}: {}", parent, error == ENOEXEC ? "mounted noexec" : std::strerror(error)));
  }
  throw Error(
      "{} cannot read {}, and has no folder to take a copy ({}). Give it a writable /tmp that "
      "allows programs, or let it read seep's folder under that same path",
      target.Describe(), own_folder.string(), fmt::join(refusals, "; "));
}

StagedLibraries::~StagedLibraries() {
  if (!parent_) return;
  try {
    const ActingAs acting(target_);
    RemoveCopies();
  } catch (const Error&) {
    return;  // they are left in a temporary folder
  }
}

std::string StagedLibraries::PathOf(std::string_view library) const {
  // The loader finds a library that it has already loaded by its bare name.
  const bool is_new = std::ranges::count(wanted_, library, &Library::name) > 0;
  return is_new ? (folder_ / library).string() : std::string(library);
}

bool StagedLibraries::AreVisible(const Descriptor& root) const {
  return std::ranges::all_of(wanted_, [&](const Library& library) {
    const fs::path path = (folder_ / library.name).relative_path();
    struct stat own {};
    struct stat seen {};
    return fstat(library.file.get(), &own) == 0 &&
           fstatat(root.get(), path.c_str(), &seen, 0) == 0 && own.st_dev == seen.st_dev &&
           own.st_ino == seen.st_ino &&
           MayExecuteFrom(
               Descriptor(openat(root.get(), path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
  });
}

int StagedLibraries::CopyInto(const Descriptor& root, const fs::path& parent) {
  folder_ = parent / fmt::format("seep-{:08x}", std::random_device()());
  parent_ = OpenFolderBelow(root, parent);
  if (!parent_) return errno;
  if (!MayExecuteFrom(parent_)) return ENOEXEC;
  if (mkdirat(parent_.get(), folder_.filename().c_str(), 0700) != 0) return errno;
  copies_ = OpenFolderBelow(parent_, folder_.filename());
  for (const Library& library : wanted_) {
    const Descriptor copy(
        openat(copies_.get(), library.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500));
    if (const int error = copy ? Copy(library.file, copy) : errno) return error;
  }
  return 0;
}

void StagedLibraries::RemoveCopies() {
  if (copies_) {
    for (const Library& library : wanted_) unlinkat(copies_.get(), library.name.c_str(), 0);
    unlinkat(parent_.get(), folder_.filename().c_str(), AT_REMOVEDIR);
  }
  copies_ = {};
  parent_ = {};
}

}  // namespace seep
