// An agent that makes the JVM say that it is of a release from the future.
#include <dlfcn.h>
#include <jni.h>

#include <cstdint>
#include <string_view>

extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM*, char*, void*) {
  void* jvm = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
  const auto exported = [jvm](const char* name) {
    return *static_cast<uintptr_t*>(dlsym(jvm, name));
  };
  for (uintptr_t entry = exported("gHotSpotVMStructs");;
       entry += exported("gHotSpotVMStructEntryArrayStride")) {
    const char* field =
        *reinterpret_cast<char**>(entry + exported("gHotSpotVMStructEntryFieldNameOffset"));
    if (field == nullptr) return JNI_ERR;
    if (std::string_view(field) != "_vm_major_version") continue;
    **reinterpret_cast<int**>(entry + exported("gHotSpotVMStructEntryAddressOffset")) = 99;
    return JNI_OK;
  }
}
