# What the Azure emulator runs on. Node.js is for Azurite, Microsoft's blob storage emulator.
name: stint-azure
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - nodejs=22
