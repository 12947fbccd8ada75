// Does nothing but take blocks from a pool of std::pmr and give them back.
#include <array>
#include <memory_resource>

int main() {
  std::pmr::unsynchronized_pool_resource pool;
  std::array<void*, 1024> blocks{};
  for (size_t step = 0; step < 20'000'000; ++step) {
    const size_t slot = step * 7919 % blocks.size();
    const size_t size = 16 + slot % 32 * 16;
    if (blocks[slot] != nullptr) pool.deallocate(blocks[slot], size);
    blocks[slot] = pool.allocate(size);
  }
}
