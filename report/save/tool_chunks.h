// Encodes the chunks of a recording that the tool writes, and not the guest. The functions that
// write to a file throw Error.
#pragma once

#include <protozero/pbf_builder.hpp>
#include <string>

#include "interpose/format/records.h"
#include "report/model/profile.h"
#include "report/read/recording/recording_reader.h"

namespace seep {

// Returns the trailer, which is a last chunk with how the process ended and the names of its native
// frames. With it, the file opens on any machine.
std::string EncodeTrailer(const Profile& profile);
void AppendTrailer(const Recording& recording);

// These two encode the program, its arguments and when it was first recorded, as fields or as a
// whole chunk.
void DescribeProgram(const Process& source, protozero::pbf_builder<format::ProcessField>& process);
std::string EncodeProgram(const Process& source);

// Writes a recording that holds only the reasons why seep could not record the process.
void WriteBlindRecording(const Profile& profile);

}  // namespace seep
