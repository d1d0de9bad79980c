"""The harness of Muster, a Zeek package for clusters."""

__version__ = "1.0.0"
