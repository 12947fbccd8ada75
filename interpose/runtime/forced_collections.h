// Decides when a JVM is asked for a garbage collection, so that garbage is not taken for a leak.
// That pauses the JVM, so it happens only if the user has asked for a gate or a scan.
//
// Collections come while the program runs. One at the exit would free all that main's own variables
// held, and so clear a real leak.
#pragma once

namespace seep::forced_collections {

// Any thread may call it.
bool AreWanted();

// Returns true if the caller is to ask for one now. For one thread, which calls it now and then.
bool TakeTurn();

}  // namespace seep::forced_collections
