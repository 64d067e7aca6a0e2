name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ubuntu:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Allow the namespaces in which tests have a disk of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: tests/run

  # The linters' verdicts depend on their versions, which are Debian 12's.
  everything:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
      - name: Make room, since a runner promises only 14 GB
        run: |
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /usr/share/swift \
            /opt/hostedtoolcache /usr/lib/jvm /usr/local/julia*
          docker image prune --all --force
          df -h .
      # Docker's defaults forbid unshare, mount and the setarch that TSan needs.
      - run: |
          docker run --rm --init --privileged --volume "$PWD:/project" --workdir /project debian:12 sh -ec '
            apt-get update -q
            apt-get install -y -q --no-install-recommends git ca-certificates
            git config --global --add safe.directory /project
            .ci/run'
      - uses: actions/upload-artifact@v7
        with:
          name: windows
          path: |
            build/windows/stage
            build/windows/tests
            build/windows/generated
            !build/windows/tests/CMakeFiles
          if-no-files-found: error
          retention-days: 7

  # As a user builds it.
  windows-pip:
    runs-on: windows-2025
    timeout-minutes: 60
    defaults:
      run:
        working-directory: with a space
    steps:
      - uses: actions/checkout@v5
        with:
          path: with a space
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install --verbose .
      - run: python .ci/fetch_cudnn.py 9-windows
      - run: python tests/packages/programs/check_windows_install.py build/cudnn/9-windows

  # On the files that Wine has passed, and that are released.
  windows-tests:
    needs: everything
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v8
        with:
          name: windows
          path: build/windows
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install --constraint .ci/requirements.txt pytest py-rattler
      - run: python .ci/fetch_cudnn.py 8-windows 9-windows
      - run: python .ci/make_env.py python-windows tar-windows mingw-windows
      - run: python tests/windows/run.py
      - name: What Wine cannot show, and has so never been run
        if: ${{ !cancelled() }}
        continue-on-error: true
        run: python tests/windows/run.py tests/windows/native
