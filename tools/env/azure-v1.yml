# Microsoft's retired SDK, azureml-core, is a judge of attached computes. It pins old libraries, so it lives apart.
name: stint-azure-v1
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
