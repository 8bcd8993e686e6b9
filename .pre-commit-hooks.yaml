- id: hookspan-check
  name: hookspan check
  description: Find coding agents' hooks that are dead or likely wrong
  # The binary comes from PATH: pre-commit cannot build one package of a workspace.
  language: system
  entry: hookspan check .
  # A hook dies as well when its script is deleted or moved, and that changes no file of hooks.
  always_run: true
  pass_filenames: false
