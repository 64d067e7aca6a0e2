name: Bug
description: A program fails or computes wrongly with the shim, or its advice did not help
body:
  - type: textarea
    id: what
    attributes:
      label: What happened
      description: The command that you ran, its whole error text, and what it does without the shim.
    validations:
      required: true
  - type: input
    id: version
    attributes:
      label: Your system, and the output of `cudnnshim --version`
    validations:
      required: true
  - type: textarea
    id: doctor
    attributes:
      label: The output of `cudnnshim doctor`
      description: >-
        Name your program or Python environment, as in `cudnnshim doctor ./program`.
        It shows paths of your machine, so read it before you post it.
      render: text
    validations:
      required: true
  - type: textarea
    id: selftest
    attributes:
      label: The output of `cudnnshim selftest`
      description: It checks the shim's numbers on your GPU. Paste it even if it could not start.
      render: text
    validations:
      required: true
