// Decides what seep keeps of a command line, and of the title that a server writes over one.
//
// Recordings and reports are attached to tickets, and any value may be a password. So the program,
// its main class or script, and the names of the options are kept, and all else is hidden. The
// guest does this before it writes, and the tool again as it reads, which changes nothing more.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "interpose/format/text.h"

namespace seep::format {

inline constexpr std::string_view kHidden = "***";

// Returns whether the word has a run of 8 letters and digits in which a letter follows a digit.
// Keys mostly have one, and names such as worker12 do not.
constexpr bool LooksLikeKey(std::string_view word) {
  size_t run = 0;
  bool has_digit = false;
  bool is_mixed = false;
  for (const char c : word) {
    const bool is_digit = c >= '0' && c <= '9';
    const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
    run = is_digit || is_letter ? run + 1 : 0;
    is_mixed = run != 0 && (is_mixed || (has_digit && is_letter));
    has_digit = run != 0 && (has_digit || is_digit);
    if (is_mixed && run >= 8) return true;
  }
  return false;
}

// Returns the title up to the first word for which is_secret(word, is_first) holds.
template <typename IsSecret>
constexpr std::string_view CutTitle(std::string_view title, IsSecret is_secret) {
  size_t kept = 0;
  for (std::string_view rest = title; !rest.empty();) {
    const std::string_view word = TakeUntil(rest, ' ');
    if (word.empty()) continue;
    if (is_secret(word, kept == 0)) break;
    kept = word.data() + word.size() - title.data();
  }
  return First(title, kept);
}

// Returns the title without any arguments that it repeats, as "nginx: master process" does.
constexpr std::string_view SafeTitle(std::string_view title) {
  return CutTitle(title, [](std::string_view word, bool is_first) {
    constexpr size_t kNone = std::string_view::npos;
    const bool has_password = word.find('@') != kNone && word.find(':') < word.find('@');
    return (!is_first && (word.starts_with('-') || LooksLikeKey(word))) ||
           word.find('=') != kNone || word.find("://") != kNone || has_password;
  });
}

// The kernel's name for the main thread may be the start of a title, and so end within a secret.
// Other threads inherit that name.
constexpr std::string_view SafeThreadName(std::string_view name, bool is_that_of_main) {
  const std::string_view kept = SafeTitle(is_that_of_main ? First(name, name.find(' ')) : name);
  return kept.empty() && !name.empty() ? kHidden : kept;
}

// Returns what a process calls itself, or nothing if that is still its program's name. It takes the
// present first word of the command line, and the kernel's name for the process.
constexpr std::string_view TitleOf(std::string_view first_word, std::string_view name,
                                   std::string_view program) {
  constexpr size_t kLongestName = 15;
  constexpr size_t kLongestTitle = 100;
  if (first_word.starts_with('-')) first_word.remove_prefix(1);  // a login shell
  if (BaseName(first_word) != program) return SafeTitle(First(first_word, kLongestTitle));
  return name == First(program, kLongestName) ? "" : SafeThreadName(name, true);
}

// Takes the words of one command line in order.
class ArgumentFilter {
 public:
  struct Word {
    std::string_view kept;
    bool has_hidden_rest = false;
  };

  constexpr Word Next(std::string_view word) {
    const std::string_view kept = KeptOf(word);
    previous_ = word;
    return {kept, kept.size() < word.size()};
  }

 private:
  // The options of a JVM or an interpreter end at the main class or the script.
  enum class State { kProgram, kJava, kInterpreter, kArguments };

  static constexpr bool IsAnyOf(std::string_view word,
                                std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
  }

  // Returns where the letters, digits and `others` end that begin at `start`.
  static constexpr size_t EndOfName(std::string_view word, size_t start,
                                    std::string_view others = "._-") {
    for (; start < word.size(); ++start) {
      const char lower = static_cast<char>(word[start] | 0x20);
      if ((lower < 'a' || lower > 'z') && (word[start] < '0' || word[start] > '9') &&
          others.find(word[start]) == std::string_view::npos) {
        break;
      }
    }
    return std::min(start, word.size());
  }

  static constexpr bool IsSize(std::string_view value) {
    return value.find_first_not_of("0123456789.kKmMgGtT") == std::string_view::npos;
  }

