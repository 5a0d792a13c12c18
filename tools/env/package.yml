# What `./dev package` adds to the build environment.
name: stint-package
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - patchelf
  - wheel
  - zsh # to test its completions
