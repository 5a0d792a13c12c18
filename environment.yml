# What it takes to build stint. The tools for tests and lint are in tools/env/.
name: stint-build
channels: [conda-forge, nodefaults]
dependencies:
  - gxx_linux-64=14
  - sysroot_linux-64=2.28 # the oldest glibc that the agent must run on
  - cmake>=3.28
  - ninja
  - ccache
  - mold
  - libsqlite
  - tomlplusplus
  - libboost-headers # for Boost.PFR alone
