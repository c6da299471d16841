# Ninety seconds of DQN on adder counts alone (3 FA + 2 HA). It builds no netlists, and needs no
# library. Every episode starts from the Wallace tree, so returns compare with random play.
# Its 5,900 steps end at a return of 3.5 while exploring and 1.0 without. Random play gets -3.7.
sum-17x8-dqn:
  env: VectorAdder-v0
  run: DQN
  stop: {time_total_s: 90}
  config:
    env_config:
      num: 17
      width: 8
      reward_type: node_num_v2
      max_episode_steps: 25
      initial_state_pool_max_len: 0
