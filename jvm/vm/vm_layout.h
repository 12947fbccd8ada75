// Where this JVM keeps what a stack walk needs. Filled once, before the walker is registered.
// Members are offsets, except those named *_address, which locate static fields.
#pragma once

#include <cstdint>
#include <optional>

#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

// A place within a code blob. Releases differ in whether they store it as a pointer, as an offset
// from the blob, or as an offset from another pointer.
struct BlobPlace {
  std::optional<uintptr_t> pointer;       // without it, the blob itself
  std::optional<uintptr_t> offset;        // of an int to add
  std::optional<uintptr_t> short_offset;  // of 16 bits to add as well
};

struct VmLayout {
  struct {
    uintptr_t anchor, stack_base, stack_size, deoptimized_frames;
  } thread;
  struct {
    uintptr_t sp, pc, fp, in_call_wrapper;
  } anchor;
  struct {
    uintptr_t code_address, buffer, length, call_stub_return_address;
  } interpreter;
  struct {
    bool is_list;  // JDK 8 has one heap
    uintptr_t heaps_address, list_length, list_data;
    uintptr_t memory, segment_map, log2_segment_size, low, high, block_header_size;
  } code_cache;
  struct {
    uintptr_t name, frame_size, upcall_frame_data;
  } blob;
  struct {
    uintptr_t method, original_pc;
    BlobPlace code, pcs, pcs_end, scopes, metadata, deopt_handler, deopt_mh_handler;
  } nmethod;
  struct {
    uintptr_t size, pc_offset, scope_offset;
  } pc_desc;
  struct {
    uintptr_t const_method, constants, name_index, code_size, flags, header_size;
  } method;
  struct {
    uintptr_t holder, header_size, class_name, class_constants, source_file_index;
    bool source_file_is_in_class;
  } constants;
  struct {
    uintptr_t length, body;
  } symbol;

  bool is_jdk8;
  // Whether the JVM is newer than those whose frames are known. It then has to pass a self-check.
  bool is_newer;
  uint8_t varint_bias;  // from JDK 20 on, compressed streams avoid the zero byte
};

// Fails if a field is missing.
std::optional<VmLayout> ReadVmLayout(const VmStructs& structs);

}  // namespace seep::jvm
