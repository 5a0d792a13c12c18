# perun is the judge of our result files. It has an environment to itself, since ours answers to `import perun` too.
name: stint-perun
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - mpich # a second MPI, which launches its ranks differently
  - mpi4py
