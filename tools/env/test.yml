# What `./dev test` and `./dev bench` add to the build environment.
name: stint-test
channels: [conda-forge, nodefaults]
dependencies:
  - openmpi
  - mpi4py
  - gfortran_linux-64=14
  - cuda-nvml-dev # NVIDIA's own header, which the stand-in library is compiled against
  - python=3.12
  - pip
