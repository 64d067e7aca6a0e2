/* For Windows, whose curl cannot be had here: copies the file that --url names to --output. */
#include <stdio.h>
#include <wchar.h>

int CopyFileW(const wchar_t* from, const wchar_t* to, int keeps_existing);

int wmain(int count, wchar_t** words) {
  const wchar_t* from = L"";
  const wchar_t* to = L"";
  for (int i = 1; i + 1 < count; ++i) {
    if (wcscmp(words[i], L"--url") == 0) from = words[i + 1] + wcslen(L"file:///");
    if (wcscmp(words[i], L"--output") == 0) to = words[i + 1];
  }
  return puts(CopyFileW(from, to, 0) ? "200" : "404") < 0;
}
