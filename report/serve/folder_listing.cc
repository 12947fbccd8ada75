#include "report/serve/folder_listing.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "interpose/format/retention.h"
#include "interpose/platform/newer_linux.h"
#include "report/model/error.h"

namespace seep {

Descriptor OpenListed(const std::string& folder, const std::string& name) {
  // O_PATH opens no device or pipe, and with O_NOFOLLOW it stands for a link itself.
  const Descriptor place(
      open((folder + "/" + name).c_str(), kOpenPath | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (fstat(place.get(), &status) == 0 && !S_ISREG(status.st_mode))
    throw Error("{} is left out, since it is a link or no regular file", name);
  Descriptor file(open(place.path().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw Error("cannot open {}: {}", name, std::strerror(errno));
  return file;
}

FolderListing ListRecordings(const std::string& folder) {
  FolderListing listing;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().extension() != format::kExtension) continue;
    const std::string name = entry.path().filename();
    try {
      const Descriptor file = OpenListed(folder, name);
      const bool is_running = flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
      flock(file.get(), LOCK_UN);
      format::FileHeader header{.magic = {}};
      const ssize_t count = pread(file.get(), &header, sizeof header, 0);
      const bool is_snapshot = header.magic == format::kMagic && header.run_id == 0;
      if (is_snapshot || (is_running && count == 0)) continue;
      struct stat status {};
      fstat(file.get(), &status);
      listing.files.push_back(
          {name,
           is_running,
           is_running ? 0 : format::Usefulness(header.state),
           {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, status.st_ino}});
    } catch (const Error& cause) {
      if (std::error_code gone; entry.exists(gone) || entry.is_symlink(gone))
        listing.unreadable.emplace_back(name, cause.what());
    }
  }
  if (error) throw Error("cannot read the folder {}: {}", folder, error.message());
  std::ranges::sort(listing.files, std::greater{}, [](const ListedFile& file) {
    return std::tie(file.is_running, file.usefulness, file.version);
  });
  return listing;
}

}  // namespace seep
