# Optuna proposes twelve trials, and ASHA ends those whose hypervolume lags after 20 s.
# It shows how to sweep, in at most 16 minutes of trials. Each is a shorter multiplier-8-ppo.
multiplier-8-optuna:
  env: Multiplier-v0
  run: PPO
  stop: {time_total_s: 80}
  num_samples: 12
  search_alg: optuna
  scheduler: {type: asha, time_attr: time_total_s, grace_period: 20, reduction_factor: 2}
  config:
    lr: {loguniform: [1e-4, 3e-3]}
    env_config:
      width: 8
      max_episode_steps: 25
      weight_area: {uniform: [0.5, 4]}
      patience: {randint: [4, 25]}
      target_delay: {choice: [auto, [400, 700], [500, 900, 1300]]}
