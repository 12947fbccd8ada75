// A process that has grown before anyone looks. Each mode builds its heap, says "ready", and waits.
// The tests know the counts and the sizes.
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/programs/service.h"

namespace depot {

struct Parcel {
  virtual ~Parcel() = default;
  std::array<long, 30> weights{1};
};

struct Ticket {
  virtual ~Ticket() = default;
  char* note = nullptr;
  std::array<long, 13> stamps{1};
};

struct Crate {
  virtual ~Crate() = default;
  std::array<long, 63> weights{1};
};

struct Shelf {
  virtual ~Shelf() = default;
  std::vector<std::unique_ptr<Parcel>> parcels;
};

struct Link {
  Link* next;
  std::array<long, 6> values;
};

std::shared_ptr<Shelf> shelf;
std::map<long, std::array<long, 10>> routes;
char* rates;
Link* chain;
std::array<Crate*, 2000> crates;
std::vector<Parcel*> arrivals;

}  // namespace depot

namespace {

using namespace depot;

void Keep(const void* block) { asm volatile("" : : "r"(block) : "memory"); }

OWN_FRAME void StoreParcel() {
  shelf->parcels.push_back(std::unique_ptr<Parcel>(new Parcel));  // line of StoreParcel
}

OWN_FRAME void DropLabel(int number) {
  char* label = static_cast<char*>(memset(malloc(2000), '.', 2000));
  snprintf(label, 2000, "password=\033[2J%d", number);
  label[strlen(label)] = '.';
  Keep(label);
}

OWN_FRAME void DropTicket(size_t note_bytes = 1000) {
  auto* ticket = new Ticket;
  ticket->note = static_cast<char*>(memset(malloc(note_bytes), 1, note_bytes));
  Keep(ticket);
}

// Says what glibc itself counts as in use. That has the blocks in the threads' caches too.
void SayReady() {
  malloc_stats();
  puts("ready");
}

[[noreturn]] void Rest() {
  SayReady();
  fflush(stdout);
  for (;;) pause();
}

// Takes a divisor of all counts.
void Depot(char** arguments) {
  const int divisor = arguments[0] != nullptr ? atoi(arguments[0]) : 1;
  shelf = std::make_shared<Shelf>();
  rates = static_cast<char*>(memset(malloc((8 << 20) / divisor), 1, (8 << 20) / divisor));
  for (int i = 0; i < 80000 / divisor; ++i) StoreParcel();
  for (int i = 0; i < 30000 / divisor; ++i) routes[i].fill(i);
  for (int i = 0; i < 2000 / divisor; ++i) crates[i] = new Crate;
  for (int i = 0; i < 4000 / divisor; ++i) DropTicket();
  std::vector<void*> holes;
  for (int i = 0; i < 6000 / divisor; ++i) {
    DropLabel(i);
    holes.push_back(memset(malloc(1500), 2, 1500));
  }
  for (void* hole : holes) free(hole);
  holes = std::vector<void*>();
  for (SayReady(); AwaitTest();) {
    for (int step = 0; step < kSteps; ++step, Pause(kStepLength)) {
      for (int i = 0; i < 80000 / kSteps; ++i) StoreParcel();
    }
  }
}

// Each lost ticket is seldom sampled, and its large note nearly always.
void LoseOwners(char**) {
  for (SayReady(); AwaitTest();) {
    for (int step = 0; step < kSteps; ++step, Pause(kStepLength)) DropTicket(40000);
  }
}

OWN_FRAME void LoseRequest() { Keep(memset(malloc(40000), 1, 40000)); }

// A process that has changed its user may not read its own memory through /proc.
void LoseAsNobody(char**) {
  REQUIRE(setgid(65534) == 0 && setuid(65534) == 0);
  for (SayReady(); AwaitTest();) {
    for (int step = 0; step < kSteps; ++step, Pause(kStepLength)) LoseRequest();
  }
}

// No word in memory has the address of the table, just as if it were in a register.
void HiddenTable(char**) {
  std::thread([] {
    auto** table = new Parcel*[20000];
    std::generate_n(table, 20000, [] { return new Parcel; });
    Keep(table);
    for (int i = 0; i < 4000; ++i) DropTicket();
  }).join();
  Rest();
}

// Takes the number of parcels for each pause. The vector never moves.
void Filling(char** arguments) {
  shelf = std::make_shared<Shelf>();
  shelf->parcels.reserve(1 << 24);
  SayReady();
  // It makes up for lost time, so that its rate is the same on a busy machine.
  const auto start = std::chrono::steady_clock::now();
  for (fflush(stdout);; usleep(1000)) {
    const size_t due = (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1) *
                       atoi(arguments[0]);
    while (shelf->parcels.size() < std::min<size_t>(due, 1'000'000)) StoreParcel();
  }
}

// Each thread has an arena, and keeps a list on its stack. Its cache and the fast bins are full of
// blocks that are free.
void Threads(char**) {
  static std::atomic<int> busy{3};
  for (const int count : {1000, 1000, 100000}) {
    std::thread([count] {
      pthread_setname_np(pthread_self(), count == 1000 ? "small-1" : "packer-12");
      std::list<std::array<long, 100>> own(count, {1});
      std::vector<Link*> freed(20000);
      for (Link*& each : freed) each = new Link{};
      std::array<Parcel*, 5> cached{};
      for (Parcel*& each : cached) Keep(each = new Parcel);
      for (Parcel* each : cached) delete each;
      for (Link* each : freed) delete each;
      Keep(&own);
      for (--busy;;) pause();
    }).detach();
  }
  while (busy > 0) usleep(1000);
  Rest();
}

// With a mapping in the way of brk, the main arena goes on in pieces.
void Scattered(char**) {
  shelf = std::make_shared<Shelf>();
  const auto end = reinterpret_cast<uintptr_t>(sbrk(0));
  Keep(mmap(reinterpret_cast<void*>((end + 4095) / 4096 * 4096), 4096, PROT_READ,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  for (int i = 0; i < 80000; ++i) StoreParcel();
  Rest();
}

// A vector that has been cleared still has the shorter way to the parcels.
void Handover(char**) {
  shelf = std::make_shared<Shelf>();
  for (int i = 0; i < 1000; ++i) arrivals.push_back(new Parcel);
  for (Parcel* parcel : arrivals) shelf->parcels.emplace_back(parcel);
  arrivals.clear();
  Rest();
}

// A heap of the program's own has a page that begins as a block with a mapping of its own does.
void Lookalike(char**) {
  rates = static_cast<char*>(memset(malloc(8 << 20), 1, 8 << 20));
  auto* own = static_cast<size_t*>(
      mmap(nullptr, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  own[(1 << 20) / sizeof *own + 1] = 2 << 20 | 2;
  Rest();
}

// Loses nothing, and never holds still: a list grows at its head, and others turn over.
void Restless(char**) {
  for (const unsigned seed : {1, 2}) {
    std::thread([seed] {
      std::mt19937 random(seed);
      std::list<std::string> recent;
      std::map<unsigned, std::vector<char>> table;
      for (long step = 0;; ++step) {
        recent.emplace_front(20 + random() % 2000, 'x');
        if (recent.size() > 5000) recent.pop_back();
        table[random() % 5000] = std::vector<char>(random() % 3000, 1);
        if (seed == 1 && step % 16 == 0 && step < 8'000'000) Keep(chain = new Link{chain, {}});
      }
    }).detach();
  }
  while (*const_cast<Link* volatile*>(&chain) == nullptr) usleep(1000);
  Rest();
}

// Moves the only pointers to its parcels from table to table for ever, as a rehash does. The pages
// of each new table are untouched at first.
void Rehashing(char**) {
  constexpr size_t kSlots = 200000;
  static auto** from = static_cast<Parcel**>(calloc(kSlots, sizeof(void*)));
  static Parcel** to;
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  for (size_t slot = 0; slot < kSlots; ++slot) from[slot] = new Parcel;
  std::thread([] {
    for (;; free(std::exchange(from, to))) {
      to = static_cast<Parcel**>(calloc(kSlots, sizeof(void*)));
      for (size_t slot = 0; slot < kSlots; ++slot) {
        to[slot] = from[slot];
        from[slot] = nullptr;
        if (slot % 1000 == 0) usleep(2000);
      }
    }
  }).detach();
  Rest();
}

// Half of its memory is untouched, and the rest is shared with a child.
void Sparse(char** arguments) {
  rates = static_cast<char*>(malloc(64 << 20));
  memset(rates, 1, 32 << 20);
  Keep(
      mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(arguments[0], O_RDONLY), 0));
  if (fork() == 0) {
    for (;;) pause();
  }
  Rest();
}

// Takes the number of blocks, which have 430 bytes each on average.
void Many(char** arguments) {
  static std::deque<void*> all;
  std::mt19937 random(1);
  for (long left = atol(arguments[0]); left > 0; --left) {
    const size_t size = 32 + random() % 780;
    auto* block = static_cast<void**>(memset(malloc(size), 1, size));
    if (left % 10 == 0) continue;
    block[0] = all.empty() ? nullptr : all[random() % all.size()];
    all.push_back(block);
  }
  Rest();
}

}  // namespace

int main(int, char** argv) {
  signal(SIGTERM, [](int) { _exit(0); });
  return RunMode(argv, {{"depot", Depot},
                        {"filling", Filling},
                        {"hidden_table", HiddenTable},
                        {"lose_owners", LoseOwners},
                        {"lose_as_nobody", LoseAsNobody},
                        {"threads", Threads},
                        {"scattered", Scattered},
                        {"handover", Handover},
                        {"lookalike", Lookalike},
                        {"restless", Restless},
                        {"rehashing", Rehashing},
                        {"sparse", Sparse},
                        {"many", Many}});
}
