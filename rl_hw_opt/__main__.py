"""`python -m rl_hw_opt` is the `rl-hw-opt` command."""

from rl_hw_opt.cli.main import main

main()
