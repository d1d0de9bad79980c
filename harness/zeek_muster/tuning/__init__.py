"""Tries rules on logged requests, by handing them to the real detector as packets."""
