// The recording format: the one contract between the guest and the tool. docs/format.md explains
// it. Numbers here are never reused or given a new meaning, and readers skip those they do not
// know.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace seep::format {

inline constexpr uint32_t kVersion = 4;
inline constexpr std::array<char, 8> kMagic = {'\x89', 'S', 'E', 'E', 'P', '\r', '\n', '\x1a'};

// The bits of a header's state. retention.h says what follows from them.
inline constexpr uint32_t kEstablished = 1;  // it has run long enough to be kept after an exec
inline constexpr uint32_t kBehind = 2;       // the latest chunks could not be written
inline constexpr uint32_t kMayExpire = 4;    // the cap on its folder may delete it
inline constexpr uint32_t kMayPass = 8;      // it need not be kept if it is short and level
inline constexpr uint32_t kOfFork = 16;
inline constexpr uint32_t kHasGrown = 32;  // after the first quarter of its time
inline constexpr uint32_t kHasEnded = 64;  // not by a signal or an exec
// The tool sets one of these two once it has a verdict.
inline constexpr uint32_t kHasSuspect = 128;
inline constexpr uint32_t kHasNoSuspect = 256;
inline constexpr uint32_t kHasForked = 512;
inline constexpr uint32_t kLengthShift = 16;  // the 8 bits from here on are a LengthClass()

struct FileHeader {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t pid = 0;
  uint64_t run_id = 0;  // shared by a process and all its descendants
  uint32_t state = 0;
  uint32_t crc = 0;  // of the bytes before it
};
static_assert(sizeof(FileHeader) == 32);

// The header's own checksum tells a damaged length from a file that was cut off.
struct ChunkHeader {
  uint32_t length = 0;
  uint32_t payload_crc = 0;
  uint32_t crc = 0;  // of the bytes before it
};
static_assert(sizeof(ChunkHeader) == 12);

// A chunk's payload is a protocol buffers message with these repeated fields.
enum class Record : uint32_t {
  kProcess = 1,
  kModule = 2,  // numbered from 1 in order of appearance, as are texts and nodes
  kText = 3,
  kNodes = 4,   // packed: (own number - parent's number, frame word) for each; parent 0 is none
  kSeries = 5,  // packed: (leaf node, thread name's text, Resource) for each; numbered from 0
  kTick = 6,
  kEnd = 7,
  kOutcome = 8,  // added by the tool
  kName = 9,     // added by the tool
  kSymbol = 10,
  kCensus = 11,
  kMarks = 12,     // packed: (microseconds, text) for each
  kAnswer = 13,    // the 8 bytes of a request that control.h describes
  kSnapshot = 14,  // what asked for it; the file then holds one moment
  kScan = 15,
  kAges = 16,
  kLiveSamples = 17,       // packed: (address, size, series) for some of the live samples
  kInspection = 18,        // added by the tool
  kHolderInspection = 19,  // added by the tool; the same fields
  kSharing = 20,
  kChildren = 21,  // added by the tool
  // Only the last record of each of these two counts.
  kFaults = 22,     // packed: (address, series) for a sample of the page faults
  kDeadlocks = 23,  // packed: (number of the cycle, series) for each thread, in the cycle's order
};

enum class ProcessField : uint32_t {
  kParentPid = 1,
  kStartUnixMicros = 2,
  kProgram = 3,
  kCommandLine = 4,  // each argument ends in a NUL
  kOrigin = 5,
  kAllocator = 6,  // path of the module that malloc is forwarded to
  kEntryPoint = 7,
  kBeganLate = 8,         // 1 if the process had run for a while
  kCopyPath = 9,          // where the tool copies the recording of an attached process
  kEvents = 10,           // the EventSet that was asked for; memory if absent
  kEarlierMicros = 11,    // how long the process had run when a late recording began
  kTitle = 12,            // added by the tool; the guest has it in each census
  kInheritedSeries = 13,  // how many series there were at the fork
  kLeadsRun = 14,         // added by the tool: 1 if the file stands for its whole run
};

// Which of a process's resident pages other processes may have too. Only the last record counts.
enum class SharingField : uint32_t {
  kInherited = 1,  // packed: (Part, bytes of private memory that it still shares since the fork)
  // These two are packed: the resident bytes, a level, and the marks of the pages in the sample.
  kFilePages = 2,
  kSharedMemoryPages = 3,
};
// A page's mark is a hash of its file and place, and below it in this many bits its level. A sample
// has the pages of at least its own level, and each level has half of those below.
inline constexpr uint32_t kLevelBits = 5;

// The descendants that the tool has watched from outside, since they had no recording.
enum class ChildrenField : uint32_t { kCount = 1, kGrown = 2 };
enum class ChildField : uint32_t { kPid = 1, kName = 2, kFirst = 3, kLast = 4, kMicros = 5 };

