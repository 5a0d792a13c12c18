name: stint-openmpi4
channels: [conda-forge, nodefaults]
dependencies:
  - openmpi=4
  - mpi4py
  - python=3.12
