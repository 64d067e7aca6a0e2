// The report in plain text, which survives being pasted.
#include <iomanip>
#include <sstream>

#include "loader/cli/replay/report.h"
#include "loader/cli/terminal/terminal.h"

namespace cudnnshim::replay {
namespace {

using selftest::formatted;

// Two builds may be of one release, so the columns have letters too.
std::string label_of(const Report& report, const Release& release) {
  const auto letter = static_cast<char>('A' + (&release - report.releases.data()) % 26);
  return std::string{letter, ':', ' '} + (release.cudnn ? release.cudnn->version : "none");
}

std::string time_of(double microseconds) {
  return microseconds < 1e4 ? formatted("%.1f us", microseconds)
                            : formatted("%.1f ms", microseconds / 1000);
}

std::string indented(const std::string& text) {
  std::string lines = "  ";
  for (const char c : text) (lines += c) += c == '\n' ? "  " : "";
  return lines + '\n';
}

std::string cell_of(const Outcome& outcome) {
  constexpr std::array words{"-", "right", "WRONG", "FAILED"};
  return (outcome.microseconds ? time_of(*outcome.microseconds) + ' ' : "") +
         words[static_cast<size_t>(outcome.verdict)];
}

void print_releases(std::ostream& out, const Report& report) {
  for (const Release& release : report.releases) {
    out << "cuDNN " << label_of(report, release).substr(0, 3)
        << (release.cudnn           ? text_of(*release.cudnn)
            : release.typed.empty() ? "none"
                                    : release.typed)
        << '\n';
    if (!release.problem.empty()) out << indented("It failed to start: " + release.problem);
    for (const std::string& fault : release.faults) out << indented("Known bug: " + fault);
  }
}

void print_table(std::ostream& out, const Report& report) {
  const auto print = [&](const std::string& row, const std::string& count, const auto& cell,
                         const std::string& name) {
    out << std::left << std::setw(5) << row << std::right << std::setw(7) << count;
    for (const Release& release : report.releases) out << std::setw(18) << cell(release);
    out << (name.empty() ? "" : "  ") << name << '\n';
  };
  out << '\n';
  print(
      "row", "calls", [&](const Release& each) { return label_of(report, each); }, "convolution");
  uint64_t calls = 0;
  for (size_t i = 0; i < report.trace.calls.size(); ++i) {
    const Distinct& each = report.trace.calls[i];
    print(
        std::to_string(i + 1), std::to_string(each.count),
        [&](const Release& on) { return cell_of(on.outcomes[i]); }, each.name);
    calls += each.count;
  }
  const auto total = [&](const Release& each) {
    const std::optional<double> sum = report.total(each);
    return sum ? time_of(*sum) + "      " : "-";
  };
  print("total", std::to_string(calls), total, "weighted by the calls");
}

void print_remarks(std::ostream& out, const Report& report) {
  constexpr size_t most = 5;
  for (const Release& release : report.releases) {
    size_t count = 0;
    for (size_t i = 0; i < release.outcomes.size(); ++i) {
      const Outcome& outcome = release.outcomes[i];
      if (outcome.reason.empty() || ++count > most) continue;
      out << "\nRow " << i + 1 << " on " << label_of(report, release)
          << (outcome.choice.empty() ? "" : ", with ") << outcome.choice << '\n'
          << indented(outcome.reason);
      if (!outcome.trace.empty()) out << indented("A trace of this call alone: " + outcome.trace);
    }
    if (count > most)
      out << "\nAnd " << count - most << " more on " << label_of(report, release)
          << ", which --json lists.\n";
  }
}

void print_omissions(std::ostream& out, const Trace& trace) {
  if (!trace.not_replayed.empty()) out << "\nNot replayed:\n";
  for (const auto& [what, count] : trace.not_replayed)
    out << std::right << std::setw(12) << count << "  " << what << '\n';
  if (trace.cut_events != 0) {
    out << "\nThe trace is truncated in " << trace.cut_events
        << (trace.cut_events == 1 ? " place" : " places")
        << ". Only complete events were replayed.\n";
  }
}

void print_verdict(std::ostream& out, const Report& report) {
  using Colour = cli::Label::Colour;
  const cli::Terminal terminal;
  out << '\n';
  const Release* best = report.best();
  if (report.trace.calls.empty()) {
    out << "The trace has no convolution that can be replayed.\n";
  } else if (report.result() == selftest::Result::not_computed) {
    out << terminal.prose(
        "Choose a cuDNN with --cudnn, or run `cudnnshim doctor` to see what is missing.",
        {"Nothing could be computed.", Colour::yellow});
  } else if (best == nullptr) {
    out << terminal.prose("Try others with --cudnn.",
                          {"No cuDNN here computed every convolution correctly.", Colour::red});
  } else {
    out << terminal.prose("cuDNN " + label_of(report, *best) +
                          " computed every convolution correctly" +
                          (report.releases.size() > 1 ? ", and is the best of these." : ".") +
                          (best->faults.empty() ? "" : " It has known bugs, though."));
    if (const std::string command = report.command(); !command.empty())
      out << terminal.prose(
                 "To use it, run this with the path of your program or its Python environment at "
                 "the end:")
          << indented(command);
  }
}

}  // namespace

std::string as_text(const Report& report) {
  std::ostringstream out;
  if (!report.trace.calls.empty()) {
    out << text_heading("replay", report.gpu);
    print_releases(out, report);
    if (report.result() != selftest::Result::not_computed) print_table(out, report);
    print_remarks(out, report);
  }
  print_omissions(out, report.trace);
  print_verdict(out, report);
  return out.str().substr(out.str().starts_with('\n') ? 1 : 0);
}

}  // namespace cudnnshim::replay
