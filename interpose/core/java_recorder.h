// Counts what a JVM reports: sampled objects, and waits for monitors. Any thread may call these.
//
// Each takes books::Generation() as the caller knew it, and does nothing in a later recording.
#pragma once

#include <cstdint>
#include <string_view>

#include "interpose/core/agent_api.h"
#include "interpose/format/records.h"

namespace seep::java_recorder {

// The calling thread's stack, with the class as its innermost frame. 0 if it is not recorded.
uint32_t SeriesFor(uint32_t generation, format::Resource resource, std::string_view type);

// The time of birth of an object that is allocated now.
uint32_t Now();

// Once when the object is new, and with the same values when it has been collected.
void CountObject(uint32_t generation, const SampledObject& object, bool is_new);

void CountWait(uint32_t generation, uint32_t series, uint64_t nanos);

}  // namespace seep::java_recorder