// The lists of parts and of size classes are packed: (part, bytes), and (size, in use, free).
enum class InspectionField : uint32_t {
  kIsOfCore = 1,
  kUnixMicros = 2,
  kDurationMicros = 3,
  kParts = 4,
  kSwapped = 5,
  kAllocator = 6,
  kInUse = 7,
  kUnread = 8,
  kGroup = 9,
  kSizeClasses = 10,
  kTrackedCategory = 11,
  kTrackedBytes = 12,  // of the category before it
  kWarning = 13,       // key, colon, sentence
  kRuntime = 14,
  kProcess = 15,  // one of several that were inspected together
};

enum class InspectedField : uint32_t { kPid = 1, kName = 2, kResident = 3, kOwn = 4, kInUse = 5 };

enum class GroupField : uint32_t {
  kForm = 1,
  kName = 2,
  kSmallest = 3,
  kLargest = 4,
  kResident = 5,
  kHolding = 6,
  kExample = 7,
  kProcesses = 8,  // packed: (index, bytes)
};

enum class HoldingField : uint32_t {
  kRoot = 1,
  kStep = 2,
  kBytes = 3,
  kBlocks = 4,
  kCount = 5,
  kSampledSeries = 6,  // packed
};

enum class Origin : uint32_t { kFirst = 0, kForked = 1, kExecuted = 2 };

enum class ModuleField : uint32_t {
  kPath = 1,
  kBuildId = 2,
  kFileSize = 3,  // this and the next identify a file that has no build id
  kFileModifiedSeconds = 4,
  kIsProgram = 5,
};

// A text is one TextKind byte and then its content.
enum class TextKind : uint8_t {
  kThreadName = 1,
  kJavaMethod = 2,      // class (with slashes), NUL, method, NUL, source file
  kUnkeyedWarning = 3,  // a sentence for the user, up to format 3
  kBlindSpot = 4,       // a sentence that says why allocations cannot be seen at all
  kRuntime = 5,         // name and version of the language runtime
  kFileName = 6,        // as /proc/PID/maps has it
  kMark = 7,
  kClass = 8,         // a type as JNI writes it, such as [B; or plain words for a lock or a state
  kWarning = 9,       // a key, a colon, and a sentence for the user
  kOutOfMemory = 10,  // the message of an OutOfMemoryError that the JVM threw
  kEntryPoint = 11,  // the name of one that is not in the process's list, such as a pool's function
  kFunction = 12,    // of the kernel, or one of pthread's that takes a lock
};

// What a series counts.
enum class Resource : uint32_t {
  kMalloc = 0,
  kMapping = 1,  // committed anonymous memory; a block is a range of addresses
  kFile = 2,     // the same for mapped files
  kThread = 3,   // stacks, at the size asked for; a block is a thread
  kJavaObject = 4,
  // These two count nanoseconds as allocated bytes, and nothing as live.
  kCpu = 5,         // a block is one period of the sampling clock
  kLock = 6,        // a block is one wait
  kPool = 7,        // blocks that a pool has cut from its chunks, which are counted above
  kMemoryFile = 8,  // what memfds and their kin hold beyond their mappings; a block is a file
  kWall = 9,        // nanoseconds; a block is one look at a thread
  // From here on, each event has the resource that CounterResource() gives it. Its number counts
  // as allocated bytes, and a block is a sample.
  kFirstCounter = 10,
};

inline constexpr uint32_t kResourceCount = 24;

enum class TickField : uint32_t {
  kMicros = 1,  // since the recording began
  kChanges = 2,
  kIsPeak = 3,  // not a regular tick, but the moment between two at which live bytes peaked
  kResidentBytes = 4,
  kResidentFileBytes = 5,
  kOwnBytes = 6,
  kInterval = 7,
  kLostSamples = 8,  // this and the following count from the start
  kForks = 9,
  kCollections = 10,
  kFullCollections = 11,  // those that clear references in the whole heap, concurrent ones too
  kProcessCpuNanos = 12,  // by the kernel, while CPU time was sampled
  kEventsSeen = 13,  // those of the events asked for that have had a source; absent if only memory
};

// kChanges holds, for each series that changed, its number and then these absolute values.
enum ChangeValue : uint32_t {
  kLiveAmount,
  kLiveCount,  // blocks are in units of 1 / kBlockScale
  kLiveError,  // errors are standard deviations in bytes
  kTotalAmount,
  kTotalCount,
  kTotalError,
  kChangeValues,
};
inline constexpr uint64_t kBlockScale = 256;

