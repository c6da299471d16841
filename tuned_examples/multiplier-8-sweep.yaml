# Four trials of a minute each, which share one pool and leave one front.
# It shows how to sweep. Each trial is a shorter run of multiplier-8-ppo.
multiplier-8-sweep:
  env: Multiplier-v0
  run: PPO
  stop: {time_total_s: 60}
  config:
    env_config:
      width: 8
      max_episode_steps: 25
      weight_area: {grid_search: [1, 4]}
      patience: {grid_search: [null, 8]}