  // Returns the option's name, with the sign that sets its value off. A switch keeps its value.
  static constexpr std::string_view NameOf(std::string_view option, size_t start) {
    const size_t end = EndOfName(option, start);
    const std::string_view rest = From(option, end);
    if (IsAnyOf(rest, {"=true", "=false"}) || option.ends_with("netty.allocator.type=unpooled"))
      return option;
    return First(option, end + (rest.starts_with('=') || rest.starts_with(':') ? 1 : 0));
  }

  // After one dash and a letter there may be more of a name or a value, as in -psecret. So it
  // counts as a name only before an equals sign, or if it is a usual one.
  static constexpr std::string_view KeptOfOption(std::string_view option) {
    if (option.starts_with("--")) return NameOf(option, 2);
    const std::string_view name = From(First(option, EndOfName(option, 1)), 1);
    const bool is_plain = name.starts_with('D') ||
                          name.find_first_not_of("abcdefghijklmnopqrstuvwxyz._-") == name.npos;
    const bool is_name =
        (is_plain && From(option, name.size() + 1).starts_with('=')) ||
        IsAnyOf(name, {"config", "debug", "help", "host", "key", "listen", "name", "pass", "passwd",
                       "password", "port", "secret", "server", "token", "user", "verbose"});
    return is_name ? NameOf(option, 1) : First(option, EndOfName(First(option, 2), 1));
  }

  static constexpr std::string_view KeptOfJavaOption(std::string_view option) {
    if (option.starts_with("-XX:")) {
      const std::string_view name = NameOf(option, option.starts_with("-XX:+") ? 5 : 4);
      return IsSize(From(option, name.size())) ? option : name;
    }
    return NameOf(option, 1);
  }

  constexpr bool FollowsJavaOptionWithValue() const {
    return IsAnyOf(previous_, {"-cp", "-classpath", "-p", "--source", "--enable-native-access",
                               "--patch-module", "--limit-modules"}) ||
           (previous_.find('=') == std::string_view::npos && previous_.starts_with("--") &&
            (previous_.starts_with("--add-") || previous_.ends_with("-path")));
  }

  constexpr std::string_view TakeMain(std::string_view word) {
    state_ = State::kArguments;
    return EndOfName(word, 0, "._-/$+~ ") == word.size() ? word : "";
  }

  constexpr std::string_view KeptOfInterpreter(std::string_view word) {
    if (!word.starts_with('-')) {
      // The value of an option has no folder or extension, as in python -W ignore app.py.
      const bool is_value = previous_.starts_with('-') && previous_ != "-m" &&
                            word.find_first_of("./") == std::string_view::npos;
      return is_value ? "" : TakeMain(word);
    }
    const bool takes_code = word.starts_with("--") ? word.starts_with("--eval") || word == "--print"
                                                   : word.find_first_of("ceEp") != word.npos;
    if (takes_code) state_ = State::kArguments;
    return KeptOfOption(word);
  }

  constexpr std::string_view KeptOf(std::string_view word) {
    switch (state_) {
      case State::kProgram: {
        const std::string_view file = BaseName(word);
        const std::string_view name = First(file, file.find_first_of("0123456789."));
        state_ = name == "java" ? State::kJava
                 : IsAnyOf(name, {"python", "pypy", "node", "nodejs", "ruby", "perl", "php", "lua",
                                  "luajit", "tclsh", "sh", "bash", "dash", "ksh", "zsh"})
                     ? State::kInterpreter
                     : State::kArguments;
        const std::string_view title = SafeTitle(word);
        // One more character is the blank that sets the hidden rest off.
        return title.empty() ? title : First(word, title.size() + 1);
      }
      case State::kJava:
        if (word.starts_with('-')) return KeptOfJavaOption(word);
        if (word.starts_with('@')) return First(word, 1);
        return FollowsJavaOptionWithValue() ? "" : TakeMain(word);
      case State::kInterpreter:
        return KeptOfInterpreter(word);
      default:
        return word.starts_with('-') ? KeptOfOption(word) : "";
    }
  }

  State state_ = State::kProgram;
  std::string_view previous_;
};

}  // namespace seep::format
