#include "interpose/session/session.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

namespace seep {

bool Session::Configure(const SamplingSettings& settings) {
  if (!collector.Configure(settings)) return false;
  heap.Configure();
  return true;
}

void Session::RestartAfterFork(bool records) {
  saved_symbols.ResetAfterFork();
  const bool is_whole = collector.RestartAfterFork();
  Lock::AdoptAll();
  ForEachSource(&Source::ChildAfterFork, records);

  // The parent's buffers are abandoned, since they may have been half way through growing.
  writer.file().DropAfterFork();
  new (&writer) RecordingWriter(collector, saved_symbols);
  records_ = {};
  keeps_files = false;
  snapshots.RestartAfterFork();

  if (!records || is_whole) return;
  collector.Warn(
      {"inherited_blocks:The blocks that this process inherited at fork are not included."});
}

void Session::OpenFiles(bool in_host_table, void (*on_growth)()) {
  ForEachSource(&Source::UseTable, in_host_table);
  writer.Open(in_host_table, on_growth);
}

void Session::HoldFiles() {
  writer.file().Descriptor();
  ForEachSource(&Source::HoldFiles);
}

void Session::CloseFiles() {
  writer.Close();
  ForEachSource(&Source::CloseFiles);
}

uint64_t Session::Sample() {
  uint64_t due = UINT64_MAX;
  for (Source* source : sources_) due = std::min(due, source->Sample());
  return due == UINT64_MAX ? due : due - std::min(due, MonotonicNanos());
}

Gauges Session::ReadGauges() {
  Gauges gauges;
  ForEachSource(&Source::BeforeTick, gauges);
  return gauges;
}

bool Session::Tick(std::optional<format::EndReason> end) {
  const bool goes_on = writer.WriteTick(ReadGauges(), end);
  if (writer.TakeRestart()) ForEachSource(&Source::ForgetWritten);
  return goes_on;
}

bool Session::Measure(Occasion occasion) {
  for (Source* source : sources_) {
    if (writer.IsCongested()) break;
    occasion.has_file = writer.file().created();
    source->Measure(occasion, records_);
    if (records_.failed()) {
      records_.Unmap();
      source->ForgetWritten();
    }
    const bool goes_on = records_.bytes().empty() || writer.WriteRecords(records_.bytes());
    records_.Clear();
    if (!goes_on) return false;
  }
  return true;
}

void Session::MaintainFile(KeepGoing keep_going) {
  if (writer.file().WasTruncated()) Tick();
  if (writer.RestoreIfDeleted()) Tick();
  writer.EnforceCaps(keep_going);
}

int Session::WriteSnapshot(std::string_view path, std::string_view reason, KeepGoing keep_going) {
  ChunkBuffer out;
  TimelineEncoder encoder(collector, saved_symbols);
  const Gauges gauges = ReadGauges();
  out.BeginChunk();
  out.Bytes(format::Record::kSnapshot, reason);
  if (const auto tables = collector.tables.LockToRead()) encoder.EncodeLive(*tables, gauges, out);
  Measure({Occasion::kRequest, keep_going});
  ForEachSource(&Source::AddToSnapshot, out);
  encoder.EncodeDefinitions(out);
  out.EndChunk();

  const int error =
      out.failed() ? ENOMEM : snapshots.Save(path, writer.file().path().view(), out.bytes());
  out.Unmap();
  encoder.Reset();
  // A caller that has named a path is told by the result.
  if (error != 0 && path.empty()) {
    collector.Warn(
        {"snapshot_failed:A snapshot could not be written: ", std::strerror(error), "."});
  }
  return error;
}

bool Session::WriteEnd(format::EndReason reason) {
  if (!writer.HasAnythingToEnd()) return false;
  MaintainFile([] { return false; });
  return Tick(reason);
}

}  // namespace seep
