// What the tool adds to a recording. Those that write throw Error.
#pragma once

#include <protozero/pbf_builder.hpp>
#include <string>

#include "interpose/format/records.h"
#include "report/model/profile.h"
#include "report/read/recording/recording_reader.h"

namespace seep {

// A chunk with the outcome and the names of native frames, so that the file opens on any machine.
std::string EncodeTrailer(const Profile& profile);
void AppendTrailer(const Recording& recording);

// The program, its arguments and when it was first recorded: as fields, or as a chunk.
void DescribeProgram(const Process& source, protozero::pbf_builder<format::ProcessField>& process);
std::string EncodeProgram(const Process& source);

// Stands in for the recording of a process that seep could not get into.
void WriteBlindRecording(const Profile& profile);

}  // namespace seep
