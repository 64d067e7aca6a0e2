#include "loader/cli/target/probing.h"

#include <algorithm>
#include <future>
#include <system_error>

#include "loader/cli/target/interpreter.h"
#include "loader/cli/target/own_files.h"
#include "loader/cli/target/sighting.h"
#include "loader/cli/terminal/terminal.h"
#include "loader/client/caller.h"
#include "loader/find/installation.h"
#include "loader/formats/cuda_libraries.h"
#include "loader/formats/names.h"
#include "loader/os/folders.h"
#include "loader/os/scoped_variables.h"
#include "loader/os/scratch.h"
#include "loader/os/text.h"
#include "probes_source.h"

namespace cudnnshim::cli {
namespace {

using loader::Framework;
using Outcome = Probe::Outcome;

struct Answer {
  Probe probe;
  os::WatchedProcess process{};
  std::optional<Version> built_cudnn{};
};

// Frameworks log much, and go on after they have said what is wrong.
std::string last_words(const std::string& output) {
  constexpr size_t most = 400;
  std::string log;
  for (const std::string& piece : split_list(output, '\0')) {
    if (!piece.starts_with("cudnnshim ")) log += piece + '\n';
  }
  const std::vector<std::string> lines = split_list(log, '\n');
  for (const char* word : {"undefined symbol", "error", "fail", "cannot", "could not", "unable"}) {
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      if (lower_case(*line).find(word) != std::string::npos) return line->substr(0, most);
    }
  }
  return {};
}

std::optional<Version> built_cudnn_in(const std::string& output, const Framework& framework) {
  for (const std::string& told : told_by_python(output, "cudnn")) {
    return told.find('.') != std::string::npos ? Version::parse(told)
                                               : Version::decode(leading_number(told));
  }
  const size_t gap = framework.when_refusing.find("{}");
  if (gap == std::string_view::npos) return std::nullopt;
  const std::string before = std::string(framework.when_refusing.substr(gap + 2)) + ": ";
  const size_t at = output.find(before);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(output).substr(at + before.size());
  return Version::parse(rest.substr(0, rest.find('.', rest.find('.') + 1)));
}

Probe probe_of(const os::Finished& child) {
  const auto says = [&](const char* kind) { return !told_by_python(child.output, kind).empty(); };
  Probe probe{.was_imported = says("loaded") || says("for_cpu"),
              .did_without_cudnn = says("without_cudnn"),
              .last_words = last_words(child.output),
              .ending = child.ending};
  for (const char* kind : {"failed", "gave_up"}) {
    for (const std::string& error : told_by_python(child.output, kind)) probe.error = error;
  }
  probe.outcome = says("gave_up") || !says("started") ? Outcome::gave_up
                  : says("failed")                    ? Outcome::failed
                  : says("ran")                       ? Outcome::ran
                  : says("for_cpu")                   ? Outcome::for_cpu
                  : child.timed_out                   ? Outcome::hung
                  : says("ended")                     ? Outcome::loaded
                                                      : Outcome::crashed;
  return probe;
}

Answer ask(const Target& target, const Framework& framework, const ProbeOptions& options) {
  os::Watched watched;
  try {
    const os::ScratchFolder scratch;
    watched = os::watch_captured(
        target.interpreter,
        {"-B" + letters_of(target.python_options), "-c", probes_source,
         std::string(framework.module), options.uses_gpu ? "run" : "load", to_text(scratch.path())},
        shim_root(), options.limit);
  } catch (const std::system_error& error) {
    watched.finished.output = error.what();
  }
  Answer answer{probe_of(watched.finished), {}, built_cudnn_in(watched.finished.output, framework)};
  answer.probe.limit = options.limit;
  // A launcher may come before Python, and Python may start a compiler.
  const auto libraries = [](const os::WatchedProcess& each) { return each.loaded.size(); };
  if (!watched.processes.empty())
    answer.process = std::ranges::max(watched.processes, {}, libraries);
  const auto lacks_driver = [](const os::WatchedProcess::Request& each) {
    return each.name == loader::driver_name && each.file.empty();
  };
  // Windows does not tell what was missing.
  if (answer.probe.has_failed() && answer.probe.outcome != Outcome::hung && !options.has_driver &&
      (!os::watch_sees_requests || std::ranges::any_of(answer.process.requests, lacks_driver)))
    answer.probe.outcome = Outcome::gave_up;
  return answer;
}

// The folders of the search path that gave it a library of which its Python has a copy of its own.
std::vector<os::Path> shadowing_folders(const Target& target, const os::WatchedProcess& process) {
  std::vector<os::Path> folders;
  for (const os::Path& folder : paths_in_variable(os::search_variable)) {
    const auto is_shadowing = [&](const os::Path& file) {
      const std::string name = to_text(file.filename());
      return loader::is_nvidias(name) && target.binaries.contains(loader::name_key(name)) &&
             !is_inside(file, target.path) && is_same(file.parent_path(), folder);
    };
    if (std::ranges::any_of(process.loaded, is_shadowing)) add_once(folders, folder);
  }
  return folders;
}

// Libraries of two toolkits fail together in ways that no file shows, so it is tried without one.
void try_without_strangers(const Target& target, const Framework& framework,
                           const ProbeOptions& options, Answer& answer) {
  const std::vector<os::Path> folders = shadowing_folders(target, answer.process);
  if (folders.empty()) return;
  std::vector<std::string> rest;
  for (const os::Path& folder : paths_in_variable(os::search_variable)) {
    if (std::ranges::count(folders, folder) == 0) rest.push_back(to_text(folder));
  }
  const os::ScopedVariables without({{os::search_variable, joined(rest, os::list_separator)}});
  if (ask(target, framework, options).probe.outcome >= Outcome::loaded)
    answer.probe.harmful_folders = folders;
}

// Only a failure shows that it needs what it did not find. Python code tries many names through
// ctypes, so of those only one that its error names counts.
void take_requests(Answer& answer, const Framework& framework, Target& target) {
  std::erase_if(answer.process.requests, [&](const os::WatchedProcess::Request& each) {
    const bool is_a_try = loader::is_go_between(each.asker) &&
                          answer.probe.error.find(each.name) == std::string::npos;
    return each.file.empty() &&
           (!answer.probe.has_failed() || is_a_try || each.name.find('$') != std::string::npos);
  });
  answer.probe.seen = process_seen(answer.process).seen;
  std::error_code error;
  for (const os::Path& file : answer.process.loaded)
    answer.probe.loaded.insert(weakly_canonical(file, error));
  for (os::WatchedProcess::Request request : answer.process.requests) {
    const os::Path asker = request.asker;
    const bool is_from_python = request.file.empty() && loader::is_go_between(asker);
    request.asker = is_from_python
                        ? framework.folders[0] / "__init__.py"
                        : weakly_canonical(asker.parent_path(), error) / asker.filename();
    const loader::CudaLibrary* library = loader::cuda_library(request.name);
    const bool has_cudnn = std::ranges::any_of(target.clients, [&](const Client& each) {
      return each.level != 0 && framework.owns(each.library.file);
    });
    const bool tells_more =
        library != nullptr ? request.file.empty() && !library->is_optional : !has_cudnn;
    if (!tells_more || !framework.owns(request.asker) || framework.is_optional(request.asker))
      continue;
    answer.probe.has_shown_needs |= add_request(answer.process, request, target);
    for (Client& each : target.clients) {
      if (is_from_python && each.library.file == request.asker) each.go_between = asker;
    }
  }
}

void take_build(const Answer& answer, Framework& framework) {
  if (answer.built_cudnn) framework.take_built_cudnn(*answer.built_cudnn);
  if (answer.probe.outcome != Outcome::ran || !framework.accepted) return;
  // It has just taken that release, whatever we thought.
  const int major = framework.accepted->oldest.major;
  const auto base = answer.probe.seen->find(loader::name_key(loader::base_name(major)));
  const auto taken =
      base != answer.probe.seen->end() ? loader::release_at(base->second, major) : std::nullopt;
  if (taken && *taken < framework.accepted->oldest)
    framework.accepted->oldest = {major, taken->minor};
}

void take_answer(Answer answer, Framework framework, Target& target) {
  const Probe& probe = answer.probe;
  if (probe.outcome == Outcome::for_cpu && framework.overwritten_by.empty()) {
    framework.is_for_cuda = false;
    std::erase_if(target.clients, [&](auto& each) { return framework.owns(each.library.file); });
  } else if (probe.was_imported || answer.built_cudnn) {
    framework.is_for_cuda = true;
  }
  take_requests(answer, framework, target);
  take_build(answer, framework);
  if (probe.has_failed()) add_clashes(answer.process, target);
  target.probes.emplace(framework.name, std::move(answer.probe));
  (framework.is_for_cuda ? target.frameworks : target.cpu_builds).push_back(std::move(framework));
}

}  // namespace

void probe_frameworks(Target& target, const ProbeOptions& options) {
  if (target.kind != Target::Kind::python || !loader::is_python(target.interpreter)) return;
  std::vector<Framework> all = std::exchange(target.frameworks, {});
  std::ranges::move(std::exchange(target.cpu_builds, {}), std::back_inserter(all));
  std::vector<std::future<Answer>> running;
  running.reserve(all.size());
  for (const Framework& each : all)
    running.push_back(std::async(std::launch::async, [&] { return ask(target, each, options); }));
  std::vector<Answer> answers;
  for (size_t i = 0; i < all.size(); ++i) {
    if (running[i].wait_for(std::chrono::seconds(2)) != std::future_status::ready) {
      say_aside(options.uses_gpu ? "Testing " + all[i].name + " on the GPU..."
                                 : "Importing " + all[i].name + "...");
    }
    answers.push_back(running[i].get());
  }
  for (size_t i = 0; i < all.size(); ++i) {
    if (answers[i].probe.has_failed() && answers[i].probe.outcome != Outcome::hung)
      try_without_strangers(target, all[i], options, answers[i]);
    take_answer(std::move(answers[i]), std::move(all[i]), target);
  }
}

}  // namespace cudnnshim::cli
