# The published set-up for the 8 x 8 multiplier: DQN with a residual network, Yosys and ABC on
# every step, a pool, and the published targets and weights. It runs for hours. The targets
# were chosen for Nangate45, so add `library: nangate45` to env_config. Published tables come from
# other flows, and cannot be compared with these figures.
# On one core its first 200 s make 108 steps, and lower the cost from 500 to 492.7. At that rate it
# needs 3 hours; we have not run it to its end.
multiplier-8-published:
  env: Multiplier-v0
  run: DQN
  stop: {num_env_steps_sampled_lifetime: 5000}
  config:
    num_env_runners: 2
    model: {network: residual}
    gamma: 0.8
    lr: 1e-4
    optimiser: rmsprop
    epsilon: [[0, 0.9], [2500, 0.1]]
    rollout_fragment_length: 1
    num_steps_sampled_before_learning_starts: 64
    min_sample_timesteps_per_iteration: 4
    env_config:
      width: 8
      reward_type: simulate
      target_delay: published
      weight_area: 4
      weight_delay: 1
      max_episode_steps: 25
      initial_state_pool_max_len: 20
      reset_state_policy: random
