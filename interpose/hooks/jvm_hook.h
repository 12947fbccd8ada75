// The hook on JNI_CreateJavaVM, which loads the JVM agent that lies beside libseep.so.
#pragma once

namespace seep {

// Given libjvm's JNI_CreateJavaVM, returns one that also starts the agent. Null stays null.
void* WrapCreateJavaVm(void* real);

}  // namespace seep
