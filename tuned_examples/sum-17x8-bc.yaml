# Clone the best tenth of a random search. `warm_start` then hands the clone to PPO or DQN.
# After a minute the clone has a return of -2.0, little above the -3.5 of random play.
# first: rl-hw-opt record -f sum-17x8-bc --episodes 400 --keep-best 40 --out sum-17x8.parquet
sum-17x8-bc:
  env: VectorAdder-v0
  run: BC
  stop: {training_iteration: 5}
  config:
    input: sum-17x8.parquet
    evaluation_interval: 1
    env_config:
      num: 17
      width: 8
      reward_type: node_num_v2
      max_episode_steps: 25
      initial_state_pool_max_len: 0
