// Text as people type it into variables, and paths as UTF-8.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace cudnnshim {

std::string to_text(const std::filesystem::path& path);
std::filesystem::path to_path(std::string_view text);

// Without the spaces and quotes around it.
std::string_view unwrapped(std::string_view text);
std::string lower_case(std::string_view text);

// The number that the text starts with, or 0.
int leading_number(std::string_view text);

// The unwrapped, non-empty entries of a list.
std::vector<std::string> split_list(std::string_view list, char separator);
std::string joined(const std::vector<std::string>& entries, std::string_view separator);
template <class Value>
void add_once(std::vector<Value>& values, const Value& value) {
  if (std::ranges::count(values, value) == 0) values.push_back(value);
}

// To stand between double quotes in cmd, for a program to take apart or for cmd's own use.
std::string escaped_for_cmd(const std::string& text, bool is_for_a_program = true);

// The entries of a list that is separated as PATH is.
std::vector<std::filesystem::path> split_paths(std::string_view list);

}  // namespace cudnnshim
