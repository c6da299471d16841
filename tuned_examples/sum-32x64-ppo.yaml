# Five minutes on the sum of 32 operands of 64 bits, mapped straight onto cells.
# On one core it takes 3,500 steps, and lowers the cost from 500 to 454 before the polish. As many
# random steps reach 456.
sum-32x64-ppo:
  env: VectorAdder-v0
  run: PPO
  stop: {time_total_s: 300}
  config:
    num_env_runners: 2
    train_batch_size_per_learner: 128
    minibatch_size: 64
    env_config: {num: 32, width: 64, max_episode_steps: 25, reset_state_policy: ppa_driven}
