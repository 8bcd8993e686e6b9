"""Runs Aru plugins without Aru."""
