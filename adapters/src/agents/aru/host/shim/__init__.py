# hookspan shim: written by `hookspan migrate`, removed by `hookspan migrate --undo`. Do not edit.
"""Passes Aru's events to `hookspan hook` and acts on its answers.

Aru's own tool hooks miss subagents, custom tools and MCP, and it has none for stopping, so this
attaches to the model loop that all its agents share. Aru skips a plugin that fails to load and
ignores a handler's errors: nothing here may raise on loading, and an error at a gate must block.

Aru loads one file, so hookspan joins this package's modules, which share a namespace from then on.
"""
