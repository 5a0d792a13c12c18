name: stint-intel-mpi
channels: [conda-forge, nodefaults]
dependencies:
  - impi_rt
  - mpi4py
  - python=3.12
