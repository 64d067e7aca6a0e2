#include "loader/cli/report_text.h"

#include <algorithm>
#include <sstream>

namespace cudnnshim::cli {
namespace {

// A file's name may hold what a terminal would take for a command.
std::string text(const Json& value) {
  std::string plain = value.is_string() ? value.get<std::string>() : value.dump();
  std::ranges::replace_if(
      plain, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return plain;
}

std::string joined(const Json& list, std::string_view separator) {
  std::string all;
  for (const Json& item : list) (all += all.empty() ? "" : separator) += text(item);
  return all;
}

void write_machine(std::ostream& out, const Json& machine) {
  for (const Json& gpu : machine["gpus"]) {
    out << "GPU: " << text(gpu["name"]) << ", compute capability " << text(gpu["capability"])
        << '\n';
  }
  if (machine["driver"].is_null()) return;
  const Json& fits = machine["fits"];
  out << "Driver: " << text(machine["driver"]) << ", for CUDA up to " << text(machine["cuda"])
      << '\n'
      << text(fits["summary"]) << '\n';
  if (!text(fits["pip"]).empty()) out << "  pip install " << text(fits["pip"]) << '\n';
  if (!text(fits["conda"]).empty())
    out << "  conda install -c conda-forge " << text(fits["conda"]) << '\n';
}

void write_client(std::ostream& out, const Json& client) {
  out << "Client: " << text(client["file"]) << '\n';
  if (client["level"].is_null()) return;
  out << "  level " << client["level"] << ", the shim is "
      << (client["shim_in_front"] ? "" : "not ") << "in front; ";
  if (client["linking"] == "by_name") {
    out << "it opens cuDNN when it runs, so its calls are not known\n";
    return;
  }
  out << client["forwarded"].size() << " imports forwarded, " << client["adapted"].size()
      << " adapted, " << client["refused"].size() << " refused\n";
  if (!client["adapted"].empty()) out << "  adapted: " << joined(client["adapted"], ", ") << '\n';
  for (const Json& refused : client["refused"]) out << "  refused: " << text(refused) << '\n';
}

void write_install(std::ostream& out, const Json& install) {
  out << (install["chosen"] ? "* " : "  ") << text(install["version"]);
  if (install["edition"] == "jit") out << " JIT";
  if (!install["cuda"].is_null()) out << " for CUDA " << install["cuda"];
  if (!install["gpus"].is_null()) out << ", GPUs " << joined(install["gpus"], " to ");
  out << (install["faults"].empty() ? ", complete: " : ", incomplete: ") << text(install["folder"])
      << " (" << text(install["found_by"]) << ")\n    "
      << (install["chosen"] ? "chosen: " : "not chosen: ") << text(install["reason"]) << '\n';
  for (const Json& fault : install["faults"]) out << "    " << text(fault) << '\n';
}

void write_choice(std::ostream& out, const Json& choice) {
  out << "cuDNN for level " << choice["level"] << (choice["installs"].empty() ? ": none\n" : ":\n");
  for (const Json& install : choice["installs"]) write_install(out, install);
  for (const Json& file : choice["passed_over"]) {
    out << "  passed over " << text(file["file"]) << ": " << text(file["reason"]) << '\n';
  }
  if (!text(choice["confirmed"]).empty()) out << "  Tried: " << text(choice["confirmed"]) << '\n';
}

}  // namespace

std::string report_text(const Json& report, bool has_colour) {
  const auto coloured = [&](const char* code, const std::string& word) {
    return has_colour ? "\033[" + (code + ('m' + word)) + "\033[0m" : word;
  };
  std::ostringstream out;
  write_machine(out, report["machine"]);
  for (const Json& framework : report["frameworks"]) {
    const std::string cudnn = text(framework["cudnn"]);
    out << text(framework["name"]) << ' ' << text(framework["version"]) << " was built with "
        << (cudnn.empty() ? "" : "cuDNN " + cudnn + " and ") << "CUDA " << text(framework["cuda"])
        << '\n';
  }
  for (const Json& client : report["clients"]) write_client(out, client);
  for (const Json& choice : report["choices"]) write_choice(out, choice);
  for (const Json& finding : report["findings"]) {
    out << coloured(finding["severity"] == "problem" ? "31" : "33", text(finding["severity"]) + ':')
        << ' ' << text(finding["cause"]) << '\n';
    if (!text(finding["fix"]).empty()) out << "  fix: " << text(finding["fix"]) << '\n';
  }
  out << (report["healthy"] ? coloured("32", "Healthy.") : coloured("31", "Not healthy.")) << '\n';
  return out.str();
}

}  // namespace cudnnshim::cli
