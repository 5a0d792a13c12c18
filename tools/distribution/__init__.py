"""Turns a build into a tree that runs anywhere, and that into a tarball, a wheel or an installation."""
