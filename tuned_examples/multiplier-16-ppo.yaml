# Five minutes on a 16 x 16 multiplier with two runners. Each step anneals briefly from the last
# step's netlists, and the agent sees the timer's arrival and slack in each column.
# On one core it takes 1,800 steps, and lowers the cost from 500 to 465 before the polish. As many
# random steps reach 464.
multiplier-16-ppo:
  env: Multiplier-v0
  run: PPO
  stop: {time_total_s: 300}
  config:
    num_env_runners: 2
    train_batch_size_per_learner: 256
    env_config:
      width: 16
      max_episode_steps: 25
      burst_moves: 200
      timing_in_observation: true
      reset_state_policy: ppa_driven
