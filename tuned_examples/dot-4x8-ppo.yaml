# Two minutes of PPO on a dot product of four pairs of 8 bits, and a 30 s polish.
# On one core it takes 6,700 steps, and lowers the cost from 500 to 474 before the polish. As many
# random steps reach 483.
dot-4x8-ppo:
  env: DotProduct-v0
  run: PPO
  stop: {time_total_s: 120}
  config:
    env_config: {num: 4, width: 8, max_episode_steps: 25}
