# Two minutes of PPO on an 8 x 8 multiplier, on the built-in generic library.
multiplier-8-ppo:
  env: Multiplier-v0
  run: PPO
  stop: {time_total_s: 120}
  config:
    env_config: {width: 8}
