"""Learn to make hardware and programs smaller and faster.

Importing the package registers its environments with Gymnasium.
"""

from rl_hw_opt.envs.registry import register_with_gymnasium

register_with_gymnasium()
