"""Blob storage: Azurite, and what the rest of the emulator knows of its contents."""
