"""Hands logged requests and connections to the real detectors, as packets."""
