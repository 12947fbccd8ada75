#include "jvm/vm/vm_layout.h"

#include "interpose/base/system.h"

namespace seep::jvm {
namespace {

constexpr int kNewestKnownJdk = 25;

class LayoutReader {
 public:
  explicit LayoutReader(const VmStructs& structs) : structs_(structs) {}

  std::optional<VmLayout> Read() {
    layout_.is_jdk8 = Has("CodeCache", "_heap");
    // JDK 8 counts HotSpot's own releases here, and the next few set it only during start-up.
    const uintptr_t version = Field("Abstract_VM_Version", "_vm_major_version");
    jdk_ = layout_.is_jdk8 || version == 0 ? 8 : Load<int>(version);
    layout_.varint_bias = jdk_ >= 20 ? 1 : 0;
    ReadFrames();
    ReadCodeCache();
    ReadCompiledMethods();
    ReadMetadata();
    layout_.is_newer = jdk_ > kNewestKnownJdk;
    if (!complete_) return std::nullopt;
    return layout_;
  }

 private:
  bool Has(std::string_view type, std::string_view field) const {
    return structs_.Field(type, field).has_value();
  }
  uintptr_t Need(std::optional<uintptr_t> value) {
    complete_ &= value.has_value();
    return value.value_or(0);
  }
  uintptr_t Field(std::string_view type, std::string_view field) {
    return Need(structs_.Field(type, field));
  }
  uintptr_t FieldOfEither(std::string_view type, std::string_view other, std::string_view field) {
    return Field(Has(type, field) ? type : other, field);
  }
  uintptr_t SizeOf(std::string_view type) { return Need(structs_.SizeOf(type)); }

  void ReadFrames() {
    layout_.thread = {Field("JavaThread", "_anchor"), Field("JavaThread", "_stack_base"),
                      Field("JavaThread", "_stack_size"),
                      Field("JavaThread", "_vframe_array_head")};
    layout_.anchor = {
        Field("JavaFrameAnchor", "_last_Java_sp"), Field("JavaFrameAnchor", "_last_Java_pc"),
        Field("JavaFrameAnchor", "_last_Java_fp"), Field("JavaCallWrapper", "_anchor")};
    layout_.interpreter = {Field("AbstractInterpreter", "_code"),
                           Field("StubQueue", "_stub_buffer"), Field("StubQueue", "_buffer_limit"),
                           Field("StubRoutines", "_call_stub_return_address")};
  }

  void ReadCodeCache() {
    layout_.code_cache = {
        .is_list = !layout_.is_jdk8,
        .heaps_address = Field("CodeCache", layout_.is_jdk8 ? "_heap" : "_heaps"),
        .list_length = FieldOfEither("GrowableArrayBase", "GenericGrowableArray", "_len"),
        .list_data = Field("GrowableArray<int>", "_data"),
        .memory = Field("CodeHeap", "_memory"),
        .segment_map = Field("CodeHeap", "_segmap"),
        .log2_segment_size = Field("CodeHeap", "_log2_segment_size"),
        .low = Field("VirtualSpace", "_low"),
        .high = Field("VirtualSpace", "_high"),
        .block_header_size = SizeOf("HeapBlock"),
    };
    // JDK 21 to 23 have the field but do not list it. It follows two pointers in 21, and later one.
    const uintptr_t unlisted =
        structs_.SizeOf("RuntimeBlob").value_or(0) + (jdk_ <= 21 ? 2 : 1) * sizeof(void*);
    layout_.blob = {Field("CodeBlob", "_name"), Field("CodeBlob", "_frame_size"),
                    structs_.Field("UpcallStub", "_frame_data_offset").value_or(unlisted)};
  }

  void ReadCompiledMethods() {
    const auto offset = [&](std::string_view field) {
      return BlobPlace{{}, Field("nmethod", field)};
    };
    const auto pointer = [&](std::string_view field) {
      return BlobPlace{Field("CompiledMethod", field), {}};
    };
    auto& nmethod = layout_.nmethod;
    nmethod.method = FieldOfEither("nmethod", "CompiledMethod", "_method");
    nmethod.original_pc = Field("nmethod", "_orig_pc_offset");
    nmethod.code = Has("CodeBlob", "_code_begin")
                       ? BlobPlace{Field("CodeBlob", "_code_begin"), {}}
                       : BlobPlace{{}, Field("CodeBlob", "_code_offset")};
    nmethod.pcs = offset("_scopes_pcs_offset");
    if (Has("nmethod", "_immutable_data")) {
      nmethod.pcs.pointer = Field("nmethod", "_immutable_data");
      nmethod.scopes = {nmethod.pcs.pointer, Field("nmethod", "_scopes_data_offset")};
      nmethod.pcs_end = nmethod.scopes;
      nmethod.metadata =
          Has("CodeBlob", "_mutable_data")
              ? BlobPlace{Field("CodeBlob", "_mutable_data"), Field("CodeBlob", "_relocation_size")}
              : BlobPlace{
                    {}, Field("CodeBlob", "_data_offset"), Field("nmethod", "_metadata_offset")};
      nmethod.deopt_handler =
          offset(Has("nmethod", "_deopt_handler_offset") ? "_deopt_handler_offset"
                                                         : "_deopt_handler_entry_offset");
      nmethod.deopt_mh_handler = Has("nmethod", "_deopt_mh_handler_offset")
                                     ? offset("_deopt_mh_handler_offset")
                                     : nmethod.deopt_handler;
    } else {
      const bool old = layout_.is_jdk8;
      nmethod.pcs_end = offset("_dependencies_offset");
      nmethod.metadata = offset("_metadata_offset");
      nmethod.scopes = old ? offset("_scopes_data_offset") : pointer("_scopes_data_begin");
      nmethod.deopt_handler = old ? offset("_deoptimize_offset") : pointer("_deopt_handler_begin");
      nmethod.deopt_mh_handler =
          old ? offset("_deoptimize_mh_offset") : pointer("_deopt_mh_handler_begin");
    }
    layout_.pc_desc = {SizeOf("PcDesc"), Field("PcDesc", "_pc_offset"),
                       Field("PcDesc", "_scope_decode_offset")};
  }

  void ReadMetadata() {
    layout_.method = {
        .const_method = Field("Method", "_constMethod"),
        .constants = Field("ConstMethod", "_constants"),
        .name_index = Field("ConstMethod", "_name_index"),
        .code_size = Field("ConstMethod", "_code_size"),
        .flags = Field("ConstMethod", Has("ConstMethod", "_flags") ? "_flags" : "_flags._flags"),
        .header_size = SizeOf("ConstMethod"),
    };
    layout_.constants = {
        .holder = Field("ConstantPool", "_pool_holder"),
        .header_size = SizeOf("ConstantPool"),
        .class_name = Field("Klass", "_name"),
        .class_constants = Field("InstanceKlass", "_constants"),
        .source_file_index =
            FieldOfEither("ConstantPool", "InstanceKlass", "_source_file_name_index"),
        .source_file_is_in_class = Has("InstanceKlass", "_source_file_name_index"),
    };
    layout_.symbol = {Field("Symbol", "_length"), Field("Symbol", "_body")};
  }

  const VmStructs& structs_;
  VmLayout layout_{};
  int jdk_ = 0;
  bool complete_ = true;
};

}  // namespace

std::optional<VmLayout> ReadVmLayout(const VmStructs& structs) {
  return LayoutReader(structs).Read();
}

}  // namespace seep::jvm
