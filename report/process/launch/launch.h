// Sets up the environment in which a command records itself.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace seep {

struct LaunchOptions {
  std::string program;
  std::string output;  // the pattern for the recording's name; empty for the default
  std::map<std::string, std::string> variables;  // for the guest; an empty one is not set
  std::string allocator;
  bool scans = false;     // whether the guest scans for references at the end
  bool collects = false;  // whether a JVM collects its garbage at the end
};

class Launch {
 public:
  // Throws Error if libseep.so or the allocator is missing, or if the recording could not be
  // written.
  explicit Launch(const LaunchOptions& options);

  // Sets the guest's variables. Call it in the child, before exec.
  void Prepare(bool preload) const;

  uint64_t run_id() const { return run_id_; }
  // Returns where an earlier recording of the same name has been kept, if anywhere.
  const std::filesystem::path& earlier() const { return earlier_; }
  std::filesystem::path RecordingOf(const std::string& program, int pid) const;
  bool NamesOneFile() const { return RecordingOf("a", 1) == RecordingOf("b", 2); }

 private:
  std::string output_;
  std::map<std::string, std::string> variables_;
  std::filesystem::path library_;
  std::filesystem::path allocator_;
  std::filesystem::path folder_;
  std::filesystem::path earlier_;
  uint64_t run_id_;
};

}  // namespace seep
