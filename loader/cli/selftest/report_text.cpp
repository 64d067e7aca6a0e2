// The report in plain text, which survives being pasted.
#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "loader/cli/selftest/events.h"
#include "loader/cli/selftest/report.h"
#include "loader/cli/terminal/terminal.h"
#include "loader/os/command.h"

namespace cudnnshim::selftest {
namespace {

void print_machine(std::ostream& out, const Report& report) {
  out << text_heading("selftest", report.gpu);
  std::map<std::string, std::string> levels_by_cudnn;
  for (const auto& [level, cudnn] : report.cudnn_by_level) {
    std::string& levels = levels_by_cudnn[text_of(cudnn)];
    levels += (levels.empty() ? "" : ", ") + std::to_string(level);
  }
  for (const auto& [cudnn, levels] : levels_by_cudnn) {
    out << "cuDNN:  " << cudnn << " (for programs built for " << levels << ")\n";
  }
  if (levels_by_cudnn.empty()) out << "cuDNN:  none\n";
}

void print_remarks(std::ostream& out, const char* kind, const std::vector<Remark>& remarks) {
  constexpr size_t most = 3;
  const std::string indent(7, ' ');
  for (size_t i = 0; i < std::min(most, remarks.size()); ++i) {
    const Remark& remark = remarks[i];
    out << indent << (remark.case_name.empty() ? "" : kind + remark.case_name + ": ");
    for (const char c : remark.reason) out << c << (c == '\n' ? indent + "  " : "");
    out << '\n';
  }
  if (remarks.size() > most)
    out << indent << "and " << remarks.size() - most << " more, which --json lists\n";
}

void print_cells(std::ostream& out, const std::array<std::string, 6>& cells) {
  constexpr std::array widths{7, 20, 7, 13, 7, 0};
  for (size_t i = 0; i < cells.size(); ++i) out << std::left << std::setw(widths[i]) << cells[i];
  out << '\n';
}

void print_row(std::ostream& out, const Row& row, const std::string& family) {
  const Result result = row.result();
  const auto& worst = row.worst;
  print_cells(out, {std::to_string(row.level), family,
                    std::to_string(row.passed_cases + row.failures.size()),
                    !worst                     ? "-"
                    : std::isinf(worst->error) ? "NaN"
                                               : formatted("%.1e", worst->error),
                    worst ? formatted("%.0e", worst->limit) : "-",
                    result == Result::passed   ? "passed"
                    : result == Result::failed ? "FAILED"
                                               : "not computed"});
  print_remarks(out, "", row.failures);
  print_remarks(out, "skipped ", row.skipped);
}

void print_rows(std::ostream& out, const std::vector<Row>& rows) {
  out << '\n';
  print_cells(out, {"for", "family", "cases", "worst error", "limit", "result"});
  for (auto row = rows.begin(); row != rows.end();) {
    // Rows that were left out for one reason are shown as one.
    const bool is_left_out = row->skipped.size() == 1 && row->skipped[0].case_name.empty();
    const auto next = std::find_if(row + 1, rows.end(), [&](const Row& other) {
      return !is_left_out || other.level != row->level || other.skipped != row->skipped;
    });
    const bool is_first = row == rows.begin() || (row - 1)->level != row->level;
    print_row(out, *row, next - row == 1 ? row->family : is_first ? "all" : "the rest");
    row = next;
  }
}

void print_timings(std::ostream& out, const Report& report) {
  constexpr double aim_percent = 1;
  const auto print = [&](const std::array<std::string, 5>& cells) {
    out << std::left << std::setw(7) << cells[0] << std::setw(39) << cells[1] << std::right
        << std::setw(12) << cells[2] << std::setw(12) << cells[3] << std::setw(9) << cells[4]
        << '\n';
  };
  out << '\n';
  print({"for", "call", "adapted, us", "native, us", "extra"});
  int within = 0;
  for (const Timing& t : report.timings) {
    print({std::to_string(t.level), t.function, formatted("%.1f", t.microseconds),
           formatted("%.1f", t.native_microseconds), formatted("%+.1f%%", t.extra_percent())});
    within += t.extra_percent() <= aim_percent ? 1 : 0;
  }
  if (report.gpu && report.gpu->is_stand_in) {
    out << "These are times of small layers on the CPU.\n";
  } else {
    out << within << " of " << report.timings.size()
        << " adapted calls cost at most 1% more than the native ones.\n";
  }
}

void print_verdict(std::ostream& out, const Report& report) {
  using Colour = cli::Label::Colour;
  const cli::Terminal terminal;
  out << '\n';
  if (report.result() == Result::not_computed) {
    out << terminal.prose("To see what is missing, run `cudnnshim doctor`.",
                          {"Nothing could be computed.", Colour::yellow});
    return;
  }
  const bool has_passed = report.result() == Result::passed;
  const std::string verdict =
      std::string(has_passed ? "Passed" : "FAILED") +
      (report.gpu && report.gpu->is_stand_in ? " on the CPU stand-in, not on a GPU." : ".");
  const auto count = [&](Result result) { return std::to_string(report.count(result)); };
  out << terminal.prose("Rows: " + count(Result::passed) + " right, " + count(Result::failed) +
                            " wrong, " + count(Result::not_computed) + " not computed.",
                        {verdict, has_passed ? Colour::green : Colour::red});
}

}  // namespace

std::string text_heading(const std::string& command, const std::optional<Gpu>& gpu) {
  std::ostringstream out;
  out << "cudnnshim " CUDNNSHIM_RELEASE " " << command << ", on " << os::platform_name() << '\n';
  if (!gpu) {
    out << "GPU:    none\n";
  } else if (gpu->is_stand_in) {
    out << "GPU:    none. This is the CPU stand-in, which says nothing about a GPU.\n";
  } else {
    out << "GPU:    " << gpu->name << ", compute capability " << gpu->capability << '\n'
        << "Driver: " << gpu->driver << (gpu->driver.empty() ? "" : ", ") << "for CUDA "
        << gpu->cuda << '\n';
  }
  return out.str();
}

std::string text_of(const RealCudnn& cudnn) {
  const std::string cuda =
      cudnn.cuda_major != 0 ? " for CUDA " + std::to_string(cudnn.cuda_major) : "";
  return cudnn.version + cuda + " at " + cudnn.path;
}

std::string as_text(const Report& report) {
  std::ostringstream out;
  print_machine(out, report);
  print_rows(out, report.rows);
  if (!report.timings.empty()) print_timings(out, report);
  print_verdict(out, report);
  return out.str();
}

}  // namespace cudnnshim::selftest
