name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
      - run: apt-get update -q && apt-get install -y -q --no-install-recommends gh ca-certificates
      - uses: actions/checkout@v5
      - run: .ci/package
      - name: The tag is the version in CMakeLists.txt
        run: ls "build/dist/cudnnshim-${GITHUB_REF_NAME#v}-windows-x86_64.zip"
      - run: gh release create "$GITHUB_REF_NAME" build/dist/* --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
