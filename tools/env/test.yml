# What `./dev test` and `./dev bench` add to the build environment.
name: stint-test
channels: [conda-forge, nodefaults]
dependencies:
  - openmpi
  - python=3.12
  - pip
