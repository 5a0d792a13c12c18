# MPI libraries cannot share an environment. Open MPI 5 is in test.yml.
name: stint-mpich
channels: [conda-forge, nodefaults]
dependencies:
  - mpich
  - python=3.12
  - pip
