# Two minutes of PPO on a dot product of four pairs of 8 bits, and a 30 s polish.
dot-4x8-ppo:
  env: DotProduct-v0
  run: PPO
  stop: {time_total_s: 120}
  config:
    env_config: {num: 4, width: 8, max_episode_steps: 25}
