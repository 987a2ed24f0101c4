"""The experiments. A new one is a function of `Setup` and one line in `stage.EXPERIMENTS`."""
