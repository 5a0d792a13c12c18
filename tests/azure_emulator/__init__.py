"""An emulated Azure Machine Learning workspace and Batch account on loopback. See docs/azure-emulator.md.

Its behaviour comes from Microsoft's recordings, OpenAPI files and SDK sources, never from our client.
Where those are silent it takes the reading that is hardest on a client, and the docs list the choice.
"""
