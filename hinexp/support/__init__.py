"""Shared utilities: errors, escaping, atomic files, threads and memory."""
