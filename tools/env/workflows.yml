# Workflow tools whose requirements clash with those of the test environment's.
name: stint-workflows
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