// A census says who holds the resident memory at one moment. All sizes are in bytes.
enum class CensusField : uint32_t {
  kMicros = 1,
  kResident = 2,
  kParts = 3,  // packed: (Part, resident, resident in unhooked ranges) for each
  kUsage = 4,  // packed: the UsageValues of each row that changed
  kUnhookedRange = 5,
  kSwapped = 6,
  kHugetlb = 7,          // not part of kResident
  kTransparentHuge = 8,  // plus 1, so that 0 means unknown
  kAreas = 9,            // lines of /proc/PID/maps
  kMaxAreas = 10,
  kMemoryLimit = 11,
  kChargedToLimit = 12,  // by the whole cgroup, without what the kernel can reclaim
  kHeapSampled = 13,     // in use by the samples, with the allocator's overhead for each block
  kHeapCounted = 14,     // in use by the allocator's statistics, if it was asked
  kHeapAbsent = 15,      // in use, but untouched or swapped out
  kMayMissBlocks = 16,   // 1 if some code is known to allocate past the hooks
  kHeapSpare = 17,       // free space and tables that may be resident, by those statistics
  kFirstPool = 18,       // in a late recording: kAllocator and kUnexplained at the first census
  kFirstCounted = 19,    // and kHeapCounted
  kCountIsCarried = 20,  // kHeapCounted is the last answer, moved by what the samples saw since
  kMachineMemory = 21,
  kLimitThrottles = 22,  // 1 if kMemoryLimit is memory.high
  kChunkSeries = 23,     // packed: the series in whose memory sampled blocks of pools lie
  // These three are parts of kChargedToLimit.
  kChargedAnonymous = 24,
  kChargedShared = 25,  // tmpfs and shared memory
  kChargedSockets = 26,
  kTitle = 27,  // what the process calls itself, if not by its program
};

enum class Part : uint32_t {
  kAllocator = 0,  // its blocks and what it retains
  kMappings = 1,
  kFiles = 2,
  kSharedMemory = 3,
  kStacks = 4,
  kJavaHeap = 5,
  kCodeCache = 6,
  kOwn = 7,
  kUnexplained = 8,
};
inline constexpr size_t kPartCount = 9;

// What the kernel says about the ranges of one series that are backed by one file, or by none.
// Once a pool has been seen, series of blocks have rows too. For Resource::kMalloc the ranges are
// its large blocks, and for Resource::kPool the large blocks that its own lie in.
enum UsageValue : uint32_t {
  kUsageSeries,
  kUsageFile,  // a text
  kUsageAccessible,
  kUsageReserved,
  kUsageResident,
  kUsageDroppable,  // a part of kUsageResident: lazily freed, or a file's own pages
  kUsageSwapped,
  kUsageAreas,
  kUsageUnjoined,  // threads that have ended; for a pool, bytes whose owner was collected
  kUsageValues,
};

enum class RangeField : uint32_t { kPart = 1, kStart = 2, kEnd = 3, kResident = 4, kName = 5 };

// A scan says what points to the sampled blocks that were live when it began.
enum class ScanField : uint32_t {
  kMicros = 1,
  kDurationMicros = 2,
  kScanned = 3,  // bytes
  kSwapped = 4,  // and so not scanned
  kHoldings =
      5,  // packed: (series, Referrer, a global as a native frame or else 0, bytes) for each
  kIsAutomatic = 6,  // 1 if nobody asked for it
};

// Ages follow the first tick after each cohort has closed. ages.h has their scales.
enum class AgesField : uint32_t {
  kMicros = 1,   // those of that tick
  kChanges = 2,  // packed: the AgeValues of each row that changed
  kSteps = 3,    // the same moment, counted from the start of the first cohort
};

// What is live of a cohort, or all that has been freed after a lifetime of one class.
enum AgeValue : uint32_t { kAgeSeries, kAgeSlot, kAgeBytes, kAgeBlocks, kAgeValues };

enum class Referrer : uint32_t {
  kNothing = 0,
  kGlobal = 1,
  kStack = 2,
  kJavaHeap = 3,
  kHeap = 4,
  kMapping = 5,
  kLostBlock = 6,  // only sampled blocks that nothing else holds
};

enum class EndField : uint32_t { kReason = 1 };
enum class EndReason : uint32_t { kExit = 0, kGaveUp = 1, kStopped = 2 };

enum class OutcomeField : uint32_t { kExitStatus = 1, kSignal = 2, kMicros = 3, kPeakResident = 4 };

// The source positions of one native frame, innermost inlined function first.
enum class NameField : uint32_t { kFrame = 1, kPosition = 2 };
enum class PositionField : uint32_t { kFunction = 1, kFile = 2, kLine = 3 };

// The symbol around one native frame, saved by the guest for a module whose file may not last.
enum class SymbolField : uint32_t { kFrame = 1, kLinkerName = 2 };

}  // namespace seep::format
