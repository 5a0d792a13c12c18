# What it takes to build stint. The other tools for tests and lint are in tools/env/.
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
  - magic_enum
  - libboost-headers # for Boost.PFR alone
  - azure-identity-cpp
  - azure-storage-blobs-cpp
  - nlohmann_json
  - openssl
  - hdf5=*=nompi*
  - libpmix=5
  # For the unit tests, which must link the same C++ library.
  - gtest
  - rapidcheck
