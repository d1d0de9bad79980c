"""The harness of Muster, a Zeek package for clusters."""

__version__ = "2.0.0"
