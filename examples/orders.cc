// A small order service with one leak among three innocent users of more memory.
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>
#include <thread>
#include <vector>

namespace shop {

class Orders {
 public:
  void Handle(int number) {
    const std::string request(6000 + number % 4000, 'x');
    RememberReply(request);
    Validate(request, number % 4 != 0);
  }

 private:
  // Grows at first, and then evicts.
  void RememberReply(const std::string& reply) {
    replies_.push_back(reply);
    if (replies_.size() > 4000) replies_.pop_front();
  }

  // The leak: a rejected request's copy is never freed.
  static void Validate(const std::string& request, bool is_valid) {
    char* volatile copy = strdup(request.c_str());
    if (!is_valid) return;  // NOLINT(clang-analyzer-unix.Malloc)
    free(copy);
  }

  std::vector<char> catalogue_ = std::vector<char>(64 << 20);
  std::deque<std::string> replies_;
};

}  // namespace shop

int main() {
  shop::Orders orders;
  for (int number = 0; number < 16000; ++number) {
    orders.Handle(number);
    if (number % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}
