sum-17x8-ppo:
  env: VectorAdder-v0
  run: PPO
  stop: {time_total_s: 90}
  config:
    env_config:
      num: 17
      width: 8
      reward_type: node_num_v2
      max_episode_steps: 25
      initial_state_pool_max_len: 0
