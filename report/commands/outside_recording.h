// What `run` and `attach` can record of a program that cannot load seep.
#pragma once

#include <filesystem>
#include <string>

#include "report/process/outside/outside_sampler.h"

namespace seep {

// Returns those of the events, as the user typed them, that can be sampled from outside.
EventSet OutsideEvents(const std::string& events);

class OutsideRecording {
 public:
  // Takes the options as the user typed them. Throws Error.
  OutsideRecording(const Target& target, const std::string& events, const std::string& frequency);

  // Ends it, and writes its file. `obstacle` is a sentence on why the program cannot load seep.
  void Save(const std::filesystem::path& path, uint64_t run_id, Process::Ending ending,
            const std::string& obstacle);

 private:
  Process process_;
  EventSet missing_;
  OutsideSampler sampler_;
};

}  // namespace seep
