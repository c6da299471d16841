# Ninety seconds of PPO on adder counts alone (3 FA + 2 HA), as sum-17x8-dqn. Its 27,000 steps end
# at a return of 13.0, where random play gets -3.5. The best tree that it meets is worth 15.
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
