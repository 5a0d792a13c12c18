# What `./dev lint` adds to the build environment.
name: stint-lint
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22
  - clang=22 # clang-tidy needs its headers
  - shellcheck
  - ruff
  - mypy
