// What the tool adds to a recording after the process has gone. Both throw Error.
#pragma once

#include <filesystem>

#include "report/model/profile.h"
#include "report/read/recording_reader.h"

namespace seep {

// Appends the outcome and the names of native frames, so that the file opens on any machine.
void AppendAnnex(const Recording& recording);

// Stands in for the recording of a process that seep could not get into.
void WriteBlindRecording(const Profile& profile);

}  // namespace seep
