# Two minutes of PPO on a signed 8 x 8 + 16 multiply-add, and a 30 s polish.
# On one core it takes 13,300 steps, and lowers the cost from 500 to 477 before the polish. As many
# random steps reach 478.
mac-8-ppo:
  env: MultiplyAdd-v0
  run: PPO
  stop: {time_total_s: 120}
  config:
    env_config: {width: 8, signed: true, max_episode_steps: 25}
