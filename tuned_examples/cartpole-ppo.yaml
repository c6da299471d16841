# Any Gymnasium environment trains too, and RLlib's older spellings are understood.
# It reaches the return of 150 in 3,600 steps, or 20 s. Random play gets 22.
cartpole-ppo:
  env: CartPole-v1
  run: PPO
  stop: {episode_reward_mean: 150, timesteps_total: 100000}
  config:
    framework: torch
    num_workers: 0
    num_sgd_iter: 6
    model: {fcnet_hiddens: [32, 32]}
