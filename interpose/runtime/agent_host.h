// libseep.so's side of the agent API, and the loading of the JVM agent that lies beside it.
#pragma once

namespace seep {

// Given libjvm's JNI_CreateJavaVM, returns one that also starts the agent. Null stays null.
void* WrapCreateJavaVm(void* real);

}  // namespace seep
