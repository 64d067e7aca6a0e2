// The dynamic section of a library that is loaded.
#pragma once

#include <link.h>

#include <bit>

namespace cudnnshim::os {

class DynamicSection {
 public:
  DynamicSection(Elf64_Addr base, const Elf64_Dyn* entries) : base_(base), entries_(entries) {}

  template <class Visit>
  void for_each(Elf64_Sxword tag, Visit visit) const {
    for (const Elf64_Dyn* entry = entries_; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) visit(entry->d_un.d_val);
    }
  }

  // 0 when there is none.
  [[nodiscard]] Elf64_Xword value(Elf64_Sxword tag) const {
    Elf64_Xword found = 0;
    for_each(tag, [&](Elf64_Xword value) { found = value; });
    return found;
  }

  // glibc relocates the section only where it is writable.
  template <class Entry>
  [[nodiscard]] const Entry* table(Elf64_Sxword tag) const {
    const Elf64_Addr address = value(tag);
    return std::bit_cast<const Entry*>(address < base_ ? base_ + address : address);
  }

 private:
  Elf64_Addr base_;
  const Elf64_Dyn* entries_;
};

}  // namespace cudnnshim::os
